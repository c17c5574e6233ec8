"""From the write that completes a latch until a watch shows the pod's gate gone.

The baseline is a bare client that makes the same write, then the latch's status, then the gate. It never
waits for news.
"""

import asyncio
import multiprocessing
import time
from contextlib import contextmanager
from functools import partial
from itertools import cycle, pairwise
from statistics import median, quantiles

from countdownlatch import aio
from countdownlatch.cluster import api as cluster
from countdownlatch.cluster.objects import remove_gates
from countdownlatch.controller.polling import POLL_INTERVAL
from countdownlatch.core.names import MAX_COUNT
from tests.bench.frame import Row, meters, row, rows, scaled
from tests.bench.frame.rig import is_free, rig
from tests.support import eventually
from tests.support.space import LATCH, gate

JOBS = cluster.Resource("batch/v1", "Job", "jobs")
SETTLE = 0.3  # For the work that setting up caused.
PAUSE = 0.03  # For the scheduler to place the pod that was just let go.
CHAIN = 10
RELEASES, RELEASES_UNDER_LOAD, POLLED_RELEASES = 100, 20, 5
COUNTING = 1_000

_SHORTEST = {"phase": "Released", "count": 0}
_MOMENT = "2025-01-01T00:00:00Z"
_COMPLETE = {
    "startTime": _MOMENT,
    "completionTime": _MOMENT,
    "succeeded": 1,
    "conditions": [{"type": type_, "status": "True"} for type_ in ("SuccessCriteriaMet", "Complete")],
}


def by_annotation(rig, space, name):
    """Each trigger makes a latch, and returns a coroutine function that will complete it."""
    space.latch(name, initialCount=1)
    arrival = {"metadata": {"annotations": {"arrived.countdownlatch.io/worker": "true"}}}
    return partial(rig.patch, cluster.LATCHES.path(space.name, name), arrival)


def by_job(rig, space, name):
    # The Job controller leaves such a Job alone, so that we can time the very write that completes it.
    space.job(name, managedBy="countdownlatch.io/bench")
    space.latch(name, waitFor=[{"kind": "Job", "name": name}])
    return partial(rig.patch, f"{JOBS.path(space.name, name)}/status", {"status": _COMPLETE})


def by_chain(rig, space, name):
    links = [*(f"{name}-{number}" for number in range(1, CHAIN)), name]
    write = by_annotation(rig, space, links[0])
    for earlier, later in pairwise(links):
        space.latch(later, waitFor=[{"kind": "CountDownLatch", "name": earlier}])
    return write


def by_library(pubsub, rig, space, name):
    space.latch(name, initialCount=1, useKeyspaceNotifications=pubsub)
    return rig.quorum.latch(f"{space.name}/{name}").count_down


def prepare(rig, space, trigger, releases):
    """Latches that each hold one pod: its UID, and the write that will let it go."""
    writes = {}
    for _ in range(releases):
        name = next(rig.names)
        write = trigger(rig, space, name)
        writes[name] = space.pod(name, name)["metadata"]["uid"], write
    if space is rig.operated:
        for name in writes:
            space.expect(name, phase="Waiting", heldPods=1)
    time.sleep(SETTLE)
    return writes


async def time_releases(rig, space, writes, pauses=None, status=_SHORTEST):
    """In milliseconds. `status` is what the bare client writes."""
    times = []
    async with rig.watching(cluster.PODS, space) as until:
        for name, (uid, write) in writes.items():
            seen = asyncio.create_task(until(is_free, [name]))
            await asyncio.sleep(next(pauses) if pauses else PAUSE)
            began = time.perf_counter()
            await write()
            if space is rig.bare:
                await rig.write_status(space, name, status)
                await remove_gates(rig.client, space.name, name, uid, [gate(name)])
            times.append((await seen - began) * 1000)
    return times


def release_times(rig, space, trigger, releases):
    return rig.run(time_releases(rig, space, prepare(rig, space, trigger, releases)))


def against_bare_writes(trigger, rig):
    def median_and_tail(space):
        times = release_times(rig, space, trigger, max(2, scaled(RELEASES)))
        return median(times), quantiles(times, n=100, method="inclusive")[-1]

    for space in (rig.operated, rig.bare):
        release_times(rig, space, trigger, 3)
    yield partial(median_and_tail, rig.operated), partial(median_and_tail, rig.bare)


for cause, trigger in (("annotation", by_annotation), ("Job", by_job)):
    rows(
        Row(f"release by {cause}, median", "ms", at_most=1.5),
        Row(f"release by {cause}, p99", "ms", at_most=50, absolute=True),
        given=rig,
        repeats=5,
        warm_up=False,
    )(partial(against_bare_writes, trigger))


@row("release by annotation, against writes of the same size", unit="ms", given=rig, repeats=3, warm_up=False)
def same_size(rig):
    """The bare client's latches carry copies of the statuses that the operator wrote, before and after."""

    def bare():
        writes = prepare(rig, rig.bare, by_annotation, releases)
        rig.run(rig.for_each(writes, lambda name: rig.write_status(rig.bare, name, waiting)))
        time.sleep(SETTLE)
        return median(rig.run(time_releases(rig, rig.bare, writes, status=dict.fromkeys(waiting) | released)))

    releases = scaled(RELEASES // 2)
    ((model, (_, write)),) = prepare(rig, rig.operated, by_annotation, 1).items()
    waiting = rig.operated.status(model)
    rig.run(write())
    released = rig.operated.expect(model, phase="Released")
    yield lambda: median(release_times(rig, rig.operated, by_annotation, releases)), bare


def polled(others, rig):
    """The library counts down. The baseline is the same release, with Pub/Sub."""

    def typical(pubsub):
        writes = prepare(rig, rig.operated, partial(by_library, pubsub), POLLED_RELEASES)
        return median(rig.run(time_releases(rig, rig.operated, writes, meters.phases(POLL_INTERVAL))))

    names = [f"polled-{number}" for number in range(others and scaled(others))]
    rig.run(rig.seconds_until_ready(names, initialCount=1, useKeyspaceNotifications=False))
    yield partial(typical, False), partial(typical, True)
    rig.delete(cluster.LATCHES, rig.operated, names)


for others, company in ((0, "alone"), (COUNTING, f"among {COUNTING:,} polled latches")):
    row(f"release by count_down, polled, {company}", unit="ms", given=rig, repeats=3, warm_up=False)(
        partial(polled, others)
    )


@row(f"release of a chain of {CHAIN} latches", unit="ms", at_most=300, given=rig, repeats=5)
def chain(rig):
    yield lambda: release_times(rig, rig.operated, by_chain, 1)[0], None


def keep_counting(urls, latches, pipe):
    """Gives each latch one arrival a second. It reports after the first second, and when told to stop."""

    async def count():
        async with aio.Quorum(urls) as quorum, asyncio.TaskGroup() as calls:
            began = time.monotonic()
            for made, latch in enumerate(cycle([quorum.latch(name) for name in latches])):
                if made == len(latches):
                    pipe.send(made)
                if made % 5 == 0:
                    await asyncio.sleep(began + made / len(latches) - time.monotonic())
                    if pipe.poll():
                        return made
                calls.create_task(latch.count_down())
        raise AssertionError("there is no latch to count")

    pipe.send(asyncio.run(count()))


@contextmanager
def counting(urls, latches, arrivals):
    """In a process of its own, which leaves the stopwatch alone. Appends to `arrivals` how many it made."""
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=keep_counting, args=(urls, latches, theirs), daemon=True)
    process.start()
    theirs.close()
    with ours:
        ours.recv()
        yield
        ours.send("stop")
        arrivals.append(ours.recv())
    process.join()


@row(
    f"release while {COUNTING:,} latches count and a node is frozen",
    unit="ms",
    at_most=3,
    given=rig,
    repeats=3,
    warm_up=False,
)
def busy(rig):
    space, node, arrivals = rig.operated, rig.sandbox.redis[0], []
    names = [f"counting-{number}" for number in range(scaled(COUNTING))]

    def caught_up():
        meters.settle(rig.sandbox.operator.pid)
        latches = [each for each in space.api.list(LATCH, space.name) if each["metadata"]["name"] in names]
        return sum(MAX_COUNT - each["status"]["count"] for each in latches) == sum(arrivals)

    def under_load():
        writes = prepare(rig, space, by_annotation, scaled(RELEASES_UNDER_LOAD))
        node.freeze()
        with counting(rig.sandbox.redis_urls, [f"{space.name}/{name}" for name in names], arrivals):
            times = rig.run(time_releases(rig, space, writes))
        node.thaw()
        eventually(caught_up, 120)
        return median(times)

    rig.run(rig.seconds_until_ready(names, initialCount=MAX_COUNT))
    eventually(caught_up, 120)
    yield under_load, lambda: median(release_times(rig, space, by_annotation, scaled(RELEASES_UNDER_LOAD)))
    rig.delete(cluster.LATCHES, space, names)
