"""Turning news into work. Nothing here acts: it notes a change and says which latch to look at."""

import asyncio
import logging
from collections.abc import Iterable

from countdownlatch.cluster.api import LATCHES, METADATA_ONLY, Api, ApiError
from countdownlatch.controller.cache import Cache, is_newer
from countdownlatch.controller.metrics import Metrics
from countdownlatch.controller.polling import poll_counts
from countdownlatch.controller.reconcile import MIRROR_INTERVAL, Reconciler
from countdownlatch.controller.replicas import Precedence
from countdownlatch.controller.settings import Settings
from countdownlatch.controller.workqueue import Lane
from countdownlatch.core.annotations import has_news
from countdownlatch.core.holds import Hold
from countdownlatch.core.latch import Latch
from countdownlatch.core.names import Json, LatchRef
from countdownlatch.core.rounds import rounds_in_use
from countdownlatch.quorum.hints import SUBSCRIBED, Hints
from countdownlatch.quorum.nodes import Nodes
from countdownlatch.quorum.resources import ResourceKeys

log = logging.getLogger(__name__)

SWEEP_INTERVAL = 300.0
RECHECK_PAUSE = 1.0
PATROL_INTERVAL = 5.0
PATROL_PER_SECOND = 10


class Controller:
    def __init__(self, api: Api, nodes: Nodes, hints: Hints, settings: Settings, cluster_id: str) -> None:
        self._api = api
        self._hints = hints
        self._settings = settings
        self._cache = Cache()
        self._keys = ResourceKeys(nodes, settings.keys, cluster_id)
        self._recheck_all = asyncio.Event()
        self._prune = asyncio.Event()
        self._listening = False
        self.metrics = Metrics(self._cache, nodes)
        self._reconciler = Reconciler(
            api,
            self._keys,
            self._cache,
            self.metrics,
            covers=settings.covers,
            on_lost_keys=self._recheck_all.set,
        )
        self._queue = self._reconciler.queue
        turn_key = settings.keys.first_turn(",".join([cluster_id, *settings.namespaces]))
        self._precedence = Precedence(nodes, turn_key, self._queue, self.metrics)
        for node in nodes.members:
            node.on_change = self._recheck_all.set

    def note_latch(self, change: str | None, body: Json) -> None:
        """`change` is None for an object from a list."""
        latch = Latch.parse(body)
        ref, old = latch.ref, self._cache.latch(latch.ref)
        memory = self._reconciler.memory(ref)
        memory.keyed_rounds |= rounds_in_use(latch)
        if change == "DELETED":
            self._cache.drop_latch(ref, latch.uid)
            self._queue.add(ref)
            return
        # A list is believed even if it is older: etcd may have been restored from a backup.
        if old is not None and change is not None and not is_newer(latch, old):
            return
        self._cache.put_latch(latch)
        if latch.uses_pubsub and not self._listening:
            self._listening = True
            self._hints.listen(self._settings.keys.resource_pattern, self._hinted)

        if old is None or _asked_of(old) != _asked_of(latch):
            urgent = has_news(latch) or (change is not None and self._cache.holds_any(ref))
            self._queue.add(ref, Lane.urgent_if(urgent))
        elif latch.status not in (old.status, memory.written):
            # Someone else wrote it. The pause keeps replicas that disagree from taking turns at full speed.
            self._precedence.note_foreign_write(latch)
            if latch.released_rounds != old.released_rounds:
                self._queue.add(ref, Lane.URGENT)
            else:
                self._queue.add_after(ref, RECHECK_PAUSE, Lane.PACED)

    def note_pod(self, uid: str, holds: Iterable[Hold]) -> None:
        for held in self._cache.put_pod(uid, holds):
            if not held.leaving or held.failures:
                self._reconciler.wake(held.hold.gate.latch, self._may_go(held.hold))

    def note_latches_relisted(self) -> None:
        self._prune.set()

    async def run(self, caches_filled: asyncio.Event) -> None:
        try:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._precedence.run())
                await caches_filled.wait()
                for held in self._cache.all_held():
                    self._queue.add(held.hold.gate.latch, Lane.urgent_if(self._may_go(held.hold)))
                self._queue.start()
                tasks.create_task(poll_counts(self._cache, self._keys, self._queue, self._hints_reliable))
                tasks.create_task(self._patrol())
                tasks.create_task(self._recheck_and_sweep())
                tasks.create_task(self._prune_after_relists())
        finally:
            await self._reconciler.close()

    def _may_go(self, hold: Hold) -> bool:
        latch = self._cache.latch(hold.gate.latch)
        return latch is not None and latch.frees(hold.gate.round, hold.namespace)

    def _hints_reliable(self) -> bool:
        return self._hints.reliable(self._settings.keys.resource_pattern)

    def _hinted(self, key: str, message: str) -> None:
        if message == SUBSCRIBED:
            self._recheck_all.set()
        elif message in ("countdown", "released") and (gate := self._settings.keys.parse_resource(key)):
            latch = self._cache.latch(gate.latch)
            if latch is not None and latch.uses_pubsub and latch.round == gate.round and not latch.released:
                if message == "released":
                    self._queue.add(gate.latch, Lane.URGENT)
                else:
                    self._queue.add_after(gate.latch, MIRROR_INTERVAL, Lane.PACED)

    async def _patrol(self) -> None:
        """Looks at every latch in turn, at a fixed cost, for what no message tells: a flushed node, say."""
        while True:
            refs = [latch.ref for latch in self._cache.latches()]
            await asyncio.sleep(max(0.0, PATROL_INTERVAL - len(refs) / PATROL_PER_SECOND))
            for start in range(0, len(refs), PATROL_PER_SECOND):
                for ref in refs[start : start + PATROL_PER_SECOND]:
                    self._queue.add(ref)
                await asyncio.sleep(1)

    async def _recheck_and_sweep(self) -> None:
        """When a node comes, goes or turns up empty, every latch may have changed."""
        self._recheck_all.clear()  # Every latch is due already.
        while True:
            for gate in await self._keys.scan():
                if self._settings.covers(gate.latch.namespace) and gate.round not in rounds_in_use(
                    self._cache.latch(gate.latch)
                ):
                    self._reconciler.memory(gate.latch).keyed_rounds.add(gate.round)
                    self._queue.add(gate.latch)
            try:
                # Python 3.11's wait_for can swallow a cancellation, and with it a SIGTERM.
                async with asyncio.timeout(SWEEP_INTERVAL):
                    await self._recheck_all.wait()
            except TimeoutError:
                continue
            self._recheck_all.clear()
            for latch in sorted(
                self._cache.latches(), key=lambda latch: not self._cache.holds_any(latch.ref)
            ):
                self._reconciler.memory(latch.ref).marked_rounds.clear()
                self._queue.add(latch.ref)
            await asyncio.sleep(RECHECK_PAUSE)

    async def _prune_after_relists(self) -> None:
        """kopf reports no deletion that happened while its watch was down."""
        while await self._prune.wait():
            self._prune.clear()
            latches: dict[str, LatchRef] = {latch.uid: latch.ref for latch in self._cache.latches()}
            try:
                existing = {
                    item["metadata"]["uid"]
                    for scope in self._settings.scopes
                    for item in await self._api.list(LATCHES.path(scope), accept=METADATA_ONLY)
                }
            except ApiError as error:
                log.warning("Cannot check for missed deletions: %s", error)
                self._prune.set()
                await asyncio.sleep(RECHECK_PAUSE)
                continue
            for uid in latches.keys() - existing:
                self._cache.drop_latch(latches[uid], uid)
                self._queue.add(latches[uid])


def _asked_of(latch: Latch) -> object:
    return latch.uid, latch.generation, latch.annotations
