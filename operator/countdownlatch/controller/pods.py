"""The watch on unscheduled pods. It is our own, since kopf spends more on an event than we do on a gate."""

import asyncio
import logging
from collections.abc import Callable, Iterable

from countdownlatch.cluster.api import PODS, UNSCHEDULED, Api, ApiError
from countdownlatch.cluster.following import follow
from countdownlatch.core.holds import Hold, holds_of
from countdownlatch.core.names import Json

log = logging.getLogger(__name__)

RETRY_PAUSE = 1.0


async def watch_pods(api: Api, scope: str | None, note: Callable[[str, Iterable[Hold]], None]) -> None:
    """`note` gets a pod's UID and its holds: none once it is scheduled or gone."""
    known: set[str] = set()
    while True:
        try:
            async for changes in follow(api, PODS.path(scope), {"fieldSelector": UNSCHEDULED}, _keep, known):
                for uid, holds in changes.items():
                    note(uid, holds or ())
        except Exception as error:
            expected = isinstance(error, ApiError)
            log.warning("Cannot watch pods, and will retry: %s", error, exc_info=not expected)
            await asyncio.sleep(RETRY_PAUSE)


def _keep(pod: Json) -> tuple[str, list[Hold]]:
    return pod["metadata"]["uid"], holds_of(pod)
