"""A tenant with the chart's rights in `elsewhere`, beside someone else's latch in `space`."""

import json

import pytest
import redis

from countdownlatch import NoQuorum, Quorum
from countdownlatch.quorum import scripts
from tests.chart.release import only, render
from tests.controller.looking import key_of
from tests.library.nodes import run
from tests.support import eventually
from tests.support.space import LATCH, pod_template

pytestmark = pytest.mark.usefixtures("operator")


@pytest.fixture
def chart(elsewhere):
    return render(redis={"users": [{"namespace": elsewhere.name, "existingSecret": "tenant"}]})


@pytest.fixture
def victim(space):
    """Returns a check that its latch is as it was."""
    space.latch("db", initialCount=1)
    space.pod("web", "db")
    space.expect("db", phase="Waiting", heldPods=1)

    def check():
        space.expect_held("web")
        space.expect("db", phase="Waiting", count=1, arrived=None, heldPods=1)

    return check


def test_a_service_account_cannot_read_or_release_it(control_plane, api, chart, space, elsewhere, victim):
    (edit,) = (each for each in chart if each["metadata"]["name"].endswith(".edit"))
    role = {"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": "tenant"}
    account = {"kind": "ServiceAccount", "name": "default", "namespace": elsewhere.name}
    metadata = {"name": "tenant", "namespace": elsewhere.name}
    api.create({"kind": "Role", "metadata": metadata, "rules": edit["rules"]})
    api.create({"kind": "RoleBinding", "metadata": metadata, "roleRef": role, "subjects": [account]})
    kubeconfig = control_plane.kubeconfig_for(elsewhere.name, "default")

    def as_tenant(*args):
        return control_plane.kubectl(f"--kubeconfig={kubeconfig}", *args, check=False)

    arrive, force = "arrived.countdownlatch.io/a=true", "countdownlatch.io/force-release=true"
    elsewhere.latch("db", initialCount=1)
    eventually(lambda: as_tenant("annotate", "latch", "db", arrive, force).returncode == 0)
    elsewhere.expect("db", phase="Released")

    forced = json.dumps({"metadata": {"annotations": dict([force.split("=")])}})
    theirs = f"/apis/countdownlatch.io/v1alpha1/namespaces/{space.name}/countdownlatches/db"
    for args in (
        ("get", "latch", "db", "-n", space.name),
        ("get", "latches", "--all-namespaces"),
        ("get", "events", "-n", space.name),
        ("get", "--raw", f"{theirs}/status"),
        ("patch", "latch", "db", "-n", space.name, "--type=merge", "-p", forced),
        ("delete", "--raw", theirs),
        ("patch", "latch", "db", "--subresource=status", "--type=merge", "-p", "{}"),
    ):
        assert "Forbidden" in as_tenant(*args).stderr, args
    victim()


def test_a_redis_user_cannot_read_or_release_it(chart, space, elsewhere, victim, redis_servers):
    (container,) = only(chart, "StatefulSet")["spec"]["template"]["spec"]["containers"]
    user, *rules = container["args"][container["args"].index("--user") + 1 :]
    for server in redis_servers:
        run(server, "ACL", "SETUSER", user, *rules, ">tenant")
    urls = [server.url.replace("//", f"//{user}:tenant@") for server in redis_servers]
    own, theirs = key_of(elsewhere, "db"), key_of(space, "db")

    elsewhere.latch("db", initialCount=1)
    with Quorum(urls) as quorum:
        quorum.latch(f"{elsewhere.name}/db").count_down()
        with pytest.raises(NoQuorum, match="NOPERM"):
            quorum.latch(f"{space.name}/db").count_down(timeout=0)
    elsewhere.expect("db", phase="Released")

    for url in urls:
        with redis.Redis.from_url(url, protocol=2) as client:
            any_command = client.script_load("return redis.call(unpack(ARGV))")
            for command in (
                ("HMGET", theirs, "size"),
                ("HSET", theirs, "size", 1),
                ("UNLINK", theirs),
                ("SUBSCRIBE", theirs),
                ("PSUBSCRIBE", "latch:*"),
                ("KEYS", "*"),
                ("FLUSHALL",),
                ("SCRIPT", "FLUSH"),
                ("EVALSHA", client.script_load(scripts.READ.source), 1, theirs),
                ("EVALSHA", any_command, 1, own, "HSET", theirs, "size", 1),
            ):
                with pytest.raises(redis.ResponseError, match=r"(?i)no permissions|ACL failure"):
                    client.execute_command(*command)
            client.publish(f"{own}{theirs}", "released")
    victim()


def test_its_backlog_does_not_come_before_anothers_release(space, elsewhere, operator):
    # A gate that is not ours keeps the scheduler away, so a pod's version tells when its last gate came off.
    unscheduled = "example.com/stay"
    latches = [f"flood-{number}" for number in range(10)]
    for name in latches:
        elsewhere.latch(name, initialCount=1)
    for number in range(60):
        elsewhere.pod(f"flood-{number}", unscheduled, *latches)
    # The chain makes this pod's turn come after the whole backlog has been queued.
    space.latch("db", initialCount=1)
    space.latch("app", waitFor=[{"kind": LATCH, "name": "db"}])
    space.pod("web", unscheduled, "app")
    for name in latches:
        elsewhere.expect(name, heldPods=60)
    eventually(lambda: space.expect("app", heldPods=1)["missing"][0]["reason"] == "NotReleased")

    operator.freeze()
    try:
        for name in latches:
            elsewhere.arrive(name, "a")
        space.arrive("db", "a")
    finally:
        operator.thaw()

    def versions_once_free(where):
        pods = where.api.list("Pod", where.name)
        assert all(len(pod["spec"]["schedulingGates"]) == 1 for pod in pods)
        return [int(pod["metadata"]["resourceVersion"]) for pod in pods]

    (other,) = eventually(lambda: versions_once_free(space), 60)
    backlog = sorted(eventually(lambda: versions_once_free(elsewhere), 60))
    # In a single queue it would still overtake the 16 patches that are in flight.
    assert other < backlog[-32]


def test_a_pod_of_several_megabytes_is_held_and_let_go(space):
    # etcd stores each of these in one byte, and a watch sends it as six.
    template = pod_template("large", "db")
    template["spec"]["containers"][0]["env"] = [{"name": "PAGE", "value": "<" * 1_000_000}]
    space.latch("db", initialCount=1)
    space.create("Pod", "large", template["spec"])
    space.expect("db", heldPods=1)
    space.arrive("db", "a")
    space.expect_free("large")
