"""How far one party has come, from the verdicts on the objects that it names."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from countdownlatch.core.holds import Hold
from countdownlatch.core.latch import Latch, Party
from countdownlatch.core.names import Gate
from countdownlatch.core.readiness import WRONG_ROUND, Verdict


@dataclass(frozen=True, slots=True)
class Progress:
    """A party that has not arrived."""

    reason: str
    message: str
    needs_person: bool = False
    # It needs this many of its objects, and each object needs a set of gates to open first.
    needed: int = 1
    objects_by_gates: Mapping[frozenset[Gate], int] = field(default_factory=dict)


NO_SIGNAL = Progress("NoSignal", "no signal yet")


def progress_of(
    latch: Latch, party: Party, verdicts: Mapping[str, Verdict], held: Collection[Hold]
) -> Progress:
    """`held` are the namespace's held pods, which may be all that a Service selects."""
    if not verdicts:
        return _not_found(latch, party)
    # What earlier rounds left behind must not hide a failure or a deadlock in this one.
    verdicts = {name: each for name, each in verdicts.items() if each.reason != WRONG_ROUND} or verdicts
    name, worst = min(verdicts.items(), key=lambda item: (item[1].arrived, not item[1].needs_person, item[0]))
    if party.selector is None:
        by_gates = _held_backends(worst, held) or {worst.gates: 1}
        return Progress(worst.reason, worst.message, worst.needs_person, 1, by_gates)

    arrived = sum(verdict.arrived for verdict in verdicts.values())
    done = "complete" if party.kind == "Job" else "ready"
    message = f"{arrived:,} of {party.count:,} {done}, {len(verdicts):,} found"
    if not worst.arrived:
        message += f"; {name}: {worst.message}"
    if len(verdicts) < party.count:
        # More are still to be created, and nothing is known against those.
        return Progress("TooFew", message)
    hopeless = sum(not verdict.needs_person for verdict in verdicts.values()) < party.count
    by_gates = Counter(verdict.gates for verdict in verdicts.values())
    return Progress("Failed" if hopeless else "TooFew", message, hopeless, party.count, by_gates)


def _not_found(latch: Latch, party: Party) -> Progress:
    message = "nothing matches yet" if party.selector else "not found"
    if party.namespace != latch.ref.namespace:
        message += f", or it does not list {latch.ref.namespace} in spec.allowedNamespaces"
    if party.kind == "Job" and latch.managed_by_helm:
        message += (
            "; if it is a Helm hook, make it a plain Job: a pre-hook may be deleted before the latch exists, "
            "and a post-hook waits for the held pods"
        )
    return Progress("NotFound", message)


def _held_backends(service: Verdict, held: Collection[Hold]) -> Mapping[frozenset[Gate], int]:
    gates_by_pod: dict[str, set[Gate]] = {}
    if service.backends is not None:
        for hold in held:
            if service.backends.matches(hold.labels):
                gates_by_pod.setdefault(hold.uid, set()).add(hold.gate)
    return Counter(frozenset(gates) for gates in gates_by_pod.values())
