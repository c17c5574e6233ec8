"""Following many counts without Pub/Sub."""

import asyncio
from dataclasses import replace
from datetime import UTC, datetime
from types import SimpleNamespace

from countdownlatch import aio
from countdownlatch.controller.cache import Cache
from countdownlatch.controller.polling import poll_counts
from countdownlatch.controller.workqueue import Lane
from countdownlatch.core.names import LatchRef
from countdownlatch.core.rounds import current_run
from countdownlatch.quorum.address import parse_addresses
from countdownlatch.quorum.keys import Keys
from countdownlatch.quorum.nodes import Nodes
from countdownlatch.quorum.resources import KEYS_PER_GLANCE, ResourceKeys
from tests.core.examples import latch_with
from tests.support import eventually_async


async def test_only_a_change_of_count_costs_a_reconcile(redis_servers, nodes):
    urls = [server.url for server in redis_servers]
    connections, cache, due = Nodes(parse_addresses(urls), 2), Cache(), []
    keys = ResourceKeys(connections, Keys("latch"), "here")
    model = latch_with(useKeyspaceNotifications=False, status={"count": 2})
    for name in ["foreign", "counts", *map(str, range(KEYS_PER_GLANCE)), "last"]:
        latch = replace(model, ref=LatchRef("shop", name))
        cache.put_latch(latch)
        await keys.count(latch, current_run(latch, datetime.now(UTC)), (), None)
    for node in nodes:
        node.set("latch:shop/foreign:", "not a hash")

    queue = SimpleNamespace(add=lambda ref, lane: due.append((ref.name, lane)))
    polling = asyncio.create_task(poll_counts(cache, keys, queue, lambda: True))
    async with aio.Quorum(urls) as quorum:
        await quorum.latch("shop/counts").count_down()
        await eventually_async(lambda: ("counts", Lane.PACED) in due)
        await asyncio.gather(*(quorum.latch("shop/last").count_down() for _ in range(2)))
        await eventually_async(lambda: ("last", Lane.URGENT) in due)
    polling.cancel()
    await connections.close()

    # A poll may also catch a count-down on its way to the nodes.
    assert {name for name, _ in due} == {"foreign", "counts", "last"}
    assert due.count(("foreign", Lane.PACED)) == 1
    assert ("counts", Lane.URGENT) not in due
