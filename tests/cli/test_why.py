"""`why` finds the root cause, and the commands that it prints work."""

import json
from datetime import UTC, datetime

from countdownlatch.sandbox import pods
from tests.cli.steps import suggested
from tests.support import eventually


def end_pod(space, app, outcome):
    [pod] = eventually(lambda: [pod for pod in space.pods(app) if "nodeName" in pod["spec"]])
    space.api.patch(
        "Pod", pod["metadata"]["name"], outcome(pod, datetime.now(UTC)), space.name, subresource="status"
    )


def test_a_chain_that_ends_in_a_failed_job(operator, cli, space, control_plane):
    space.latch("first", waitFor=[{"kind": "Job", "selector": {"matchLabels": {"app": "seed"}}, "count": 1}])
    space.latch(
        "second", waitFor=[{"kind": "CountDownLatch", "name": "first"}, {"kind": "Job", "name": "sed"}]
    )
    space.job("seed", backoffLimit=0)
    space.workload("Deployment", "web", "second")
    end_pod(space, "seed", pods.failed)
    space.expect_condition("first", "Stalled", status="True")
    space.expect("second", heldPods=1)
    pod = space.pods("web")[0]["metadata"]["name"]
    for subject in (["Deploy/web"], ["deployments.apps", "web"], [f"po/{pod}"], ["second"], []):
        text = cli("why", *subject).stdout
        assert "Job/seed  failed (BackoffLimitExceeded" in text
        assert "Job/sed  not found. Did you mean seed?" in text
        assert "operator" not in text
    control_plane.kubectl(*suggested(text, "delete")[0][1:])
    assert space.get("Job", "seed") is None
    assert "Did you mean web?" in cli("why", "deploy/webb", code=1).stderr


def test_pods_that_lag_for_one_reason_share_a_line(cli, space):
    space.workload("Deployment", "web", replicas=2)
    eventually(lambda: sum("nodeName" in pod["spec"] for pod in space.pods("web")) == 2)
    assert cli("why", "deploy/web").stdout.count("not Ready (Pending), like 1 other pod\n") == 1


def test_a_deadlock(operator, cli, space):
    space.latch("a", waitFor=[{"kind": "Job", "name": "migrate"}])
    space.latch("b", waitFor=[{"kind": "CountDownLatch", "name": "a"}])
    space.job("migrate", "b")
    space.expect("b", heldPods=1)
    for name in "ab":
        space.expect_condition(name, "Stalled", reason="Deadlock")
    text = cli("why", "job/migrate").stdout
    assert "Deadlock: b waits for the latch a" in text
    assert "latch b  This closes a cycle." in text
    assert cli("graph").stdout.count("cycle") == 3
    cli(*suggested(text, "release")[0][1:])
    space.expect_free(space.pods("migrate")[0]["metadata"]["name"])


def test_a_cycle_that_a_signal_can_open_is_no_deadlock(operator, cli, space):
    space.latch("a", initialCount=1, waitFor=[{"kind": "Pod", "name": "p"}, {"signal": "go"}])
    space.pod("p", "a")
    space.expect("a", heldPods=1)
    text = cli("why", "pod/p").stdout
    assert "Deadlock" not in text
    assert "release" not in text
    cli(*suggested(text, "arrive")[0][1:])
    space.expect_free("p")


def test_a_typo_and_a_wrong_round_in_gates(operator, cli, space):
    space.latch("backend", initialCount=0)
    space.latch("db", initialCount=0, round="v2")
    space.workload("Deployment", "web", "bakend", "db")
    space.expect("db", heldPods=1)
    text = cli("why", "deploy/web").stdout
    assert "Did you mean backend?" in text
    assert "write countdownlatch.io/db_v2" in text
    for command in suggested(text, "--until backend") + suggested(text, "--until db_v2"):
        cli(*command[1:], "--yes")
    eventually(lambda: any("nodeName" in pod["spec"] for pod in space.pods("web")))


def test_a_job_of_another_round(operator, cli, space, control_plane):
    space.job("migrate")
    end_pod(space, "migrate", pods.succeeded)
    space.latch("db", round="v2", waitFor=[{"kind": "Job", "name": "migrate"}])
    space.expect("db", phase="Waiting")
    control_plane.kubectl(*suggested(cli("why", "latch/db").stdout, "annotate")[0][1:])
    space.expect("db", phase="Released")
    assert json.loads(cli("why", "db", "-o", "json").stdout)["causes"][0]["state"] == "done"


def test_a_namespace_that_is_not_allowed(operator, cli, space, api, control_plane):
    api.create(
        {"kind": "CountDownLatch", "metadata": {"name": space.name}, "spec": {"initialCount": 0}}, "default"
    )
    try:
        space.pod("p", f"default.countdownlatch.io/{space.name}")
        control_plane.kubectl(*suggested(cli("why", "pod/p").stdout, "allowedNamespaces")[0][1:])
        space.expect_free("p")
    finally:
        api.delete("CountDownLatch", space.name, "default")


def test_pods_that_no_latch_holds(cli, space):
    space.pod("p", "example.com/quota")
    text = cli("why", "pod/p").stdout
    assert "No latch holds it" in text
    assert "a gate that is not a latch's: example.com/quota" in text
    assert "No pod in this namespace is held" in cli("why").stdout


def test_a_custom_workload_is_known_by_its_pods(cli, space):
    owner = {"apiVersion": "example.com/v1", "kind": "Fleet", "name": "ships", "uid": "1", "controller": True}
    spec = {
        "schedulingGates": [{"name": "countdownlatch.io/go"}],
        "containers": [{"name": "a", "image": "a"}],
    }
    space.create("Pod", "p", spec, ownerReferences=[owner])
    assert "Fleet/ships  1 pod held" in cli("why", "fleet/ships").stdout


def test_the_signs_of_a_missing_operator(new_operator, cli, space, monkeypatch):
    monkeypatch.setattr("countdownlatch.cli.why.PATIENCE", 0)
    monkeypatch.setattr("countdownlatch.cli.doctor.PATIENCE", 0)
    operator = new_operator().start()
    space.latch("open", initialCount=0)
    space.latch("counting", initialCount=2)
    space.latch("job", waitFor=[{"kind": "Job", "name": "seed"}])
    for name, phase in {"open": "Released", "counting": "Waiting", "job": "Waiting"}.items():
        space.expect(name, phase=phase)
    operator.kill()
    assert "operator" not in cli("why", "counting").stdout, "nothing shows it yet"
    space.latch("new", initialCount=1)
    space.arrive("counting", "a")
    space.pod("p", "open")
    space.job("seed")
    end_pod(space, "seed", pods.succeeded)
    eventually(lambda: space.get("Job", "seed")["status"].get("completionTime"))
    for subject, sign in {
        "new": "the status of new is behind",
        "counting": "the arrival of a at counting is not counted",
        "job": "Job/seed is ready",
        "pod/p": "a gate stays on p",
    }.items():
        text = cli("why", subject).stdout
        assert f"No operator seems to be at work here: {sign}" in text
    assert "✘ operator" in cli("doctor", code=1).stdout
    cli(*suggested(text, "ungate")[0][1:], "--yes")
    assert space.gates("p") == []
