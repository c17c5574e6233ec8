"""What the annotations on a latch ask for in its current round."""

from dataclasses import dataclass

from countdownlatch.core.latch import Latch
from countdownlatch.core.names import (
    ARRIVED_PREFIX,
    FORCE_RELEASE,
    Json,
    annotated_round,
    annotation_value,
    describe_round,
)
from countdownlatch.core.wording import did_you_mean, one_line, some_of

MAX_REPORTED = 20


@dataclass(frozen=True, slots=True)
class Requests:
    arrivals: frozenset[str]
    force: bool
    ignored: list[Json]


def read_requests(latch: Latch) -> Requests:
    arrivals, force, ignored = set[str](), False, list[Json]()
    signals = set(latch.signals)
    for annotation, value in sorted(latch.annotations.items()):
        round_, party = annotated_round(value), annotation.removeprefix(ARRIVED_PREFIX)
        why = None
        if annotation != FORCE_RELEASE and not annotation.startswith(ARRIVED_PREFIX):
            why = f"A latch has no such annotation: write {ARRIVED_PREFIX}PARTY or {FORCE_RELEASE}."
        elif round_ != latch.round:
            # Whatever is left over from a released round has done its job.
            why = None if round_ in latch.released_rounds else _wrong_value(latch, value)
        elif annotation == FORCE_RELEASE:
            force = True
        elif not latch.parties or party in signals:
            arrivals.add(party)
        elif len(ignored) < MAX_REPORTED:  # Looking for the nearest signal is slow.
            why = unknown_party(latch, party)
        if why and len(ignored) < MAX_REPORTED:
            ignored.append({"annotation": annotation, "message": why})
    return Requests(frozenset(arrivals), force, ignored)


def has_news(latch: Latch) -> bool:
    """Whether an annotation asks for something that the status does not show yet."""
    if latch.released or not latch.annotations:
        return False
    requests = read_requests(latch)
    same_round = latch.status.get("round", "") == latch.round
    return requests.force or not requests.arrivals.issubset(
        latch.status.get("arrived", ()) if same_round else ()
    )


def unknown_party(latch: Latch, party: str) -> str:
    known = f"its signals are: {some_of(latch.signals, 8)}" if latch.signals else "it has no signals"
    return f"The latch does not wait for a signal {party}: {known}.{did_you_mean(party, latch.signals)}"


def _wrong_value(latch: Latch, value: str) -> str:
    return (
        f"The value is {one_line(value, 70)!r}, but the latch is in {describe_round(latch.round)}: "
        f"write {annotation_value(latch.round)!r}."
    )
