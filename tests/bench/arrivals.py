"""One latch with very many arrivals, against a smaller one: the operator following it, and repair."""

import asyncio
import time
from functools import partial
from statistics import median

from countdownlatch import aio
from countdownlatch.cluster.api import LATCHES
from countdownlatch.quorum import scripts
from tests.bench.count_down import three_nodes
from tests.bench.frame import Row, meters, row, rows, scaled
from tests.bench.frame.rig import rig
from tests.library.nodes import KEY, alone, arrive_only_on

CALLERS = 64
LARGE = 100_000
MISSED, REPAIRS = 10, 9


async def count_down_by_name(latch, arrivals):
    async def caller():
        for number in numbers:
            await latch.count_down(f"worker-{number}")

    numbers = iter(range(arrivals))
    await asyncio.gather(*(caller() for _ in range(CALLERS)))


@rows(
    # Linear means the same time for each arrival. The rest is room for noise.
    Row(f"{LARGE:,} arrivals against 10,000: time for each", "µs", at_most=1.2),
    Row(f"{LARGE:,} arrivals against 10,000: status writes", "writes/s", at_most=10, absolute=True),
    given=rig,
    repeats=7,
    warm_up=False,
)
def followed(rig):
    space, plane = rig.operated, rig.sandbox.control_plane

    async def until_released(name, size):
        async with rig.watching(LATCHES, space) as until:
            latch = rig.quorum.latch(f"{space.name}/{name}")
            assert await latch.get_count() == size
            seen = asyncio.create_task(until(lambda body: body["status"]["phase"] == "Released", [name]))
            began = time.perf_counter()
            await count_down_by_name(latch, size)
            return await seen - began

    def follow(size):
        name = next(rig.names)
        space.latch(name, initialCount=size, latchTimeoutMs=0)
        space.expect(name, phase="Waiting")
        written = meters.status_writes(plane)
        seconds = rig.run(until_released(name, size))
        return seconds / size * 1e6, (meters.status_writes(plane) - written) / seconds

    follow(100)
    yield partial(follow, scaled(LARGE)), partial(follow, scaled(10_000))


@row(f"repair {MISSED} of {LARGE:,} arrivals against {MISSED} of 1,000", unit="ms", at_most=2, repeats=3)
def repair():
    """From the start of a reader's `get_count` until the node that missed them has them."""

    async def repairs(size):
        async with aio.Quorum([node.url for node in nodes]) as quorum, alone(nodes[0]) as ask_behind:
            latch, times = quorum.latch("job"), []
            await latch.delete()
            await latch.try_set_count(size + 1)
            await count_down_by_name(latch, size - MISSED * REPAIRS)
            await latch.get_count()
            for turn in range(REPAIRS):
                for node in nodes[1:]:
                    await arrive_only_on(node, *(f"missed-{turn}-{number}" for number in range(MISSED)))
                behind, began = await ask_behind(scripts.READ(KEY)), time.perf_counter()
                left, ended = await latch.get_count(), time.perf_counter()
                while (await ask_behind(scripts.READ(KEY))).remaining != left:
                    left, ended = await latch.get_count(), time.perf_counter()
                times.append((ended - began) * 1000)
                assert behind.remaining == left + MISSED
            return median(times)

    with three_nodes() as nodes:
        # One short of the largest count, which must not reach zero.
        yield lambda: asyncio.run(repairs(scaled(LARGE) - 1)), lambda: asyncio.run(repairs(1_000))
