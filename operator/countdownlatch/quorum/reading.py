"""Reading a latch from the quorum, and healing the nodes on the way.

Without Kubernetes ids rise with each creation, so the highest id on any node is the current one, and a
tombstone beats a live copy of the same id. A resource's ids have no order: the current one is the one on
a quorum, and only the operator, which can ask the API server, replaces any other.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from countdownlatch.core.errors import LatchError
from countdownlatch.core.median import quorum_of
from countdownlatch.quorum import scripts
from countdownlatch.quorum.copies import (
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
    id_prefix,
    propose,
    put,
)
from countdownlatch.quorum.nodes import Nodes
from countdownlatch.quorum.repair import repair

SETTLED_TOMBSTONE_MS = 24 * 3600 * 1000


@dataclass(frozen=True)
class Reading:
    answers: Answers
    current: Incarnation | None = None  # None if there is no such latch
    count: int | None = None

    def saw_released(self, pinned: Incarnation) -> bool:
        if self.current == pinned:
            return self.count == 0
        return finished_id(self.answers) == pinned.id

    def horizon(self) -> str:
        """Without Kubernetes, a latch with a higher id was created after this reading."""
        return max(max(copy.id, id_prefix(copy.read_at)) for copy in heard(self.answers))

    def saw_release_after(self, horizon: str) -> bool:
        """Whether a newer latch has been created, released and deleted."""
        is_resource = any(copy.incarnation.owner for copy in heard(self.answers))
        return not is_resource and finished_id(self.answers) > horizon

    def saw_end_of(self, pinned: Incarnation) -> bool:
        if self.current is not None:
            return self.current != pinned
        # Empty nodes say nothing about a resource: the operator will fill them again.
        return not pinned.owner or any(copy.id for copy in heard(self.answers))


def finished_id(answers: Answers) -> str:
    """The incarnation that was released before its deletion, if a quorum says so.

    One node's word is not enough: if it missed the deletion, arrivals that came too late took it to zero.
    """
    ids = [copy.finished for copy in heard(answers)]
    return next((id_ for id_ in ids if ids.count(id_) >= quorum_of(len(answers))), "")


def on_quorum(nodes: Nodes, answers: Answers) -> Incarnation | None:
    live = [copy.incarnation for copy in heard(answers) if copy.live]
    return next((incarnation for incarnation in live if live.count(incarnation) >= nodes.quorum), None)


async def read(nodes: Nodes, key: str, *, until_zero: bool = False) -> Reading:
    """Raises NoQuorum rather than guess. With `until_zero`, a quorum at zero ends the read at once."""

    def at_zero(answers: Answers) -> bool:
        current = on_quorum(nodes, answers)
        return until_zero and current is not None and count_of(answers, current) == 0

    answers = await nodes.ask(
        scripts.READ(key), Copy.parse, enough=lambda so_far: bool(on_quorum(nodes, so_far)), decisive=at_zero
    )
    nodes.report_bad_copies(key, answers)
    if at_zero(answers):
        return Reading(answers, on_quorum(nodes, answers), 0)
    if not nodes.quorum_answered(answers):
        raise LatchError("the Quorum was closed") if nodes.closed else nodes.no_quorum(answers)

    copies = [copy for copy in heard(answers) if copy.id]
    if not copies:
        return Reading(answers)
    if any(copy.incarnation.owner for copy in copies):
        current = on_quorum(nodes, answers)
        if current is None:
            buried = sum(not copy.live for copy in copies)
            if buried < nodes.quorum and any(copy.live for copy in copies):
                raise nodes.no_quorum(answers, "hold the latch")
            return Reading(answers)
        answers = await seed(nodes, key, current, answers, lambda copy: not copy.id)
    else:
        newest = max(copies, key=lambda copy: (copy.id, not copy.live))
        if not newest.live:
            return Reading(await spread_tombstone(nodes, key, newest.incarnation, answers))
        current = newest.incarnation
        witnesses = sum(current.id in (copy.id, copy.proposal) for copy in heard(answers))
        if witnesses < nodes.quorum:
            answers = await _rule_out_rivals(nodes, key, current, answers)
        answers = await seed(nodes, key, current, answers, lambda copy: not holds(copy, newest.id))

    answers = await repair(nodes, key, current, answers)
    nodes.report_bad_copies(key, answers)
    if len(holders(answers, current.id)) < nodes.quorum:
        raise nodes.no_quorum(answers, "hold the latch")
    return Reading(answers, current, count_of(answers, current))


async def seed(
    nodes: Nodes, key: str, incarnation: Incarnation, answers: Answers, is_stale: Callable[[Copy], bool]
) -> Answers:
    """Puts the incarnation in place of each stale copy, unless that has changed since it was read."""
    swaps = for_copies(answers, is_stale, lambda copy: put(key, incarnation, "swap", over=copy))
    return await ask_again(nodes, answers, swaps)


async def _rule_out_rivals(nodes: Nodes, key: str, mine: Incarnation, answers: Answers) -> Answers:
    """Returns only if a latch that few nodes have is safe to spread: not deleted, and never overtaken."""
    rival = max(copy.proposal for copy in heard(answers))
    if rival > mine.id and len(heard(answers)) == len(answers):
        # Its creator may only have stalled, and a commit on one node would outrank this latch.
        answers = await nodes.ask(propose(key, rival, "forbid"), Copy.parse)
    copies = heard(answers)
    overtaken = any((c.id, not c.live) > (mine.id, False) or c.proposal > max(rival, mine.id) for c in copies)
    # A silent node may be the only one left with its tombstone.
    if overtaken or len(copies) < len(answers):
        raise nodes.no_quorum(answers, "hold the latch")
    return answers


async def spread_tombstone(
    nodes: Nodes, key: str, dead: Incarnation, answers: Answers, *, released: bool = False
) -> Answers:
    """Returns once a quorum knows that the latch is gone, so that no later reader finds it again."""
    released = released or finished_id(answers) == dead.id

    def knows(answer: object) -> bool:
        return isinstance(answer, Copy) and (answer.id, not answer.live) >= (dead.id, True)

    tombstone = partial(bury, key, dead, released=released)
    answers = await ask_again(nodes, answers, for_copies(answers, lambda copy: not knows(copy), tombstone))
    if sum(map(knows, answers)) < nodes.quorum:
        raise nodes.no_quorum(answers, "stored the deletion")
    if all(map(knows, answers)):
        # No node can bring the latch back now, so even one with no TTL needs no tombstone for ever.
        expiring = partial(tombstone, keep_ms=SETTLED_TOMBSTONE_MS)
        await nodes.ask(for_copies(answers, lambda c: c.permanent and c.id == dead.id, expiring), list)
    return answers
