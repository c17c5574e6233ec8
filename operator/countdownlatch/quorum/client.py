"""The library's interface under asyncio. The blocking one runs this on a thread."""

import asyncio
import itertools
import secrets
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Self
from weakref import WeakValueDictionary

from countdownlatch.core.errors import InvalidArgument, LatchError, LatchNotFound
from countdownlatch.core.names import MAX_COUNT, clean_name, clean_round
from countdownlatch.quorum import lifecycle
from countdownlatch.quorum.address import parse_addresses
from countdownlatch.quorum.arrivals import Arrivals
from countdownlatch.quorum.hints import Hints
from countdownlatch.quorum.keys import DEFAULT_PREFIX, Keys
from countdownlatch.quorum.nodes import Nodes
from countdownlatch.quorum.reading import read
from countdownlatch.quorum.retry import retrying
from countdownlatch.quorum.waiting import Waiters

DEFAULT_TTL = 300.0
NODE_TIMEOUT = 2.0
COUNT_DOWN_TIMEOUT = 10.0
MAX_SECONDS = 10 * 365 * 24 * 3600


class Quorum:
    """Latches on independent Redis servers, of which a majority must be up. Use it on one event loop.

    `urls` is a list or a comma-separated string. `pubsub=False` makes waiters poll.
    `timeout` is how long one node may take to answer, in seconds.
    """

    def __init__(
        self,
        urls: str | Iterable[str],
        *,
        prefix: str = DEFAULT_PREFIX,
        pubsub: bool = True,
        timeout: float = NODE_TIMEOUT,
    ) -> None:
        _check_seconds(timeout, "timeout", positive=True)
        addresses = parse_addresses(urls)
        self._keys = Keys(prefix)
        self._nodes = Nodes(addresses, timeout)
        self._hints = Hints(addresses, timeout) if pubsub else None
        self._waiters: WeakValueDictionary[str, Waiters] = WeakValueDictionary()
        self._arrivals = lru_cache(1024)(lambda key, label: Arrivals(self._nodes, key, label))
        self._anonymous = _anonymous_names()
        self._loop: asyncio.AbstractEventLoop | None = None
        self._closed = False

    def latch(self, name: str, round: str | None = None) -> "Latch":
        """A handle, with no I/O. `NAMESPACE/NAME` is that resource's latch."""
        return Latch(self, name, round)

    async def close(self) -> None:
        """Closes the connections. Calls that are still waiting get a LatchError."""
        self._closed = True
        if followers := [waiters.follower for waiters in self._waiters.values() if waiters.follower]:
            await asyncio.sleep(0)  # A task that is cancelled before it starts cleans up nothing.
            for follower in followers:
                follower.cancel()
            await asyncio.wait(followers)
        if self._hints:
            await self._hints.close()
        await self._nodes.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exc_info: object) -> None:
        await self.close()

    def _check_usable(self) -> None:
        loop = asyncio.get_running_loop()
        if self._closed:
            raise LatchError("the Quorum was closed")
        if loop is not self._loop:
            if self._loop is not None:
                raise LatchError("this Quorum belongs to another event loop: make one for each loop")
            self._loop = loop


class Latch:
    def __init__(self, quorum: Quorum, name: str, round: str | None) -> None:
        self.name = clean_name(name, "latch name")
        self.round = clean_round(round) or None
        self._quorum = quorum
        self._nodes = quorum._nodes
        self._key = quorum._keys.latch(self.name, self.round or "")
        self._label = f"latch {self.name!r}" + (f" (round {self.round})" if self.round else "")

    async def try_set_count(self, count: int, ttl: float | None = DEFAULT_TTL) -> bool:
        """Creates the latch, to expire in `ttl` seconds (None for never). False if it exists."""
        self._check_not_resource("create")
        if type(count) is not int or not 0 <= count <= MAX_COUNT:
            raise InvalidArgument(f"the count must be a whole number from 0 to {MAX_COUNT:,}, not {count!r}")
        if ttl is not None:
            _check_seconds(ttl, "ttl", positive=True)
        return await lifecycle.create(self._nodes, self._key, count, ttl)

    async def count_down(self, party: str | None = None, *, timeout: float = COUNT_DOWN_TIMEOUT) -> None:
        """Returns once a quorum has stored the arrival. A named party counts once, however often it calls.

        It tries for `timeout` seconds while the latch or the quorum is not there.
        """
        quorum = self._quorum
        quorum._check_usable()
        if timeout is not COUNT_DOWN_TIMEOUT:
            _check_seconds(timeout, "timeout")
        party = next(quorum._anonymous) if party is None else clean_name(party, "party name")
        await quorum._arrivals(self._key, self._label).count_down(party, timeout)

    async def get_count(self) -> int:
        """The median count, which includes every count-down that has returned."""
        self._quorum._check_usable()
        reading = await retrying(lambda: read(self._nodes, self._key), self._nodes.timeout)
        if reading.count is None:
            raise LatchNotFound(f"{self._label} does not exist")
        return reading.count

    async def wait(self, timeout: float | None = None) -> bool:
        """True once the latch is released, or False after `timeout` seconds. It need not exist yet."""
        quorum = self._quorum
        quorum._check_usable()
        if timeout is not None:
            _check_seconds(timeout, "timeout")
        if (waiters := quorum._waiters.get(self._key)) is None:
            waiters = quorum._waiters[self._key] = Waiters(self._nodes, quorum._hints, self._key, self._label)
        return await waiters.wait(timeout)

    async def delete(self) -> bool:
        """True if the latch existed. Its waiters get LatchGone, unless it was released."""
        self._check_not_resource("delete")
        return await lifecycle.delete(self._nodes, self._key)

    def _check_not_resource(self, verb: str) -> None:
        self._quorum._check_usable()
        if "/" in self.name:
            raise InvalidArgument(f"a name with a '/' is a resource's: {verb} {self.name!r} with kubectl")


def _anonymous_names() -> Iterator[str]:
    # Drawn at first use, so that the forks of a process that made the Quorum get different names.
    token = secrets.token_hex(8)
    for number in itertools.count(1):
        yield f"anonymous-{token}-{number}"


def _check_seconds(value: float, what: str, *, positive: bool = False) -> None:
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    if not is_number or not 0 <= value <= MAX_SECONDS or (positive and value == 0):
        lowest = "above 0" if positive else "from 0"
        raise InvalidArgument(f"{what} must be a number of seconds {lowest}, up to ten years, not {value!r}")
