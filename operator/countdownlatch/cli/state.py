"""A latch's state in a word and a sentence. A status that speaks of an earlier round is not repeated."""

from countdownlatch.cli.output import Mark
from countdownlatch.core.annotations import read_requests
from countdownlatch.core.latch import Latch, condition_of, is_true
from countdownlatch.core.names import FORCE_RELEASE, MAX_LISTED_PARTIES, UNNAMED, Json
from countdownlatch.core.wording import some_of

# Far longer than a running operator takes to answer.
PATIENCE = 2.0
MARKS = {"Released": Mark.DONE, "Stalled": Mark.FAILED, "TimedOut": Mark.WARNING, "NoQuorum": Mark.FAILED}


def current_status(latch: Latch) -> Json:
    """Empty until the operator has reported on the current round."""
    reported = "phase" in latch.status and latch.status.get("round", UNNAMED) == latch.round
    return latch.status if reported else {}


def state_of(latch: Latch) -> str:
    """The phase, or else what keeps the latch from counting."""
    status = current_status(latch)
    if latch.released:
        return "Released"
    if is_true(status, "Stalled"):
        return "Stalled"
    if condition_of(status, "Ready").get("reason") == "NoQuorum":
        return "NoQuorum"
    return str(status.get("phase", "Pending"))


def mark_of(latch: Latch) -> Mark:
    return MARKS.get(state_of(latch), Mark.WAITING)


def message_of(latch: Latch) -> str:
    return str(current_status(latch).get("message", "No operator has reported on it yet."))


def arrivals_of(latch: Latch) -> int:
    status = current_status(latch)
    if not latch.released:
        return int(latch.initial_count - status.get("count", latch.initial_count))
    # The count is zero after any release, so for a forced one only the names tell.
    counted = condition_of(status, "Released").get("reason") in ("CountReached", "ReleasedBefore")
    return latch.initial_count if counted else len(status.get("arrived", ()))


def score_of(latch: Latch) -> str:
    """The arrivals so far and those needed, as in "2 of 3"."""
    return f"{arrivals_of(latch):,} of {latch.initial_count:,}"


def unanswered(latch: Latch) -> str:
    """What a running operator would answer within a moment, and has not. Empty if there is nothing."""
    name, status = latch.ref.name, current_status(latch)
    if status.get("observedGeneration", -1) < latch.generation:
        return f"the status of {name} is behind its spec"
    if latch.released:
        return ""
    requests, listed = read_requests(latch), status.get("arrived", ())
    if requests.force:
        return f"{FORCE_RELEASE} on {name} has had no effect"
    uncounted = sorted(requests.arrivals.difference(listed))
    if uncounted and len(listed) < MAX_LISTED_PARTIES:
        return f"the arrival of {some_of(uncounted)} at {name} is not counted"
    return ""
