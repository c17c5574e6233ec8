"""`arrive` and `release`: an annotation for one round of a latch, and then its effect.

The round is never taken from the latch, or a worker of the last version would count for this one.
"""

import re

from countdownlatch.cli.effect import await_effect
from countdownlatch.cli.latches import require_latch
from countdownlatch.cli.output import Mark, result
from countdownlatch.cli.state import current_status, message_of, score_of
from countdownlatch.cli.target import Target
from countdownlatch.cluster.api import LATCHES, MERGE_PATCH, Api, ApiError
from countdownlatch.core.annotations import read_requests, unknown_party
from countdownlatch.core.errors import InvalidArgument, LatchError
from countdownlatch.core.latch import Latch, is_true
from countdownlatch.core.names import (
    ARRIVED_PREFIX,
    FORCE_RELEASE,
    MAX_LISTED_PARTIES,
    Gate,
    annotation_value,
    describe_round,
)

_PARTY = re.compile(r"[A-Za-z0-9]([A-Za-z0-9_.-]{0,61}[A-Za-z0-9])?")


async def arrive(api: Api, target: Target, party: str, timeout: float) -> None:
    latch = await _read_for_round(api, target)
    name = Gate(latch.ref, target.round).short(latch.ref.namespace)
    if latch.parties and party not in latch.signals and target.round == latch.round:
        raise InvalidArgument(unknown_party(latch, party))
    if not _PARTY.fullmatch(party):
        raise InvalidArgument(
            f"{party!r} cannot be a party: write up to 63 letters, digits, '-', '_' and '.', "
            "with a letter or digit at each end"
        )
    repeated = target.round not in latch.released_rounds and party in read_requests(latch).arrivals
    if repeated and _is_full(latch) and not _lists(latch, party) and _is_on_quorum(latch):
        cap = f"The status names only the first {MAX_LISTED_PARTIES} arrivals, so it cannot show this one."
        return result(Mark.NOTE, f"{party} has its annotation on {name} already. {cap}")
    written = await _annotate(api, latch, target.round, ARRIVED_PREFIX + party)
    if written is None:
        return result(Mark.DONE, f"{name} is released already.")

    def counted(now: Latch) -> bool:
        # The operator's write fails unless it has read the latest annotations, so a new status includes it.
        included = _lists(now, party) or (_is_full(now) and now.status != written.status)
        return included and _is_on_quorum(now)

    latch = await await_effect(api, written, counted, timeout, f"the arrival of {party} is written")
    if target.round in latch.released_rounds:
        return result(Mark.DONE, f"{party} arrived, and {name} is released.")
    return result(Mark.DONE, f"{party} arrived at {name}: {score_of(latch)}. {message_of(latch)}")


async def release(api: Api, target: Target, timeout: float) -> None:
    latch = await _read_for_round(api, target)
    name = Gate(latch.ref, target.round).short(latch.ref.namespace)
    written = await _annotate(api, latch, target.round, FORCE_RELEASE)
    if written is None:
        return result(Mark.DONE, f"{name} is released already.")
    latch = await await_effect(api, written, lambda now: now.released, timeout, "the release is written")
    return result(Mark.DONE, f"{name}: {message_of(latch) if latch.released else 'Released.'}")


async def _read_for_round(api: Api, target: Target) -> Latch:
    """The latch, if the round that was named is its current one or a released one."""
    latch = Latch.parse(await require_latch(api, target.gate(api.connection.namespace).latch))
    if target.round == latch.round or (target.round and target.round in latch.released_rounds):
        return latch
    advice = f"write --round {latch.round}" if latch.round else "leave the round out"
    raise LatchError(
        f"{target.name} is in {describe_round(latch.round)}, not in {describe_round(target.round)}, "
        f"so nothing was changed. If you mean the current one, {advice}."
    )


async def _annotate(api: Api, latch: Latch, round_: str, annotation: str) -> Latch | None:
    """The latch as written, and still in that round. None if the round was released before the write."""
    if round_ in latch.released_rounds:
        return None
    # No resourceVersion, or parties that arrive together would all conflict. The value names the round.
    patch = {"metadata": {"uid": latch.uid, "annotations": {annotation: annotation_value(round_)}}}
    try:
        body = await api.request("PATCH", LATCHES.path(*latch.ref), patch, content_type=MERGE_PATCH)
    except ApiError as error:
        if "metadata.annotations: Too long" in str(error):
            raise LatchError(
                f"{latch.ref.name} has no room for more annotations: count down with --redis"
            ) from None
        raise
    written = Latch.parse(body)
    if round_ in written.released_rounds:
        return None
    if written.round != round_:
        raise LatchError(f"{latch.ref.name} has just left {describe_round(round_)}, so this does not count")
    return written


def _is_on_quorum(latch: Latch) -> bool:
    """By a status of this spec: that of an abandoned run of the same round lists other arrivals."""
    return latch.status.get("observedGeneration") == latch.generation and is_true(latch.status, "Ready")


def _lists(latch: Latch, party: str) -> bool:
    return party in current_status(latch).get("arrived", ())


def _is_full(latch: Latch) -> bool:
    return len(current_status(latch).get("arrived", ())) >= MAX_LISTED_PARTIES
