"""The five promises, each against a real API server, Redis nodes and operator."""

import pytest

from countdownlatch import LatchError, Quorum
from tests.controller.looking import is_live, key_of, node_counts
from tests.support import eventually
from tests.support.proxy import Proxy
from tests.support.space import condition

pytestmark = pytest.mark.usefixtures("operator")


def test_never_early_for_pods_or_waiters(space, quorum):
    space.latch("db", initialCount=3)
    space.pod("web", "db")
    latch = quorum.latch(f"{space.name}/db")
    space.arrive("db", "a")
    latch.count_down("b")
    space.expect("db", phase="Waiting", count=1, heldPods=1)
    space.expect_held("web")
    assert latch.wait(timeout=0.1) is False

    latch.count_down()
    assert latch.wait(timeout=20) is True
    space.expect_free("web")
    status = space.expect("db", phase="Released", count=0, heldPods=0)
    assert condition(status, "Released")["reason"] == "CountReached"
    assert space.expect_event("db", "Released")["type"] == "Normal"


def test_never_early_when_only_a_minority_is_at_zero(space, redis_servers):
    space.latch("db", initialCount=1)
    space.pod("web", "db")
    space.expect("db", phase="Waiting")
    for server in redis_servers[1:]:
        server.kill()
    space.arrive("db", "a")
    eventually(lambda: node_counts(space, "db") == [0, None, None])
    space.expect_held("web")
    assert space.status("db")["count"] == 1

    redis_servers[1].start()
    space.expect_free("web")


def test_never_early_on_the_release_of_a_deleted_namesake(space, quorum):
    space.latch("db", initialCount=1)
    space.arrive("db", "a")
    first = space.expect("db", phase="Released")
    space.delete("CountDownLatch", "db")
    space.pod("web", "db")
    space.latch("db", initialCount=1)
    second = space.expect("db", phase="Waiting", count=1, arrived=None, heldPods=1)
    assert second["incarnation"] != first["incarnation"]
    assert quorum.latch(f"{space.name}/db").get_count() == 1
    space.expect_held("web")

    space.arrive("db", "a")
    space.expect_free("web")


def test_counted_once_by_whichever_way_a_party_comes(space, quorum):
    space.latch("db", initialCount=3)
    latch = quorum.latch(f"{space.name}/db")
    space.arrive("db", "a")
    space.expect("db", count=2)
    latch.count_down("a")
    space.arrive("db", "a", value=None)
    space.arrive("db", "a", value="True")
    latch.count_down("b")
    space.expect("db", phase="Waiting", count=1, arrived=["a", "b"])


def test_counted_once_when_a_reply_is_lost_and_the_client_retries(space, redis_servers):
    space.latch("db", initialCount=4)
    space.expect("db", phase="Waiting")
    with Proxy(redis_servers[0]) as a, Proxy(redis_servers[1]) as b:
        with Quorum([a.url, b.url, redis_servers[2].url]) as quorum:
            latch = quorum.latch(f"{space.name}/db")
            latch.count_down("first")
            for proxy in (a, b):
                proxy.drop_next_reply(b"anonymous-")
            latch.count_down()
            latch.count_down("last")
        assert (a.dropped_replies, b.dropped_replies) == (1, 1)
    eventually(lambda: "last" in space.status("db").get("arrived", ()))
    assert len(space.expect("db", count=1)["arrived"]) == 3


def test_nothing_acknowledged_is_lost_as_each_node_dies_in_turn(space, quorum, redis_servers):
    # More arrivals than the status lists, so the nodes must heal one another.
    space.latch("db", initialCount=301)
    space.pod("web", "db")
    latch = quorum.latch(f"{space.name}/db")
    for turn, server in enumerate(redis_servers, 1):
        server.kill()
        for number in range(100):
            latch.count_down(f"worker-{turn}-{number}")
        server.start()
        eventually(lambda left=301 - 100 * turn: node_counts(space, "db") == [left] * 3)
    assert len(space.expect("db", count=1)["arrived"]) == 256
    latch.count_down("last")
    space.expect_free("web")


def test_named_arrivals_come_back_after_every_node_is_emptied(space, quorum, nodes):
    space.latch("db", initialCount=2)
    latch = quorum.latch(f"{space.name}/db")
    latch.count_down("a")
    space.expect("db", count=1, arrived=["a"])
    for node in nodes:
        node.flushall()
    eventually(lambda: all(node.hget(key_of(space, "db"), "size") == "1" for node in nodes))
    latch.count_down("b")
    space.expect("db", phase="Released", arrived=["a", "b"])


def test_released_stays_released_with_redis_down_and_then_empty(space, quorum, redis_servers, nodes):
    space.latch("db", initialCount=1)
    space.arrive("db", "a")
    space.expect("db", phase="Released")
    space.arrive("db", "a", value=None)
    for server in redis_servers:
        server.kill()
    space.pod("late", "db")
    space.expect_free("late")

    for server in redis_servers:
        server.start()
    assert quorum.latch(f"{space.name}/db").wait(timeout=20) is True
    eventually(lambda: all(is_live(node, key_of(space, "db")) for node in nodes))
    assert condition(space.expect("db", phase="Released"), "Ready")["status"] == "True"


def test_never_stuck_in_silence_without_a_quorum(space, redis_servers):
    for server in redis_servers[:2]:
        server.kill()
    space.latch("db", initialCount=1)
    space.pod("web", "db")
    status = space.expect("db", phase="Pending", count=1, heldPods=1)
    assert status["message"].startswith("No quorum")
    assert all(f":{server.port}" in status["message"] for server in redis_servers[:2])
    assert [condition(status, type_)["status"] for type_ in ("Ready", "Stalled")] == ["False", "False"]
    space.expect_event("db", "NoQuorum")

    redis_servers[0].start()
    space.expect("db", phase="Waiting", message="Waiting for 1 arrival.")
    space.arrive("db", "a")
    space.expect_free("web")


def test_a_frozen_node_holds_nothing_up(space, redis_servers):
    space.latch("db", initialCount=1)
    space.pod("web", "db")
    space.expect("db", phase="Waiting")
    redis_servers[0].freeze()
    space.arrive("db", "a")
    space.expect_free("web")


def test_deleting_a_latch_releases_nothing_and_removes_its_keys(space, quorum, nodes):
    space.latch("db", initialCount=1)
    space.pod("web", "db")
    space.expect("db", phase="Waiting", heldPods=1)
    space.delete("CountDownLatch", "db")
    key = key_of(space, "db")
    eventually(lambda: not any(is_live(node, key) or node.ttl(key) == -1 for node in nodes))
    space.expect_event("web", "LatchNotFound")
    space.expect_held("web")
    with pytest.raises(LatchError, match="does not exist"):
        quorum.latch(f"{space.name}/db").get_count()
