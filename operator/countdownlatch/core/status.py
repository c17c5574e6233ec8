"""The next status of a latch, from what was observed. Every transition is here.

    Pending -> Waiting -> TimedOut
        \\---------+----------+-> Released

A round is released when a quorum is at zero, when its owner forces it, when it times out under
`onTimeout: Release`, or when it was released before. Nothing takes a round out of `releasedRounds` but age.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime

from countdownlatch.core.annotations import Requests
from countdownlatch.core.holds import Hold, Notice, summarize
from countdownlatch.core.latch import Latch, condition_of, is_true
from countdownlatch.core.names import FORCE_RELEASE, MAX_LISTED_PARTIES, UNNAMED, Json, describe_round
from countdownlatch.core.progress import Progress
from countdownlatch.core.rounds import Run, time_left, with_released
from countdownlatch.core.wording import plural, some_of


@dataclass(frozen=True, slots=True)
class Tally:
    """What the Redis nodes said."""

    count: int | None = None  # None without a quorum
    nodes: Sequence[Json] = ()  # an entry with only an address is a node that was too slow this time
    names: Collection[str] = ()
    problem: str = ""
    clash: bool = False
    refilled: bool = False  # a node had lost the key


@dataclass(frozen=True, slots=True)
class Observed:
    requests: Requests
    arrived: Collection[str] = ()
    tally: Tally = field(default_factory=Tally)
    missing: Mapping[str, Progress] = field(default_factory=dict)
    deadlock: str | None = None
    holds: Collection[Hold] = ()
    refused: Collection[Hold] = ()  # pods whose gate could not be taken off


def release_without_count(latch: Latch, requests: Requests) -> bool:
    """Whether the round is released whatever Redis says, so that Redis need not be up."""
    return latch.released or requests.force or latch.initial_count == 0


def next_status(latch: Latch, run: Run, seen: Observed, now: datetime) -> Json:
    before = latch.status if run.recorded else {}
    arrived = list(before.get("arrived", ()))
    arrived += sorted(set(seen.arrived).difference(arrived))[: MAX_LISTED_PARTIES - len(arrived)]
    count = before.get("count", latch.initial_count) if seen.tally.count is None else seen.tally.count
    left = time_left(latch, run, now)
    timed_out = left is not None and left <= 0

    release = _release(latch, before, seen, count, timed_out)
    released_rounds = with_released(latch.released_rounds, latch.round) if release else latch.released_rounds
    holds = [hold for hold in seen.holds if hold.gate.round not in released_rounds] + list(seen.refused)
    status: Json = {
        "observedGeneration": latch.generation,
        "round": latch.round or None,
        "incarnation": run.incarnation,
        "startedAt": before.get("startedAt") or _timestamp(run.started_at, "microseconds"),
        "arrived": arrived,
        "ignored": seen.requests.ignored,
        "held": summarize(holds, latch.ref.namespace),
        "heldPods": _pods(holds),
        "releasedRounds": released_rounds,
    }

    if release:
        message = release.message
        status |= {"phase": "Released", "count": 0}
        conditions = [("Ready", True, "Released", message), ("Released", True, release.reason, message)]
        stall = None
    else:
        on_quorum = seen.tally.count is not None
        pending = not on_quorum and before.get("phase", "Pending") == "Pending"
        phase = "TimedOut" if timed_out else "Pending" if pending else "Waiting"
        waiting, stall = _waiting_for(latch, seen, count, timed_out), _stall(latch, seen, arrived)
        trouble = f"No quorum: {seen.tally.problem}."
        message = stall.message if stall else waiting if on_quorum else trouble
        status |= {
            "phase": phase,
            "count": count,
            "nodes": _nodes(seen.tally, before),
            "missing": [
                {"name": n, "reason": p.reason, "message": p.message} for n, p in seen.missing.items()
            ],
        }
        conditions = [
            ("Ready", True, "OnQuorum", "The latch is on a quorum of Redis nodes.")
            if on_quorum
            else ("Ready", False, "NoQuorum", trouble),
            ("Released", False, phase, waiting),
        ]
    conditions.append(("Stalled", True, *stall[:2]) if stall else ("Stalled", False, "NotStalled", ""))

    if seen.refused:
        message += f" The gate cannot be taken off {plural(_pods(seen.refused), 'pod')}: see their Events."
    elif other_rounds := _pods(hold for hold in holds if hold.gate.round != latch.round):
        message += f" Holding {plural(other_rounds, 'pod')} for another round."
    if seen.requests.ignored and not release:
        message += f" Ignoring {some_of([each['annotation'] for each in seen.requests.ignored], 1)}."
    status["message"] = message
    status["conditions"] = [_condition(latch, before, now, *each) for each in conditions]
    return {name: value for name, value in status.items() if value is not None and value != []}


def notices_for(old: Json, new: Json) -> list[Notice]:
    """The Events that a change of status deserves."""
    notices = []
    before = old if old.get("incarnation") == new["incarnation"] else {}
    left_round = old.get("round", UNNAMED)
    if "phase" in old and left_round not in (new.get("round", UNNAMED), *new.get("releasedRounds", ())):
        notices.append(Notice("RoundAbandoned", f"Left {describe_round(left_round)} before its release."))
    if new["phase"] != before.get("phase") and new["phase"] in ("Released", "TimedOut"):
        released = condition_of(new, "Released")
        ordinary = released["reason"] in ("CountReached", "ReleasedBefore")
        notices.append(Notice(new["phase"], released["message"], warning=not ordinary))
    stalled, ready = condition_of(new, "Stalled"), condition_of(new, "Ready")
    if is_true(new, "Stalled") and stalled["reason"] != condition_of(before, "Stalled").get("reason"):
        notices.append(Notice("Stalled", stalled["message"]))
    if not is_true(new, "Ready") and condition_of(before, "Ready").get("status") != "False":
        notices.append(Notice("NoQuorum", ready["message"]))
    notices += [
        Notice("AnnotationIgnored", f"{each['annotation']}: {each['message']}")
        for each in new.get("ignored", ())
        if each not in old.get("ignored", ())
    ]
    return notices


def _release(latch: Latch, before: Json, seen: Observed, count: int, timed_out: bool) -> Notice | None:
    if latch.released:
        if is_true(before, "Released"):
            recorded = condition_of(before, "Released")
            return Notice(recorded.get("reason", ""), recorded.get("message", ""))
        return Notice("ReleasedBefore", f"Released: {describe_round(latch.round)} was released before.")
    if seen.tally.count == 0 or latch.initial_count == 0:
        return Notice("CountReached", f"Released after {plural(latch.initial_count, 'arrival')}.")
    lacking = some_of(list(seen.missing)) or plural(count, "arrival")
    if seen.requests.force:
        return Notice("Forced", f"Released by {FORCE_RELEASE}, without {lacking}.")
    if timed_out and latch.releases_on_timeout:
        return Notice("TimedOut", f"Released on timeout, without {lacking}.")
    return None


def _waiting_for(latch: Latch, seen: Observed, count: int, timed_out: bool) -> str:
    opening = "Timed out, still waiting for" if timed_out else "Waiting for"
    if not seen.missing:
        rest = f"{count:,} more of " if count < latch.initial_count else ""
        return f"{opening} {rest}{plural(latch.initial_count, 'arrival')}."
    # Advice after a semicolon is too long for a table.
    parties = [f"{name} ({progress.message.partition(';')[0]})" for name, progress in seen.missing.items()]
    any_of = f"any {count:,} of " if count < len(parties) else ""
    return f"{opening} {any_of}{some_of(parties, 2)}."


def _stall(latch: Latch, seen: Observed, arrived: Collection[str]) -> Notice | None:
    if seen.tally.clash:
        return Notice(
            "KeyClash",
            "Another cluster keeps a latch of this name on the same Redis nodes: give each cluster its own "
            "COUNTDOWNLATCH_PREFIX.",
        )
    if len({party.name for party in latch.parties}) < min(latch.initial_count, len(latch.parties)):
        return Notice(
            "DuplicateParty", "Two entries of waitFor name the same party: remove one, in a new round."
        )
    broken = [(name, progress) for name, progress in seen.missing.items() if progress.needs_person]
    if broken and len(arrived) + len(seen.missing) - len(broken) < latch.initial_count:
        name, progress = broken[0]
        return Notice(progress.reason, f"{name}: {progress.message}.")
    return Notice("Deadlock", seen.deadlock) if seen.deadlock else None


def _pods(holds: Iterable[Hold]) -> int:
    """A pod may carry the gates of several rounds."""
    return len({hold.uid for hold in holds})


def _nodes(tally: Tally, before: Json) -> list[Json]:
    known = {node["address"]: node for node in before.get("nodes", ())}
    return [node if len(node) > 1 else known.get(node["address"], node) for node in tally.nodes]


def _condition(
    latch: Latch, before: Json, now: datetime, type_: str, true: bool, reason: str, message: str
) -> Json:
    old = condition_of(before, type_)
    since = old.get("lastTransitionTime") if old.get("status") == str(true) else None
    return {
        "type": type_,
        "status": str(true),
        "reason": reason,
        "message": message,
        "observedGeneration": latch.generation,
        "lastTransitionTime": since or _timestamp(now, "seconds"),
    }


def _timestamp(moment: datetime, precision: str) -> str:
    return moment.astimezone(UTC).isoformat(timespec=precision).replace("+00:00", "Z")
