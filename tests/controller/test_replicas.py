"""Two replicas: one acts first, and safety does not depend on it."""

from collections import Counter
from contextlib import ExitStack

import pytest

from tests.controller.looking import await_patrol, is_live, key_of, metric, node_counts
from tests.support import eventually
from tests.support.proxy import Proxy
from tests.support.space import LATCH, condition


@pytest.fixture
def replicas(new_operator, space, redis_servers):
    """The first and the second, which knows one node by another address."""
    with Proxy(redis_servers[2]) as proxy:
        first = new_operator(namespaces=space.name).start()
        urls = [redis_servers[0].url, redis_servers[1].url, proxy.url]
        second = new_operator(namespaces=space.name, redis=urls).start()
        eventually(lambda: [metric(each, "replica_first") for each in (first, second)] == [1, 0])
        yield first, second


def await_a_whole_pass_by_both(node, key):
    """A replica has finished one pass over a latch when it begins the next."""
    passes = Counter()
    with node.monitor() as monitor:
        while len(passes) < 2 or min(passes.values()) < 2:
            seen = monitor.next_command()
            if seen["client_type"] == "tcp" and key in seen["command"] and " merge " in seen["command"]:
                passes[seen["client_port"]] += 1


def test_the_second_writes_nothing_until_the_first_is_killed(replicas, space, nodes):
    first, second = replicas
    pods = [f"web-{number}" for number in range(10)]
    space.latch("db", initialCount=1)
    space.latch("next", initialCount=1)
    for name in pods:
        space.pod(name, "db")
    space.pod("later", "next")
    space.arrive("db", "a")
    space.expect_free(*pods)
    await_a_whole_pass_by_both(nodes[0], key_of(space, "next"))
    assert node_counts(space, "next") == [1, 1, 1]
    # Their views of the nodes differ, which is no cause to write either.
    assert metric(second, "api_writes_total") == 0
    assert metric(first, "release_latency_seconds_count") == len(pods)

    first.kill()
    space.arrive("next", "a")
    space.expect_free("later")
    space.pod("lost", "nowhere")
    space.expect_event("lost", "LatchNotFound")


def test_a_frozen_first_is_covered_for_and_undoes_nothing_when_it_resumes(replicas, space, quorum, nodes):
    first, second = replicas
    for name in ("db", "remade"):
        space.latch(name, initialCount=1)
    space.pod("web", "db")
    space.arrive("remade", "a")
    space.expect("remade", phase="Released")
    space.expect("db", phase="Waiting", heldPods=1)

    first.freeze()
    space.arrive("db", "a")
    space.delete(LATCH, "remade")
    space.pod("new", "remade")
    space.latch("remade", initialCount=2)
    space.expect_free("web")
    space.expect("remade", phase="Waiting")
    quorum.latch(f"{space.name}/remade").count_down("b")
    remade = space.expect("remade", count=1, heldPods=1)
    released = space.expect("db", phase="Released")

    second.kill()
    first.thaw()
    space.expect_held("new")
    assert space.status("db") == released
    space.expect("remade", count=1, arrived=["b"], incarnation=remade["incarnation"])
    assert all(is_live(node, key_of(space, "remade")) for node in nodes)
    assert quorum.latch(f"{space.name}/remade").get_count() == 1


@pytest.mark.parametrize("out_of_reach", [2, 3])
def test_a_replica_without_a_quorum_stands_back_while_its_peer_works(
    new_operator, space, redis_servers, nodes, out_of_reach
):
    with ExitStack() as stack:
        proxies = [stack.enter_context(Proxy(server)) for server in redis_servers]
        cut_off = new_operator(namespaces=space.name, redis=[proxy.url for proxy in proxies]).start()
        healthy = new_operator(namespaces=space.name).start()
        space.latch("db", initialCount=3)
        space.expect("db", phase="Waiting")
        for proxy in proxies[-out_of_reach:]:
            proxy.blackhole()
            proxy.cut()
        eventually(lambda: [metric(each, "replica_first") for each in (cut_off, healthy)] == [0, 1])
        writes = metric(cut_off, "api_writes_total")

        space.arrive("db", "a")
        space.expect("db", count=2)
        for _ in range(2):
            await_patrol(nodes[2], key_of(space, "db"))
        assert metric(cut_off, "api_writes_total") == writes
        assert condition(space.status("db"), "Ready")["status"] == "True"

        healthy.kill()
        space.arrive("db", "b")
        space.expect_condition("db", "Ready", reason="NoQuorum")
        for proxy in proxies:
            proxy.heal()
        space.expect("db", count=1)
