"""Each checker passes a right history, and fails the same history with one thing wrong."""

from math import inf

import pytest

from tests.chaos.checkers import violations
from tests.chaos.history import Call, History, Status

RESOURCE = "shop/api"


def standalone(*more):
    created = Call("create", "a", "", 0, 1, True, count=2)
    calls = [created, Call("arrive", "a", "", 2, 3, party="x"), *more]
    return History(None, calls, calm=[(0, 100, 10)])


def resource(*more, released_at=None, then=None):
    applied = Call("apply", RESOURCE, "", 0, 1, uid="u", count=1, generation=1)
    statuses = [Status(2, RESOURCE, "u", {"phase": "Waiting", "message": "Waiting."})]
    if released_at:
        status = {"phase": "Released", "message": "Released.", "releasedRounds": [""]}
        statuses.append(Status(released_at, RESOURCE, "u", status))
    statuses += [Status(50, RESOURCE, "u", then)] if then else []
    return History(None, [applied, *more], statuses, calm=[(0, 100, 10)])


def created_twice(again_at):
    """The first latch was out of sight beyond a minority, and later takes the second one's place."""
    second = Call("create", "a", "", again_at, again_at + 0.1, True, count=1)
    history = standalone(second, count(1))
    history.beyond_a_minority.append((1, 1.9))
    return history


def count(result, start=10):
    return Call("count", "a", "", start, start + 1, result)


SECOND = Call("arrive", "a", "", 4, 5, party="y")
SECOND_UNCONFIRMED = Call("arrive", "a", "", 4, 5, error="NoQuorum", party="y")
RETRY = Call("arrive", "a", "", 4, 5, party="x")
ANNOTATED = Call("annotate", RESOURCE, "", 4, 5, uid="u", party="x")
FORGOTTEN = {"phase": "Waiting", "message": "Waiting."}


@pytest.mark.parametrize(
    ("checker", "right", "wrong"),
    [
        (
            "never_early",
            standalone(SECOND, Call("wait", "a", "", 2, 4.5, True)),
            standalone(SECOND, Call("wait", "a", "", 2, 3.5, True)),
        ),
        ("never_early", resource(ANNOTATED, released_at=6), resource(ANNOTATED, released_at=3)),
        (
            "never_early",
            resource(ANNOTATED, Call("pod", RESOURCE, "", 2, 6)),
            resource(
                ANNOTATED, Call("remove", RESOURCE, "", 7, 8, uid="u"), Call("pod", RESOURCE, "", 9, 10)
            ),
        ),
        ("counted_once", standalone(RETRY, count(1)), standalone(RETRY, count(0))),
        (
            "nothing_acknowledged_is_lost",
            standalone(SECOND_UNCONFIRMED, count(1)),
            standalone(SECOND, count(1)),
        ),
        ("nothing_acknowledged_is_lost", created_twice(again_at=1.1), created_twice(again_at=1.7)),
        (
            "released_stays_released",
            standalone(SECOND_UNCONFIRMED, count(1), count(0, 20)),
            standalone(SECOND_UNCONFIRMED, count(0), count(1, 20)),
        ),
        (
            "released_stays_released",
            resource(ANNOTATED, released_at=6),
            resource(ANNOTATED, released_at=6, then=FORGOTTEN),
        ),
        (
            "never_stuck_in_silence",
            standalone(SECOND_UNCONFIRMED, Call("wait", "a", "", 2, inf)),
            standalone(SECOND, Call("wait", "a", "", 2, inf)),
        ),
        (
            "never_stuck_in_silence",
            resource(ANNOTATED, Call("pod", RESOURCE, "", 2, 14)),
            resource(ANNOTATED, Call("pod", RESOURCE, "", 2, 16)),
        ),
    ],
)
def test_checker(checker, right, wrong):
    assert violations(right) == {}
    assert checker in violations(wrong)
