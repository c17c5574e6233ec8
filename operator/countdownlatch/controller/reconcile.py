"""One level-triggered pass over one latch: observe, decide, act.

On release the order is: a quorum at zero, then `Released` in the status, then the gates. The status is the
durable record, and its write is refused if the latch has changed, so two replicas may both be here.
"""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import partial

from countdownlatch.cluster.api import Api, ApiError
from countdownlatch.cluster.objects import read_latch, write_status
from countdownlatch.controller.cache import Cache, Held
from countdownlatch.controller.deadlocks import Deadlocks
from countdownlatch.controller.events import Events
from countdownlatch.controller.feeds import Feeds
from countdownlatch.controller.gates import Gates
from countdownlatch.controller.metrics import Metrics
from countdownlatch.controller.parties import UNREAD, Parties
from countdownlatch.controller.workqueue import Lane, WorkQueue
from countdownlatch.core.annotations import has_news, read_requests
from countdownlatch.core.holds import Notice
from countdownlatch.core.latch import Latch
from countdownlatch.core.names import Gate, Json, LatchRef
from countdownlatch.core.rounds import Run, current_run, rounds_in_use, time_left
from countdownlatch.core.status import Observed, Tally, next_status, notices_for, release_without_count
from countdownlatch.quorum.resources import ReadLive, ResourceKeys

MIRROR_INTERVAL = 0.1
UNSETTLED_PAUSE = 0.5  # until the next look at nodes that were slow or incomplete
GATES_FIRST = 0.02  # how long marking a release on Redis gives way to the pods' patches
_WITHOUT_QUORUM = ["nodes", "conditions", "message"]  # the fields that tell of a lost quorum


@dataclass(slots=True)
class Memory:
    """What is worth keeping between passes. Losing it costs only repeated work."""

    keyed_rounds: set[str] = field(default_factory=set)  # rounds that may have a key
    marked_rounds: set[str] = field(default_factory=set)  # earlier rounds known to be released on Redis
    written: Json | None = None
    written_at: float = float("-inf")
    refusal: str = ""  # why the status could not be written, as last reported


class Reconciler:
    def __init__(
        self,
        api: Api,
        keys: ResourceKeys,
        cache: Cache,
        metrics: Metrics,
        *,
        covers: Callable[[str], bool],
        on_lost_keys: Callable[[], None],
    ) -> None:
        self._api = api
        self._keys = keys
        self._cache = cache
        self._metrics = metrics
        self._covers = covers
        self._on_lost_keys = on_lost_keys
        self.memories: dict[LatchRef, Memory] = {}
        self.queue = WorkQueue(self.reconcile, metrics)
        self._events = Events(api, self.queue, metrics)
        self._gates = Gates(api, cache, self.queue, self._events, metrics, covers)
        self._feeds = Feeds(api, metrics)
        self._parties = Parties(self._feeds, cache, self.wake)
        self._deadlocks = Deadlocks(cache, self.queue)

    def wake(self, ref: LatchRef, urgent: bool) -> None:
        """Urgent news may release pods. Other news is gathered for a moment."""
        if urgent:
            self.queue.add(ref, Lane.URGENT)
        else:
            self.queue.add_after(ref, MIRROR_INTERVAL)

    def memory(self, ref: LatchRef) -> Memory:
        return self.memories.get(ref) or self.memories.setdefault(ref, Memory())

    async def close(self) -> None:
        await self.queue.close()
        await asyncio.gather(self._gates.close(), self._feeds.close(), self._events.close())

    async def reconcile(self, ref: LatchRef) -> None:
        began = asyncio.get_running_loop().time()
        latch, held = self._cache.latch(ref), self._cache.held_by(ref)
        read_live = partial(self._read_live, ref)
        if latch is not None:
            written = None
            try:
                written = await self._advance(latch, held)
            finally:
                # Earlier rounds' pods may go even if this round's status cannot be written.
                latch = written or latch
                await self._gates.let_go(latch, held, _known(written) if written else read_live, began)
        if latch is None or latch.released:
            self._parties.forget(ref)
            self._deadlocks.forget(ref)
        await self._gates.explain(ref, latch, held, read_live)
        written_at = self.memory(ref).written_at
        gates_first = written_at + GATES_FIRST - asyncio.get_running_loop().time()
        if latch is not None and latch.released and held and gates_first > 0:
            self.queue.add_after(ref, gates_first + 0.002)
        else:
            await self._tend_keys(ref, latch)

    async def _advance(self, latch: Latch, held: list[Held]) -> Latch | None:
        """Brings the status up to date. Returns the latch as written, if it wrote."""
        run = current_run(latch, datetime.now(UTC))
        seen = await self._observe(latch, run, held)
        now = datetime.now(UTC)
        status = next_status(latch, run, seen, now)
        releasing = status["phase"] == "Released" and not (run.recorded and latch.released)
        if status["phase"] != "Released":
            self._plan_next_look(latch, seen.tally, time_left(latch, run, now))
        if status == latch.status:
            return None

        memory, loop = self.memory(latch.ref), asyncio.get_running_loop()
        if not releasing:
            if UNREAD in seen.missing.values():
                return None  # The read will wake this latch, with an answer or an error.
            own_view = dict.fromkeys(_WITHOUT_QUORUM if seen.tally.count is None else ["nodes"])
            if not self.queue.is_first and status | own_view == latch.status | own_view:
                return None  # Replicas that see the nodes differently would overwrite each other.
            if (too_soon := memory.written_at + MIRROR_INTERVAL - loop.time()) > 0:
                self.queue.add_after(latch.ref, too_soon)
                return None
        memory.written = status
        try:
            written = await write_status(self._api, latch, status)
        except ApiError as error:
            if error.status not in (404, 409):
                if not error.is_transient and memory.refusal != str(error):
                    memory.refusal = str(error)
                    message = f"Cannot write the status, which a release needs, and will retry: {error}"
                    self._events.on_latch(latch, Notice("StatusRefused", message))
                raise
            await self._read_live(latch.ref)
            self.wake(latch.ref, releasing)
            return None
        memory.written, memory.written_at, memory.refusal = written.status, loop.time(), ""
        self._metrics.writes += 1
        self._cache.refresh_latch(written)
        for notice in notices_for(latch.status, status):
            self._events.on_latch(written, notice)
        return written

    async def _observe(self, latch: Latch, run: Run, held: list[Held]) -> Observed:
        requests = read_requests(latch)
        allowed = [each for each in held if latch.allows(each.hold.namespace)]
        seen = Observed(
            requests,
            holds=[each.hold for each in allowed],
            refused=[
                each.hold
                for each in allowed
                if each.failures and each.hold.gate.round in latch.released_rounds
            ],
        )
        if latch.released:
            return seen

        recorded = set(latch.status.get("arrived", ())) if run.recorded else set()
        arrived = recorded | requests.arrivals | self._parties.follow(latch, run.incarnation, recorded)
        tally = Tally()
        if not release_without_count(latch, requests):
            tally = await self._keys.count(latch, run, arrived, partial(self._read_live, latch.ref))
            if tally.refilled:
                self._on_lost_keys()
        arrived.update(tally.names)
        missing = self._parties.missing(latch, arrived)
        deadlock = self._deadlocks.check(latch, latch.initial_count - len(arrived), missing)
        return replace(seen, arrived=arrived, tally=tally, missing=missing, deadlock=deadlock)

    def _plan_next_look(self, latch: Latch, tally: Tally, timeout_in: float | None) -> None:
        if timeout_in is not None and timeout_in > 0:
            self.queue.add_after(latch.ref, timeout_in + 0.002, Lane.urgent_if(latch.releases_on_timeout))
        if any(len(node) == 1 for node in tally.nodes) or (tally.count is None and tally.refilled):
            self.queue.add_after(latch.ref, UNSETTLED_PAUSE, Lane.PACED)

    async def _tend_keys(self, ref: LatchRef, latch: Latch | None) -> None:
        """Makes Redis agree with the status: released rounds are marked, and unused ones removed."""
        memory, in_use = self.memory(ref), rounds_in_use(latch)
        read_live = partial(self._read_live, ref)
        for round_ in memory.keyed_rounds - in_use:
            await self._keys.retire(Gate(ref, round_), read_live)
            memory.keyed_rounds.discard(round_)
        if latch is None:
            if not memory.keyed_rounds:
                del self.memories[ref]
            return
        memory.marked_rounds &= in_use - {latch.round}
        for round_ in reversed(latch.released_rounds):
            if round_ not in memory.marked_rounds:
                tally = await self._keys.mark_released(latch, round_, read_live)
                if tally.refilled:
                    self._on_lost_keys()
                if tally.count != 0:
                    self.queue.add_after(ref, UNSETTLED_PAUSE)
                elif round_ != latch.round:
                    memory.marked_rounds.add(round_)

    async def _read_live(self, ref: LatchRef) -> Latch | None:
        if not self._covers(ref.namespace):
            return None
        cached = self._cache.latch(ref)
        live = await read_latch(self._api, ref)
        if live is not None:
            self._cache.refresh_latch(live)
        elif cached is not None:
            self._cache.drop_latch(ref, cached.uid)
        if cached is not None and (live is None or live.resource_version != cached.resource_version):
            # The watch's own news of this will look old now, and wake nothing.
            self.memory(ref).keyed_rounds |= rounds_in_use(live)
            self.queue.add(ref, Lane.urgent_if(live is not None and has_news(live)))
        return live


def _known(latch: Latch) -> ReadLive:
    async def answer() -> Latch:
        return latch

    return answer
