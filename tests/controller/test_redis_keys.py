"""What the operator keeps on Redis, and what it leaves alone."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from countdownlatch import LatchGone
from countdownlatch.quorum.scripts import PUT
from tests.controller.looking import key_of, node_counts
from tests.support import eventually

pytestmark = pytest.mark.usefixtures("operator")


def test_each_node_shows_its_count_or_its_trouble(space, redis_servers):
    space.latch("db", initialCount=3)
    space.expect("db", nodes=[{"address": f"127.0.0.1:{each.port}", "count": 3} for each in redis_servers])
    redis_servers[1].kill()
    space.arrive("db", "a")
    eventually(lambda: node_counts(space, "db") == [2, None, 2])
    eventually(lambda: space.status("db")["nodes"][1]["error"] == "connection refused")
    redis_servers[1].start()
    eventually(lambda: node_counts(space, "db") == [2, 2, 2])


def test_a_waiter_hears_of_the_deletion(space, quorum, nodes):
    space.latch("db", initialCount=1)
    space.expect("db", phase="Waiting")
    latch = quorum.latch(f"{space.name}/db")
    with ThreadPoolExecutor() as threads:
        waiting = threads.submit(latch.wait, 20)
        eventually(lambda: all(node.pubsub_channels(key_of(space, "db")) for node in nodes))
        assert latch.get_count() == 1
        space.delete("CountDownLatch", "db")
        with pytest.raises(LatchGone):
            waiting.result()


def test_another_clusters_keys_stall_the_latch_and_stay_untouched(space, nodes):
    key = key_of(space, "db")
    for node in nodes:
        node.eval(PUT.source, 1, key, "theirs.1.0", 1, 0, "another-cluster", "*", "swap", " ", "", 0, 0, "a")
    theirs = nodes[0].hgetall(key)
    space.latch("db", initialCount=1)
    space.pod("web", "db")
    space.arrive("db", "a")
    stalled = space.expect_condition("db", "Stalled", status="True", reason="KeyClash")
    assert "COUNTDOWNLATCH_PREFIX" in stalled["message"]
    space.expect_event("web", "LatchStalled")
    space.expect_held("web")

    space.annotate("db", {"countdownlatch.io/force-release": "true"})
    space.expect_free("web")
    space.delete("CountDownLatch", "db")
    space.expect_held()
    assert [(node.hgetall(key), node.ttl(key)) for node in nodes] == [(theirs, -1)] * 3


def test_a_key_that_is_not_a_latch_is_named_kept_and_delays_no_other(space, nodes):
    for node in nodes:
        node.hset(key_of(space, "db"), "precious", "data")
    space.latch("db", initialCount=1)
    space.pod("web", "db")
    assert "not a latch" in space.expect("db", phase="Pending")["message"]
    space.expect_held("web")
    assert [node.hgetall(key_of(space, "db")) for node in nodes] == [{"precious": "data"}] * 3


def test_a_full_node_does_not_keep_every_latch_under_review(space, nodes, new_operator):
    def calls(command):
        return nodes[0].info("commandstats").get(f"cmdstat_{command}", {}).get("calls", 0)

    # The shared operator is still reviewing earlier tests' latches, after the nodes' restart.
    new_operator(namespaces=space.name).start()
    nodes[2].config_set("maxmemory", 1)
    space.latch("db", initialCount=1, useKeyspaceNotifications=False)
    eventually(lambda: node_counts(space, "db") == [1, 1, None])
    assert "OOM" in space.status("db")["nodes"][2]["error"]

    # Each review ends in a sweep, and heartbeats are the clock. The operator's start may still cause two.
    sweeps, heartbeats = calls("scan"), calls("pexpire")
    eventually(lambda: calls("pexpire") >= heartbeats + 20)
    assert calls("scan") - sweeps <= 2
