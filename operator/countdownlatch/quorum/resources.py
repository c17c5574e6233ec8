"""The operator's side of Redis: the keys of CountDownLatch resources.

Only the API server knows which incarnation is current. So to replace or remove a key: read it, ask the caller
to read the resource live, then compare and swap. Another cluster's keys are never touched.
"""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Iterable, Sequence
from typing import Any

from countdownlatch.core.errors import InvalidArgument
from countdownlatch.core.latch import Latch
from countdownlatch.core.names import MAX_LISTED_PARTIES, Gate, Json
from countdownlatch.core.rounds import Run, incarnation_of, rounds_in_use, run_number
from countdownlatch.core.status import Tally
from countdownlatch.quorum import scripts
from countdownlatch.quorum.copies import (
    ANYONE,
    Answers,
    Copy,
    Incarnation,
    ask_again,
    bury,
    count_of,
    for_copies,
    heard,
    holders,
    holds,
    put,
)
from countdownlatch.quorum.keys import Keys
from countdownlatch.quorum.node import Trouble
from countdownlatch.quorum.nodes import UNHEARD, Nodes
from countdownlatch.quorum.repair import add_parties, repair
from countdownlatch.quorum.scripts import MAX_PARTIES_PER_CALL, command

TOMBSTONE_MS = 60_000
KEYS_PER_GLANCE = 500  # A node serves nobody else during a script.

ReadLive = Callable[[], Awaitable[Latch | None]]


class ResourceKeys:
    def __init__(self, nodes: Nodes, keys: Keys, cluster_id: str) -> None:
        self._nodes = nodes
        self._keys = keys
        self._cluster_id = cluster_id

    async def count(self, latch: Latch, run: Run, arrived: Collection[str], read_live: ReadLive) -> Tally:
        """Puts the round on the nodes with these arrivals, heals them, and reports."""
        nodes, key = self._nodes, self._keys.resource(latch.gate)
        mine = self._incarnation(latch, run.incarnation)
        parties = sorted(arrived)
        first, rest = parties[:MAX_PARTIES_PER_CALL], parties[MAX_PARTIES_PER_CALL:]
        listed = len(latch.status.get("arrived", ())) if run.recorded else 0
        wanted = MAX_LISTED_PARTIES if listed < MAX_LISTED_PARTIES else 0

        def at_zero(answers: Answers) -> bool:
            return len(holders(answers, mine.id)) >= nodes.quorum and count_of(answers, mine) == 0

        answers = await nodes.ask(
            to_healthy(
                nodes, put(key, mine, "merge" if run.recorded else "swap", names_wanted=wanted, parties=first)
            ),
            Copy.parse,
            enough=lambda so_far: len(holders(so_far, mine.id)) >= nodes.quorum,
            decisive=at_zero,
        )
        names = {name for copy in holders(answers, mine.id) for name in copy.names}
        if at_zero(answers):
            return Tally(0, names=names)

        async def is_current() -> bool:
            live = await read_live()
            return live is not None and incarnation_of(live) == mine.id

        answers, refilled = await self._claim(key, mine, answers, is_current, parties=first)
        if rest:
            by_node = [rest if holds(answer, mine.id) else None for answer in answers]
            answers = await add_parties(nodes, key, mine, by_node, answers)
        answers = await repair(nodes, key, mine, answers)

        on_quorum = len(holders(answers, mine.id)) >= nodes.quorum
        return Tally(
            count=count_of(answers, mine) if on_quorum else None,
            nodes=[self._describe(n.name, a, mine) for n, a in zip(nodes.members, answers, strict=True)],
            names=names,
            problem="" if on_quorum else str(nodes.no_quorum(answers, "hold the latch")),
            clash=any(copy.live and self._is_foreign(copy) for copy in heard(answers)),
            refilled=refilled and run.recorded,
        )

    async def mark_released(self, latch: Latch, round_: str, read_live: ReadLive) -> Tally:
        """Makes the nodes agree with a status that records this release. The count is 0 once all do."""
        nodes, key = self._nodes, self._keys.resource(Gate(latch.ref, round_))
        if round_ == latch.round:
            mine = self._incarnation(latch, incarnation_of(latch))
        else:
            # The status has moved on, so keep whichever run of that round the nodes remember.
            ours = [
                copy for copy in heard(await self._read(key)) if copy.live and run_number(copy.id, latch.uid)
            ]
            newest = max(ours, key=lambda copy: run_number(copy.id, latch.uid), default=None)
            mine = (
                newest.incarnation if newest else Incarnation(f"{latch.uid}.1.past", owner=self._cluster_id)
            )

        async def is_released() -> bool:
            live = await read_live()
            if live is None or live.uid != latch.uid or round_ not in live.released_rounds:
                return False
            return round_ != live.round or incarnation_of(live) == mine.id

        commands = to_healthy(nodes, put(key, mine, released=True))
        answers = await nodes.ask(commands, Copy.parse, enough=nodes.quorum_answered)
        answers, refilled = await self._claim(key, mine, answers, is_released, released=True)
        done = not any(a is UNHEARD for a in answers) and all(
            c.remaining == 0 or self._is_foreign(c) for c in heard(answers)
        )
        return Tally(0 if done else None, refilled=refilled)

    async def retire(self, gate: Gate, read_live: ReadLive) -> None:
        """Removes a round's key unless its resource still uses it. A short tombstone tells its waiters."""
        key = self._keys.resource(gate)
        answers = await self._read(key)

        def is_ours(copy: Copy) -> bool:
            return copy.live and not self._is_foreign(copy)

        def tombstone(copy: Copy) -> bytes:
            released = count_of(answers, copy.incarnation) == 0
            return bury(key, copy.incarnation, copy, released=released, keep_ms=TOMBSTONE_MS)

        if any(map(is_ours, heard(answers))) and gate.round not in rounds_in_use(await read_live()):
            commands = for_copies(answers, is_ours, tombstone)
            await self._nodes.ask(commands, list, enough=self._nodes.quorum_answered)

    async def glance(self, gates: Sequence[Gate]) -> list[set[int]]:
        """For each round, the counts on the nodes that answer, or -1. It is never a ground to release."""
        nodes, found = self._nodes, []
        for start in range(0, len(gates), KEYS_PER_GLANCE):
            keys = [self._keys.resource(gate) for gate in gates[start : start + KEYS_PER_GLANCE]]
            commands = to_healthy(nodes, scripts.COUNTS.on_each(keys))
            replies = await nodes.ask(commands, list, enough=nodes.quorum_answered)
            rows = [reply for reply in replies if isinstance(reply, list)]
            found += [{row[at] for row in rows} for at in range(len(keys))]
        return found

    async def scan(self) -> set[Gate]:
        """Every round that has a key on a node that answers."""
        found: set[Gate] = set()
        for node in self._nodes.members:
            cursor = "0"
            while not node.trouble:
                page = await node.call(
                    command("SCAN", cursor, "MATCH", self._keys.resource_pattern, "COUNT", 1000)
                )
                if isinstance(page, Trouble):
                    break
                cursor, keys = page
                found.update(filter(None, map(self._keys.parse_resource, keys)))
                if cursor == "0":
                    break
        return found

    async def _read(self, key: str) -> Answers:
        nodes = self._nodes
        return await nodes.ask(to_healthy(nodes, scripts.READ(key)), Copy.parse, enough=nodes.quorum_answered)

    async def _claim(
        self,
        key: str,
        mine: Incarnation,
        answers: Answers,
        confirm: Callable[[], Awaitable[bool]],
        *,
        parties: Iterable[str] = (),
        released: bool = False,
    ) -> tuple[Answers, bool]:
        """Returns the new answers, and whether an empty node took the key. A full one stays empty."""
        commands = for_copies(
            answers,
            lambda copy: not holds(copy, mine.id) and not self._is_foreign(copy),
            lambda copy: put(key, mine, "swap", over=copy, parties=parties, released=released),
        )
        if not any(isinstance(packed, bytes) for packed in commands) or not await confirm():
            return answers, False
        newer = await ask_again(self._nodes, answers, commands)
        pairs = zip(answers, newer, strict=True)
        return newer, any(isinstance(old, Copy) and not old.id and holds(new, mine.id) for old, new in pairs)

    def _incarnation(self, latch: Latch, id_: str) -> Incarnation:
        signals = " ".join(latch.signals) if latch.parties else ANYONE
        return Incarnation(id_, latch.initial_count, 0, self._cluster_id, signals)

    def _is_foreign(self, copy: Copy) -> bool:
        return bool(copy.id) and copy.incarnation.owner != self._cluster_id

    def _describe(self, address: str, answer: Copy | Trouble, mine: Incarnation) -> Json:
        entry: dict[str, Any] = {"address": address}
        if isinstance(answer, Trouble):
            return entry if answer is UNHEARD else entry | {"error": answer.reason}
        if holds(answer, mine.id):
            return entry | {"count": answer.remaining}
        return entry | {
            "error": "the key is another cluster's" if self._is_foreign(answer) else "not set up yet"
        }


async def check_independent(nodes: Nodes) -> None:
    """Connects to every node, and refuses two names for one server. A node that is down is no error."""
    await asyncio.gather(*(node.call(command("PING")) for node in nodes.members))
    for node in nodes.members:
        if node.twin:
            raise InvalidArgument(f"{node.name} and {node.twin.name} are the same Redis server: list it once")


def to_healthy(nodes: Nodes, packed: bytes) -> list[bytes | Trouble]:
    """Leaves out the nodes known to be down, so that no latch waits on them. The heartbeat reconnects."""
    return [node.trouble or packed for node in nodes.members]
