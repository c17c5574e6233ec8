"""Following counts without Pub/Sub: one call asks a node for many, and only a change costs a reconcile."""

import asyncio
from collections.abc import Callable

from countdownlatch.controller.cache import Cache
from countdownlatch.controller.workqueue import Lane, WorkQueue
from countdownlatch.core.names import LatchRef
from countdownlatch.quorum.resources import ResourceKeys

POLL_INTERVAL = 0.5


async def poll_counts(
    cache: Cache, keys: ResourceKeys, queue: WorkQueue, hints_reliable: Callable[[], bool]
) -> None:
    seen: dict[LatchRef, object] = {}
    while True:
        await asyncio.sleep(POLL_INTERVAL)
        hinted = hints_reliable()
        latches = [each for each in cache.latches() if not ((hinted and each.uses_pubsub) or each.released)]
        before, seen = seen, {}
        for latch, counts in zip(latches, await keys.glance([each.gate for each in latches]), strict=True):
            # Nodes can disagree with a status for long, as in a clash. That is news only once.
            seen[latch.ref] = latch.resource_version, counts
            if counts - {latch.status.get("count")} and seen[latch.ref] != before.get(latch.ref):
                queue.add(latch.ref, Lane.URGENT if 0 in counts else Lane.PACED)
