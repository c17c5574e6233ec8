from types import SimpleNamespace

import pytest

from countdownlatch.core.holds import Hold
from countdownlatch.core.latch import Party
from countdownlatch.core.names import Gate, LatchRef
from countdownlatch.core.progress import progress_of
from countdownlatch.core.readiness import ARRIVED, Verdict
from countdownlatch.core.selectors import Selector

GATE = Gate(LatchRef("ns", "up"))
JOBS = {"kind": "Job", "selector": {"matchLabels": {"app": "a"}}, "count": 2}
BUSY = Verdict("Running", "busy", gates=frozenset({GATE}))
FAILED = Verdict("Failed", "failed", needs_person=True)
OLD = Verdict("WrongRound", "old")


def progress(entry, verdicts=(), *, helm=False, held=()):
    latch = SimpleNamespace(ref=GATE.latch, managed_by_helm=helm)
    return progress_of(latch, Party.parse(entry, "ns"), dict(zip("abcd", verdicts, strict=False)), held)


@pytest.mark.parametrize(
    ("entry", "helm", "message"),
    [
        ({"kind": "Job", "name": "a"}, False, "not found"),
        ({"kind": "Pod", "name": "a"}, True, "not found"),
        (JOBS, False, "nothing matches yet"),
        (
            {"kind": "CountDownLatch", "name": "a", "namespace": "other"},
            False,
            "not found, or it does not list ns in spec.allowedNamespaces",
        ),
    ],
)
def test_an_absent_party(entry, helm, message):
    found = progress(entry, helm=helm)
    assert (found.reason, found.message, found.needs_person) == ("NotFound", message, False)


def test_a_charts_absent_job_may_be_a_hook():
    assert "Helm hook" in progress({"kind": "Job", "name": "a"}, helm=True).message


@pytest.mark.parametrize(
    ("verdicts", "reason", "message"),
    [
        ([ARRIVED], "TooFew", "1 of 2 complete, 1 found"),
        ([FAILED], "TooFew", "0 of 2 complete, 1 found; a: failed"),
        ([ARRIVED, BUSY], "TooFew", "1 of 2 complete, 2 found; b: busy"),
        ([ARRIVED, BUSY, FAILED], "TooFew", "1 of 2 complete, 3 found; c: failed"),
        ([ARRIVED, FAILED], "Failed", "1 of 2 complete, 2 found; b: failed"),
        ([OLD, OLD, ARRIVED, FAILED], "Failed", "1 of 2 complete, 2 found; d: failed"),
        ([OLD, OLD], "TooFew", "0 of 2 complete, 2 found; a: old"),
    ],
)
def test_a_selectors_progress(verdicts, reason, message):
    found = progress(JOBS, verdicts)
    assert (found.reason, found.message, found.needs_person) == (reason, message, reason == "Failed")


def test_only_a_full_set_of_objects_can_be_held_against_a_selector():
    assert progress(JOBS, [BUSY]).objects_by_gates == {}
    full = progress(JOBS, [OLD, ARRIVED, BUSY, BUSY])
    assert (full.needed, full.objects_by_gates) == (2, {frozenset(): 1, BUSY.gates: 2})


@pytest.mark.parametrize(("app", "gates"), [("a", {GATE}), ("other", set())])
def test_a_service_is_held_by_the_gates_of_the_pods_that_it_selects(app, gates):
    service = Verdict("NoEndpoints", backends=Selector.of_labels({"app": "a"}))
    hold = Hold("ns", "pod", "uid", "countdownlatch.io/up", GATE, ("Pod", "pod"), {"app": app})
    found = progress({"kind": "Service", "name": "a"}, [service], held=[hold])
    assert found.objects_by_gates == {frozenset(gates): 1}
