"""The library's other calls on three nodes, against the least that redis-py needs for the same effect."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import count
from statistics import median, median_low

import redis
import redis.asyncio

from countdownlatch import Quorum, aio
from countdownlatch.quorum.waiting import POLL_INTERVAL
from tests.bench.count_down import three_urls
from tests.bench.frame import Row, meters, row, rows, scaled
from tests.support import eventually, eventually_async

WAKES, POLLED_WAKES, CALLS = 9, 5, 200
PAUSE = 0.02  # For the read that follows a subscription.

_names = (f"latch-{number}" for number in count())


async def time_waking(waiters, wait, pause, trigger):
    """Milliseconds from calling `trigger` until the last waiter runs."""

    async def waiter():
        assert await wait()
        return time.perf_counter()

    tasks = [asyncio.create_task(waiter()) for _ in range(waiters)]
    await pause()
    began = time.perf_counter()
    await trigger()
    woken = await asyncio.gather(*tasks)
    assert min(woken) > began
    return (max(woken) - began) * 1000


@contextmanager
def two_sides(urls, **options):
    """Waiters and those who wake them have connections of their own, but share an event loop."""
    with asyncio.Runner() as runner:
        waiting, counting = aio.Quorum(urls, **options), aio.Quorum(urls)
        clients = [redis.asyncio.from_url(url) for url in urls]
        yield runner.run, waiting, counting, clients
        for close in (waiting.close, counting.close, *(client.aclose for client in clients)):
            runner.run(close())


async def wake_latch(waiting, counting, waiters, pause):
    name = next(_names)
    latch = counting.latch(name)
    await latch.try_set_count(2)
    await latch.count_down()
    return await time_waking(waiters, waiting.latch(name).wait, partial(pause, name), latch.count_down)


def by_pubsub(waiters, urls):
    """The baseline is one PUBLISH on one node, and one subscriber that sets an event for the waiters."""

    async def subscribed(name):
        async def counts():
            found = [(await client.pubsub_numsub(f"latch:{name}:"))[0][1] for client in clients]
            return all(found) and found

        await eventually_async(counts)
        await asyncio.sleep(PAUSE)
        subscriptions.extend(await counts())

    async def ours():
        subscriptions.clear()
        times = [await wake_latch(waiting, counting, waiters, subscribed) for _ in range(WAKES)]
        return median(times), max(subscriptions)

    async def bare():
        async def listen():
            await subscriber.get_message(timeout=None)
            heard.set()

        times, publish = [], partial(clients[0].publish, "bare", "released")
        async with clients[0].pubsub() as subscriber:
            await subscriber.subscribe("bare")
            await subscriber.get_message(timeout=None)
            for _ in range(WAKES):
                heard, listener = asyncio.Event(), asyncio.create_task(listen())
                times.append(await time_waking(waiters, heard.wait, partial(asyncio.sleep, PAUSE), publish))
                await listener
        return median(times), None

    waiters, subscriptions = scaled(waiters), []
    with two_sides(urls) as (run, waiting, counting, clients):
        yield lambda: run(ours()), lambda: run(bare())


for size, who in ((1, "1 waiter"), (1_000, "1,000 waiters")):
    rows(
        Row(f"wake {who}", "ms", at_most=3),
        Row(f"wake {who}: subscriptions", "on each node", at_most=1),
        given=three_urls,
        repeats=5,
    )(partial(by_pubsub, size))


@row("wake 1 waiter on a thread", unit="ms", at_most=3, given=three_urls, repeats=5)
def on_a_thread(urls):
    def time_one(wait, channel, trigger):
        woken = worker.submit(lambda: wait() and time.perf_counter())
        eventually(lambda: client.pubsub_numsub(channel)[0][1])
        time.sleep(PAUSE)
        began = time.perf_counter()
        trigger()
        assert woken.result() > began
        return (woken.result() - began) * 1000

    def ours():
        latch = counting.latch(next(_names))
        latch.try_set_count(2)
        latch.count_down()
        return time_one(waiting.latch(latch.name).wait, f"latch:{latch.name}:", latch.count_down)

    def bare():
        wait = partial(subscriber.get_message, timeout=None)
        return time_one(wait, "bare", partial(client.publish, "bare", "released"))

    with (
        Quorum(urls) as waiting,
        Quorum(urls) as counting,
        redis.from_url(urls[0]) as client,
        client.pubsub() as subscriber,
        ThreadPoolExecutor(1) as worker,
    ):
        subscriber.subscribe("bare")
        subscriber.get_message(timeout=None)
        yield [lambda side=side: median(side() for _ in range(WAKES)) for side in (ours, bare)]


@row("wake 1 waiter that polls", unit="ms", given=three_urls, repeats=3, warm_up=False)
def by_polling(urls):
    """The baseline polls one key on one node, as often. Both are woken at the same points of a period."""

    async def ours(pause):
        return await wake_latch(waiting, counting, 1, lambda _: pause())

    async def bare(pause):
        async def poll():
            while not await clients[0].get(name):
                await asyncio.sleep(POLL_INTERVAL)
            return True

        name = next(_names)
        return await time_waking(1, poll, pause, partial(clients[0].set, name, 1))

    def typical(side):
        phases = meters.phases(POLL_INTERVAL)
        return median(
            run(side(lambda: asyncio.sleep(POLL_INTERVAL + next(phases)))) for _ in range(POLLED_WAKES)
        )

    with two_sides(urls, pubsub=False) as (run, waiting, counting, clients):
        yield partial(typical, ours), partial(typical, bare)


def call_rows(form):
    methods = "try_set_count", "get_count", "delete"
    return rows(*(Row(f"{method}, {form}", "calls/s") for method in methods), given=three_urls)


@call_rows("asyncio")
def calls_under_asyncio(urls):
    """The baselines are SET NX, GET with the median, and DEL, each on every node."""

    async def create(name):
        return any(await asyncio.gather(*(client.set(name, 3, nx=True, ex=300) for client in clients)))

    async def read(name):
        return median_low(map(int, await asyncio.gather(*(client.get(name) for client in clients))))

    async def delete(name):
        return any(await asyncio.gather(*(client.delete(name) for client in clients)))

    async def rates(*calls):
        names, figures = [next(_names) for _ in range(CALLS)], []
        for call in calls:
            began = time.perf_counter()
            for name in names:
                assert await call(name)
            figures.append(CALLS / (time.perf_counter() - began))
        return figures

    with two_sides(urls) as (run, quorum, _, clients):
        yield lambda: run(rates(*our_calls(quorum))), lambda: run(rates(create, read, delete))


@call_rows("threads")
def calls_on_a_thread(urls):
    def create(name):
        return sum(client.set(name, 3, nx=True, ex=300) for client in clients)

    def read(name):
        return median_low(int(client.get(name)) for client in clients)

    def delete(name):
        return sum(client.delete(name) for client in clients)

    def rates(*calls):
        names, figures = [next(_names) for _ in range(CALLS)], []
        for call in calls:
            began = time.perf_counter()
            assert all(map(call, names))
            figures.append(CALLS / (time.perf_counter() - began))
        return figures

    with Quorum(urls) as quorum, ExitStack() as stack:
        clients = [stack.enter_context(redis.from_url(url)) for url in urls]
        yield partial(rates, *our_calls(quorum)), partial(rates, create, read, delete)


def our_calls(quorum):
    return (
        lambda name: quorum.latch(name).try_set_count(3),
        lambda name: quorum.latch(name).get_count(),
        lambda name: quorum.latch(name).delete(),
    )
