"""Creating and deleting a latch that no resource owns."""

import secrets
import statistics

from countdownlatch.quorum import scripts
from countdownlatch.quorum.copies import (
    PROPOSAL_SECONDS,
    Answers,
    Copy,
    Incarnation,
    heard,
    holders,
    id_prefix,
    propose,
    put,
)
from countdownlatch.quorum.nodes import Nodes
from countdownlatch.quorum.reading import Reading, read, seed, spread_tombstone
from countdownlatch.quorum.retry import retrying


async def create(nodes: Nodes, key: str, count: int, ttl: float | None) -> bool:
    """Proposes, and commits once a quorum has reserved the key. A loser withdraws and looks again."""
    committed: set[str] = set()

    async def attempt() -> bool:
        reading = await read(nodes, key)
        if reading.current is not None:
            return reading.current.id in committed
        mine = _next_incarnation(reading, count, ttl)

        def reserved(answers: Answers) -> bool:
            return sum(copy.proposal == mine.id for copy in heard(answers)) >= nodes.quorum

        answers = await nodes.ask(propose(key, mine.id), Copy.parse, enough=reserved)
        if not reserved(answers) or any(copy.live for copy in heard(answers)):
            await nodes.ask(propose(key, mine.id, "withdraw"), list, enough=nodes.quorum_answered)
            raise nodes.no_quorum(answers, "accepted the new latch")
        committed.add(mine.id)
        answers = await nodes.ask(put(key, mine, "commit"), Copy.parse, enough=nodes.quorum_answered)
        # Its id on a node is enough: a very short TTL may be over already.
        if sum(copy.id == mine.id for copy in heard(answers)) < nodes.quorum:
            raise nodes.no_quorum(answers, "stored the new latch")
        if len(holders(answers, mine.id)) < len(heard(answers)):
            # A rival's proposal kept a node out. Until it has the latch, one lost node would block it.
            await _fill_remaining(nodes, key, mine, answers)
        return True

    # Long enough to outwait a creator that crashed.
    return await retrying(attempt, nodes.timeout + PROPOSAL_SECONDS)


async def _fill_remaining(nodes: Nodes, key: str, mine: Incarnation, answers: Answers) -> None:
    for rival in {copy.proposal for copy in heard(answers)} - {""}:
        await nodes.ask(propose(key, rival, "withdraw"), list, enough=nodes.quorum_answered)
    await seed(nodes, key, mine, answers, lambda copy: copy.id < mine.id)


def _next_incarnation(reading: Reading, count: int, ttl: float | None) -> Incarnation:
    # The nodes' clocks decide expiry, so the caller's is not consulted.
    copies = heard(reading.answers)
    now = statistics.median_high(copy.read_at for copy in copies)
    newest = max(max(copy.id, copy.proposal) for copy in copies)
    order = max(now, int(newest.partition("-")[0] or 0) + 1)
    deadline = 0 if ttl is None else now + max(1, round(ttl * 1000))
    return Incarnation(f"{id_prefix(order)}-{secrets.token_hex(6)}", count, deadline)


async def delete(nodes: Nodes, key: str) -> bool:
    first = await retrying(lambda: read(nodes, key), nodes.timeout)
    target = first.current
    if target is None:
        return False
    fresh: Answers | None = first.answers

    async def attempt() -> None:
        nonlocal fresh
        answers, fresh = fresh or await nodes.ask(scripts.READ(key), Copy.parse), None
        await spread_tombstone(nodes, key, target, answers, released=first.count == 0)

    await retrying(attempt, nodes.timeout)
    return True
