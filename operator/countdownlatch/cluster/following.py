"""Following objects through a list and a watch, and listing again whenever the watch cannot resume."""

import asyncio
from collections.abc import AsyncIterator, Callable
from typing import TypeVar

from countdownlatch.cluster.api import LATCHES, Api, ApiError, Params
from countdownlatch.core.latch import Latch
from countdownlatch.core.names import Json, LatchRef

RELIST_PAUSE = 0.1

K = TypeVar("K")
V = TypeVar("V")
Changes = dict[LatchRef, Json | None]


async def follow(
    api: Api, path: str, params: Params, keep: Callable[[Json], tuple[K, V]], known: set[K]
) -> AsyncIterator[dict[K, V | None]]:
    """First all that exist, then each change: what `keep` makes of an object, or None if it has gone.

    `known` is kept up to date. Pass it again after an ApiError, to hear of what went meanwhile.
    """
    while True:
        listed: dict[K, V | None] = {}
        async for page in api.pages(path, params):
            listed.update(map(keep, page["items"]))
            since = page["metadata"]["resourceVersion"]
        gone = known.difference(listed)
        known -= gone
        known.update(listed)
        yield dict.fromkeys(gone) | listed
        listed.clear()
        try:
            async for change, body in api.watch(path, since, params):
                if change == "DELETED":
                    key, _ = keep(body)
                    known.discard(key)
                    yield {key: None}
                elif change != "OPENED":
                    key, value = keep(body)
                    known.add(key)
                    yield {key: value}
        except ApiError as error:
            if error.status != 410:
                raise
        await asyncio.sleep(RELIST_PAUSE)


def follow_latches(api: Api, namespace: str | None, name: str = "") -> AsyncIterator[Changes]:
    """With a name, RBAC on that one latch is enough."""

    def keep(body: Json) -> tuple[LatchRef, Json]:
        return LatchRef(body["metadata"]["namespace"], body["metadata"]["name"]), body

    params = {"fieldSelector": f"metadata.name={name}"} if name else {}
    return follow(api, LATCHES.path(namespace), params, keep, set())


async def follow_latch(api: Api, ref: LatchRef) -> AsyncIterator[Latch | None]:
    """The latch as it is now, and after each change. None while there is none."""
    async for changes in follow_latches(api, *ref):
        body = changes.get(ref)
        yield None if body is None else Latch.parse(body)
