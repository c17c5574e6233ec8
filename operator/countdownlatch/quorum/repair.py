"""Repair by union. Arrivals only accumulate, so it is always safe to copy one within its incarnation."""

from collections.abc import Collection, Sequence

from countdownlatch.quorum.copies import Answers, Copy, Incarnation, ask_again, holders, holds, lines, put
from countdownlatch.quorum.node import Trouble
from countdownlatch.quorum.nodes import NOT_ASKED, Nodes
from countdownlatch.quorum.scripts import MAX_PARTIES_PER_CALL, NAMES, command

_HEX = "0123456789abcdef"
_BRANCHES = [first + second for first in _HEX for second in _HEX]


async def repair(nodes: Nodes, key: str, incarnation: Incarnation, answers: Answers) -> Answers:
    """Makes the nodes that hold this incarnation agree, and returns their new copies."""
    copies = holders(answers, incarnation.id)
    if all(copy.remaining == 0 for copy in copies):
        return answers
    if any(copy.marked_released for copy in copies) or sum(c.remaining == 0 for c in copies) >= nodes.quorum:
        mark = put(key, incarnation, released=True)
        commands = [mark if holds(answer, incarnation.id) else NOT_ASKED for answer in answers]
        nodes.repairs += 1
        return await ask_again(nodes, answers, commands, enough=nodes.quorum_answered)
    if len({(copy.digest, copy.remaining) for copy in copies}) == 1:
        return answers

    comparison = _Comparison(nodes, key, incarnation.id, answers)
    branches = await comparison.differing(_BRANCHES)
    leaves = await comparison.differing([branch + digit for branch in branches for digit in _HEX])
    lacking = await comparison.lacking(leaves)
    nodes.repairs += any(lacking)
    # Nodes that lack nothing are asked too: someone else may have repaired them since they were read.
    return await add_parties(nodes, key, incarnation, lacking, comparison.answers)


class _Comparison:
    """Walks the tree of digests on the nodes that hold a latch. One that fails or changes drops out."""

    def __init__(self, nodes: Nodes, key: str, id_: str, answers: Answers) -> None:
        self._nodes = nodes
        self._key = key
        self._id = id_
        self.answers = list(answers)

    async def differing(self, paths: Sequence[str]) -> list[str]:
        """The paths whose digests are not the same on all."""
        rows = await self._read(command("HMGET", self._key, "id", "deleted", *(f"d:{p}" for p in paths)))
        # After a leaf's sum comes its checksum, which depends on the order in which its names came.
        sums = [[value and value.partition(" ")[0] for value in row] for row in rows.values()]
        return [path for path, *values in zip(paths, *sums, strict=True) if len(set(values)) > 1]

    async def lacking(self, leaves: Sequence[str]) -> list[set[str] | None]:
        """For each node, the names in these leaves that only others have. None if it takes no part."""
        rows = await self._read(NAMES(self._key, *leaves))
        present = {at: {name for bucket in row for name in lines(bucket)} for at, row in rows.items()}
        union = set().union(*present.values())
        return [union - present[at] if at in present else None for at in range(len(self.answers))]

    async def _read(self, packed: bytes) -> dict[int, list[str | None]]:
        """By node, what follows `id` and `deleted` in its reply."""
        commands = [packed if holds(answer, self._id) else NOT_ASKED for answer in self.answers]
        rows = {}
        # Hear them all out: the slowest may be the only one left with an arrival.
        for at, reply in enumerate(await self._nodes.ask(commands, list)):
            if isinstance(reply, list) and reply[:2] == [self._id, None]:
                rows[at] = reply[2:]
            elif reply is not NOT_ASKED:
                self.answers[at] = reply if isinstance(reply, Trouble) else Trouble("changed during a repair")
        return rows


async def add_parties(
    nodes: Nodes,
    key: str,
    incarnation: Incarnation,
    parties_by_node: Sequence[Collection[str] | None],
    answers: Answers,
) -> Answers:
    """Stores each node's parties, in calls of a bounded size. None leaves a node out."""
    queues = [None if parties is None else sorted(parties) for parties in parties_by_node]
    for start in range(0, max(len(queue or ()) for queue in queues) or 1, MAX_PARTIES_PER_CALL):
        commands = [
            put(key, incarnation, parties=queue[start : start + MAX_PARTIES_PER_CALL])
            if queue is not None and isinstance(answer, Copy)
            else NOT_ASKED
            for queue, answer in zip(queues, answers, strict=True)
        ]
        # The node with the most to store is the slowest, and must not be left behind.
        answers = await ask_again(nodes, answers, commands)
    return answers
