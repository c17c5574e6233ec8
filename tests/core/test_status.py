from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from countdownlatch.core.annotations import read_requests
from countdownlatch.core.holds import holds_of
from countdownlatch.core.latch import condition_of, is_true
from countdownlatch.core.names import FORCE_RELEASE
from countdownlatch.core.rounds import current_run
from countdownlatch.core.status import Observed, Tally, next_status, notices_for
from tests.core.examples import latch_with

START = datetime(2030, 1, 1, tzinfo=UTC)


def step(latch, count, seconds=0, *, arrived=(), **tally):
    now = START + timedelta(seconds=seconds)
    seen = Observed(read_requests(latch), arrived, Tally(count, **tally))
    return replace(latch, status=next_status(latch, current_run(latch, now), seen, now))


@pytest.mark.parametrize(
    ("spec", "count", "seconds", "phase", "reason", "events"),
    [
        ({}, 1, 299, "Waiting", "Waiting", []),
        ({}, None, 0, "Waiting", "Waiting", ["NoQuorum"]),
        ({}, 0, 0, "Released", "CountReached", ["Released"]),
        ({}, 1, 300, "TimedOut", "TimedOut", ["TimedOut"]),
        ({"latchTimeoutMs": 0, "onTimeout": "Release"}, 1, 10**6, "Waiting", "Waiting", []),
        ({"onTimeout": "Release"}, None, 300, "Released", "TimedOut", ["Released"]),
        ({"onTimeout": "Release"}, 0, 300, "Released", "CountReached", ["Released"]),
        ({"annotations": {FORCE_RELEASE: "true"}}, None, 0, "Released", "Forced", ["Released"]),
        ({"round": "v2"}, 2, 300, "Waiting", "Waiting", ["RoundAbandoned"]),
    ],
)
def test_transitions_from_waiting(spec, count, seconds, phase, reason, events):
    before = step(latch_with(), 2).status
    latch = step(latch_with(status=before, **spec), count, seconds)
    assert (latch.status["phase"], condition_of(latch.status, "Released")["reason"]) == (phase, reason)
    assert latch.released == (phase == "Released")
    assert not is_true(latch.status, "Stalled")
    assert [notice.reason for notice in notices_for(before, latch.status)] == events

    again = step(latch, count, seconds + 0.5).status
    assert again == latch.status
    assert notices_for(latch.status, again) == []


def test_without_a_quorum_the_count_is_full_or_the_last_one_known():
    pending = step(latch_with(), None)
    assert (pending.status["phase"], pending.status["count"]) == ("Pending", 2)
    assert step(step(pending, 1), None).status["count"] == 1


def test_a_release_outlives_whatever_redis_says_later():
    released = step(latch_with(), 0)
    assert step(released, 2, 1000, clash=True).status == released.status


def test_a_new_round_inherits_only_the_released_rounds():
    released = step(latch_with(round="v1"), 0, arrived=["a", "b"])
    status = step(replace(released, round="v2"), None).status
    assert (status["phase"], status["count"], status["releasedRounds"]) == ("Pending", 2, ["v1"])
    assert "arrived" not in status


def test_a_slow_node_keeps_its_last_entry():
    known = [{"address": "a", "count": 2}]
    assert step(step(latch_with(), 2, nodes=known), 2, nodes=[{"address": "a"}]).status["nodes"] == known


def test_a_pod_with_the_gates_of_two_rounds_is_one_pod():
    latch = latch_with(round="v3")
    gates = [{"name": f"countdownlatch.io/{latch.ref.name}_{round_}"} for round_ in ("v1", "v2")]
    metadata = {"namespace": latch.ref.namespace, "name": "web", "uid": "1"}
    holds = holds_of({"metadata": metadata, "spec": {"schedulingGates": gates}})
    seen = Observed(read_requests(latch), tally=Tally(2), holds=holds)
    status = next_status(latch, current_run(latch, START), seen, START)
    assert status["heldPods"] == 1
    assert status["message"].endswith("Holding 1 pod for another round.")
