"""What survives the operator's and the API server's restarts."""

from datetime import UTC, datetime, timedelta

from tests.controller.looking import await_patrol, http_get, is_live, key_of, metric
from tests.support import eventually
from tests.support.proxy import Proxy
from tests.support.space import LATCH, condition


def test_timeouts_run_from_the_start_of_the_round_across_a_restart(new_operator, space, quorum):
    operator = new_operator().start()
    started = {}
    for name, action in (("holds", "Hold"), ("lets-go", "Release")):
        space.latch(name, initialCount=1, onTimeout=action)
        space.pod(name, name)
        started[name] = space.expect(name, phase="Waiting")["startedAt"]
    operator.kill()
    for name in started:
        space.edit(name, latchTimeoutMs=500)
    deadline = datetime.fromisoformat(started["lets-go"]) + timedelta(milliseconds=500)
    eventually(lambda: datetime.now(UTC) > deadline)
    operator.start()

    status = space.expect("lets-go", phase="Released", startedAt=started["lets-go"])
    assert condition(status, "Released")["reason"] == "TimedOut"
    space.expect_free("lets-go")
    assert quorum.latch(f"{space.name}/lets-go").wait(timeout=20) is True

    status = space.expect("holds", phase="TimedOut", startedAt=started["holds"])
    assert condition(status, "Stalled")["status"] == "False"
    space.expect_event("holds", "TimedOut")
    space.expect_event("holds", "LatchTimedOut")
    space.expect_held("holds")
    space.arrive("holds", "late")
    space.expect_free("holds")

    space.latch("running", initialCount=1, onTimeout="Release", latchTimeoutMs=300)
    space.expect("running", phase="Released")


def test_nothing_is_written_after_a_restart_or_at_rest(new_operator, space, nodes):
    def versions():
        latches = space.api.list(LATCH, space.name)
        events = space.api.list("Event", space.name, fields="source=countdownlatch")
        return {each["metadata"]["name"]: each["metadata"]["resourceVersion"] for each in latches + events}

    operator = new_operator(namespaces=space.name).start()
    space.latch("done", initialCount=0)
    space.latch("waits", initialCount=2)
    space.pod("web", "waits")
    space.arrive("waits", "a")
    space.expect("waits", count=1, heldPods=1)
    space.expect_event("done", "Released")
    assert operator.stop() == 0
    before = versions()

    operator.start()
    eventually(lambda: metric(operator, "replica_first") == 1)
    for _ in range(2):
        await_patrol(nodes[0], key_of(space, "done"))
    assert versions() == before
    assert metric(operator, "api_writes_total") == 0


def test_what_changed_while_the_operator_was_down(new_operator, space, quorum, nodes):
    operator = new_operator().start()
    for name in ("old", "counted", "remade"):
        space.latch(name, initialCount=1)
        space.expect(name, phase="Waiting")
    space.arrive("old", "a")
    space.expect("old", phase="Released")
    operator.kill()

    for name in ("counted", "remade"):
        quorum.latch(f"{space.name}/{name}").count_down()
    space.delete(LATCH, "remade")
    space.latch("remade", initialCount=1)
    for node in nodes:
        node.delete(key_of(space, "old"))
    for name in ("old", "counted", "remade"):
        space.pod(name, name)

    operator.start()
    space.expect_free("old", "counted")
    space.expect("remade", phase="Waiting", count=1)
    space.expect_held("remade")


def test_a_namespace_goes_while_everything_is_down_and_its_keys_are_swept(
    new_operator, space, quorum, redis_servers, nodes
):
    operator = new_operator().start()
    space.latch("db", initialCount=1)
    key = key_of(space, "db")
    eventually(lambda: all(is_live(node, key) for node in nodes))
    quorum.latch("standalone").try_set_count(1)
    operator.kill()
    for node, server in zip(nodes, redis_servers, strict=True):
        node.save()
        server.kill()
    try:
        space.api.delete("Namespace", space.name)
        eventually(lambda: space.api.get("Namespace", space.name) is None, timeout=60)
        operator.start()
        for server in redis_servers:
            server.start()
        assert all(node.exists(key) for node in nodes)
    finally:
        for server in redis_servers:
            (server.directory / "dump.rdb").unlink()
    eventually(lambda: not any(is_live(node, key) or node.ttl(key) == -1 for node in nodes))
    assert quorum.latch("standalone").get_count() == 1


def test_an_api_server_restart_loses_and_deletes_nothing(new_operator, control_plane, space, quorum, nodes):
    operator = new_operator().start()
    for name in ("db", "idle"):
        space.latch(name, initialCount=1)
        space.pod(name, name)
        space.expect(name, phase="Waiting", heldPods=1)
    control_plane.api_server.kill()
    try:
        quorum.latch(f"{space.name}/db").count_down()
        eventually(lambda: http_get(operator, "/readyz")[0] == 503)
        assert http_get(operator, "/healthz")[0] == 200
        eventually(lambda: metric(operator, "errors_total", operation="reconcile"))
    finally:
        control_plane.api_server.start()

    space.expect_free("db")
    space.expect_held("idle")
    assert all(is_live(node, key_of(space, "idle")) for node in nodes)
    eventually(lambda: http_get(operator, "/readyz")[0] == 200)
    assert control_plane.token not in operator.log_text()


def test_deletions_are_noticed_after_the_watches_lost_their_place(
    new_operator, control_plane, space, nodes, tmp_path
):
    with Proxy(control_plane) as proxy:
        kubeconfig = tmp_path / "kubeconfig"
        kubeconfig.write_text(control_plane.kubeconfig.read_text().replace(control_plane.url, proxy.url))
        operator = new_operator(kubeconfig=kubeconfig).start()
        for name in ("db", "gone"):
            space.latch(name, initialCount=1)
        for name in ("stays", "goes"):
            space.pod(name, "db")
        space.expect("db", heldPods=2)
        space.expect("gone", phase="Waiting")

        proxy.blackhole()
        space.delete("Pod", "goes")
        space.delete(LATCH, "gone")
        control_plane.api_server.kill()  # It forgets the changes that a watch could resume from.
        control_plane.api_server.start()
        proxy.heal()

        space.expect("db", timeout=60, held=[{"kind": "Pod", "name": "stays", "pods": 1}])
        eventually(lambda: not any(is_live(node, key_of(space, "gone")) for node in nodes), timeout=60)
        eventually(lambda: metric(operator, "relists_total") >= 2)
