"""Calls that reach a node long after the others have moved on."""

import pytest

from countdownlatch import LatchGone
from countdownlatch.quorum import scripts
from countdownlatch.quorum.copies import Incarnation, bury, id_prefix, propose, put
from tests.library.nodes import KEY, alone, run, waiting


async def on(server, packed):
    async with alone(server) as ask:
        return await ask(packed)


@pytest.mark.parametrize("reserved_in_time", [True, False])
async def test_a_stalled_creator_cannot_replace_a_latch_that_is_in_use(latch, servers, reserved_in_time):
    first, second = Incarnation(f"{id_prefix(1)}-a", 3), Incarnation(f"{id_prefix(2)}-b", 7)
    await on(servers[0], propose(KEY, first.id))
    await on(servers[0], put(KEY, first, "commit"))
    await on(servers[1], propose(KEY, second.id))
    if reserved_in_time:
        await on(servers[2], propose(KEY, second.id))
    for server in servers[1:]:
        if run(server, "EXISTS", KEY):
            run(server, "HSET", KEY, "lapses", 1)

    # A node that may not unlink cannot be seeded, so it misses the first latch.
    run(servers[2], "ACL", "SETUSER", "default", "-unlink")
    await latch.count_down("a")
    run(servers[2], "ACL", "SETUSER", "default", "+unlink")
    await on(servers[2], propose(KEY, second.id))
    await on(servers[2], put(KEY, second, "commit"))

    assert await latch.get_count() == 2


async def test_arrivals_after_a_deletion_release_nobody_through_a_node_that_missed_it(latch, servers):
    await latch.try_set_count(1)
    waiter = await waiting(latch, servers[0])
    # The waiter must not see the deletion before the late arrival.
    for server in servers[:2]:
        run(server, "ACL", "SETUSER", "default", "resetchannels")
    copy = await on(servers[2], scripts.READ(KEY))
    for server in servers[:2]:
        await on(server, bury(KEY, copy.incarnation, copy, released=False))
    await on(servers[2], put(KEY, copy.incarnation, parties=["too-late"]))

    with pytest.raises(LatchGone):
        await waiter
