"""Lost replies, lost nodes and repair."""

import asyncio

import pytest

from countdownlatch import LatchGone, LatchNotFound, NoQuorum
from countdownlatch.quorum.copies import propose
from tests.library.nodes import (
    KEY,
    alone,
    arrive_only_on,
    every_size,
    parties_on,
    restart_empty,
    run,
    waiting,
    with_a_minority,
)
from tests.support import eventually_async

BRIEF = 0.3  # A node timeout for tests that must sit one out.


@every_size
@pytest.mark.parametrize("party", ["worker", None])
async def test_a_retry_after_a_lost_reply_counts_once(connect, proxies, party):
    latch = connect(proxies).latch("job")
    await latch.try_set_count(2)
    for proxy in proxies:
        proxy.drop_next_reply(b"worker" if party else b"anonymous")
    await latch.count_down(party)
    assert [proxy.dropped_replies for proxy in proxies] == [1] * len(proxies)
    assert await latch.get_count() == 1


async def test_a_creator_whose_reply_is_lost_still_wins(connect, proxies):
    for proxy in proxies:
        proxy.drop_next_reply(b"\r\ncommit\r\n")
    assert await connect(proxies).latch("job").try_set_count(2) is True
    assert all(proxy.dropped_replies for proxy in proxies)


@pytest.mark.parametrize("first_count", [1, 2], ids=["released", "unreleased"])
async def test_an_unsure_arrival_is_neither_moved_to_a_new_latch_nor_acknowledged(
    latch, connect, proxies, first_count
):
    worker = connect(proxies).latch("job")
    await latch.try_set_count(first_count)
    await worker.count_down()
    await latch.delete()
    await latch.try_set_count(1)
    for proxy in proxies:
        proxy.drop_next_reply(b"worker")
    with pytest.raises(LatchGone):
        await worker.count_down("worker")
    assert await latch.get_count() == 1


@with_a_minority
@pytest.mark.parametrize("fault", ["kill", "freeze", "empty"])
async def test_a_minority_can_be_lost(connect, servers, fault):
    latch = connect().latch("job")
    await latch.try_set_count(3)
    await latch.count_down("a")
    waiter = await waiting(connect().latch("job"), servers[-1])
    for server in servers[: len(servers) // 2]:
        restart_empty(server) if fault == "empty" else getattr(server, fault)()
    await latch.count_down("a")
    await latch.count_down("b")
    assert await latch.get_count() == 1
    assert not waiter.done()
    await latch.count_down("c")
    assert await waiter is True


async def test_a_latch_is_created_and_deleted_beside_a_frozen_node(connect, servers):
    servers[0].freeze()
    latch = connect(timeout=BRIEF).latch("job")
    assert await latch.try_set_count(1) is True
    assert await latch.delete() is True


@every_size
async def test_a_lost_majority_is_an_error_until_it_returns(connect, servers, proxies):
    latch = connect(proxies, timeout=BRIEF).latch("job")
    await latch.try_set_count(1)
    for proxy in proxies[len(proxies) // 2 :]:
        proxy.blackhole()
    calls = (latch.get_count(), latch.count_down("a", timeout=0), latch.delete(), latch.wait(0))
    *errors, released = await asyncio.gather(*calls, return_exceptions=True)
    assert released is False
    for error in errors:
        assert isinstance(error, NoQuorum)
        assert f"{proxies[-1].port}: no answer in time" in str(error)
    for proxy in proxies:
        proxy.heal()
    await latch.count_down("a")
    assert await latch.wait(10) is True


async def test_an_arrival_outlives_every_node_that_stored_it(latch, servers):
    await latch.try_set_count(2)
    await latch.count_down("a")
    expiry = run(servers[0], "PEXPIRETIME", KEY)

    async def repaired(server):
        return await latch.get_count() == 1 and parties_on(server) == {"a"}

    for server in servers:
        restart_empty(server)
        await eventually_async(lambda server=server: repaired(server))
        assert run(server, "PEXPIRETIME", KEY) == expiry


async def test_equal_counts_over_different_sets_are_repaired(latch, servers):
    await latch.try_set_count(4)
    for server, parties in zip(servers, ["xy", "yz", "xz"], strict=True):
        await arrive_only_on(server, *parties)
    assert await latch.get_count() == 1
    assert [parties_on(server) for server in servers] == [set("xyz")] * 3


async def test_a_repair_reads_what_differs(latch, servers):
    await latch.try_set_count(10_000)
    for start in range(0, 3000, 500):
        for server in servers:
            await arrive_only_on(server, *(f"{n:0100}" for n in range(start, start + 500)))
    await arrive_only_on(servers[0], "odd one")
    run(servers[0], "CONFIG", "RESETSTAT")
    assert await latch.get_count() == 6999
    assert run(servers[0], "INFO", "stats")["total_net_output_bytes"] < 30_000  # The names take 300,000.

    restart_empty(servers[1])

    async def refilled():
        return await latch.get_count() == 6999 and parties_on(servers[1]) == parties_on(servers[0])

    await eventually_async(refilled)


@pytest.mark.parametrize("recreate", [False, True], ids=["deleted", "recreated"])
async def test_a_node_that_was_away_brings_no_old_latch_back(connect, servers, recreate):
    everywhere = connect(timeout=BRIEF).latch("job")
    await everywhere.try_set_count(1)
    await everywhere.count_down("old")
    await eventually_async(lambda: parties_on(servers[2]))
    # A user that does not exist keeps this client off the third node.
    without_third = connect([*servers[:2], servers[2].url.replace("//", "//nobody:x@")]).latch("job")
    assert await without_third.delete() is True
    if recreate:
        assert await without_third.try_set_count(1) is True
    servers[0].kill()

    assert await everywhere.wait(0) is False
    if recreate:
        with pytest.raises(NoQuorum):  # Only one node that answers has seen the new latch.
            await everywhere.get_count()
        servers[0].start()
        await connect().latch("job").count_down("new")
        assert await everywhere.wait(10) is True
    else:
        with pytest.raises(LatchNotFound):
            await everywhere.get_count()
    assert "old" not in parties_on(servers[2])


async def test_a_lone_copy_is_not_spread_while_a_node_is_silent(connect, servers):
    latch = connect(timeout=BRIEF).latch("job")
    await latch.try_set_count(0)
    run(servers[1], "FLUSHALL")
    servers[2].kill()
    with pytest.raises(NoQuorum, match="hold the latch"):
        await latch.get_count()
    assert run(servers[1], "DBSIZE") == 0


async def test_the_proposal_of_a_dead_creator_lapses(latch, servers):
    for server in servers:
        async with alone(server) as ask:
            now = (await ask(propose(KEY, "000000000000001-dead"))).read_at
        run(server, "HSET", KEY, "lapses", now + 100)
    assert await latch.try_set_count(1) is True


async def test_flushed_scripts_are_loaded_again(latch, servers):
    await latch.try_set_count(3)
    await latch.count_down()
    for server in servers:
        run(server, "SCRIPT", "FLUSH")
    await latch.count_down()
    assert await latch.get_count() == 1


async def test_a_full_server_acknowledges_nothing(latch, servers):
    await latch.try_set_count(1)
    for server in servers:
        run(server, "CONFIG", "SET", "maxmemory", 1)
    with pytest.raises(NoQuorum, match="OOM"):
        await latch.count_down(timeout=0)
    assert await latch.get_count() == 1
