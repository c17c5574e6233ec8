"""Whether the watches on latches and pods are open, as told by their requests. kopf does not say."""

import asyncio
from collections.abc import Callable, Iterable

import aiohttp

from countdownlatch.cluster.api import WATCH_SILENCE

OPEN_WITHIN = 5.0
GIVEN_UP_AFTER = 120.0


class WatchHealth:
    def __init__(self, paths: Iterable[str], on_relist: Callable[[str], None]) -> None:
        self._on_relist = on_relist
        self._loop = asyncio.get_running_loop()
        self._tried_at = dict.fromkeys(paths, self._loop.time())
        self._opened_at: dict[str, float] = {}
        self.all_opened = asyncio.Event()

    @property
    def all_open(self) -> bool:
        """Every watch is open, and was renewed when it should have been."""
        recently = self._loop.time() - WATCH_SILENCE - OPEN_WITHIN
        return sum(opened > recently for opened in self._opened_at.values()) == len(self._tried_at)

    @property
    def alive(self) -> bool:
        """Every watch is at least being retried. A restart would not mend an API server that is down."""
        return self._loop.time() - min(self._tried_at.values()) < GIVEN_UP_AFTER

    async def observe(
        self, request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
    ) -> aiohttp.ClientResponse:
        """A middleware, for the sessions that list and watch."""
        path = next((path for path in self._tried_at if request.url.path.endswith(path)), None)
        if path is None:
            return await send(request)
        self._tried_at[path] = self._loop.time()
        is_watch = "watch" in request.url.query
        opened = False
        try:
            # A pooled connection may be as dead as the watch that just timed out.
            async with asyncio.timeout(OPEN_WITHIN if is_watch else None):
                response = await send(request)
            opened = is_watch and response.ok
            starts_a_list = not is_watch and response.ok and "continue" not in request.url.query
            if starts_a_list and self.all_opened.is_set():
                self._on_relist(path)
            return response
        finally:
            if opened:
                self._opened_at[path] = self._loop.time()
                if len(self._opened_at) == len(self._tried_at):
                    self.all_opened.set()
            else:
                self._opened_at.pop(path, None)
