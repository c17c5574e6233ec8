"""Anonymous count-downs on three nodes, against the textbook latch: DECR on each node, then the median.

The baseline is redis-py with hiredis and pooled connections. Under asyncio it asks the nodes with `gather`,
on the same standard event loop as ours. A thread asks them in turn, which on loopback beats a thread pool.
Each measurement counts a new latch down, and checks the count that is left.
"""

import asyncio
import select
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import count
from statistics import median_low

import redis
import redis.asyncio

from countdownlatch import Quorum, aio
from countdownlatch.core.names import MAX_COUNT
from countdownlatch.quorum import scripts
from countdownlatch.sandbox import RedisServer, scratch_directory
from countdownlatch.sandbox.ports import LOOPBACK
from tests.bench.frame import row
from tests.library.nodes import KEY

SECONDS = 0.4
STORED = b":1\r\n"


@contextmanager
def three_nodes():
    with scratch_directory() as directory, ExitStack() as stack:
        yield [stack.enter_context(RedisServer(directory)) for _ in range(3)]


@contextmanager
def three_urls():
    with three_nodes() as nodes:
        yield [node.url for node in nodes]


class Lap:
    """Hands each caller its turns until the time is up, or the caller has had its share of the count."""

    def __init__(self, callers):
        self._share = MAX_COUNT // callers
        self._calls = []
        self._began = time.perf_counter()

    def turns(self):
        calls = 0
        while calls < self._share and time.perf_counter() < self._began + SECONDS:
            yield
            calls += 1
        self._calls.append((time.perf_counter(), calls))

    def rate(self, count_left):
        ends, calls = zip(*self._calls, strict=True)
        assert count_left == MAX_COUNT - sum(calls)
        return sum(calls) / (max(ends) - self._began)


def under_asyncio(callers):
    async def run_lap(count_down):
        async def caller():
            for _ in lap.turns():
                await count_down()

        lap = Lap(callers)
        await asyncio.gather(*(caller() for _ in range(callers)))
        return lap

    async def ours():
        await latch.delete()
        await latch.try_set_count(MAX_COUNT)
        return (await run_lap(latch.count_down)).rate(await latch.get_count())

    async def textbook():
        async def count_down():
            return median_low(await asyncio.gather(*(client.decr("textbook") for client in clients)))

        for client in clients:
            await client.set("textbook", MAX_COUNT)
        return (await run_lap(count_down)).rate(int(await clients[0].get("textbook")))

    with three_urls() as urls, asyncio.Runner() as runner:
        quorum, clients = aio.Quorum(urls), [redis.asyncio.from_url(url) for url in urls]
        latch = quorum.latch("bench")
        yield lambda: runner.run(ours()), lambda: runner.run(textbook())
        runner.run(quorum.close())
        for client in clients:
            runner.run(client.aclose())


def blocking_textbook(clients, run_lap):
    for client in clients:
        client.set("textbook", MAX_COUNT)
    lap = run_lap(lambda: median_low([client.decr("textbook") for client in clients]))
    return lap.rate(int(clients[0].get("textbook")))


def on_threads(callers):
    def run_lap(count_down):
        def caller(_):
            for _ in lap.turns():
                count_down()

        lap = Lap(callers)
        list(workers.map(caller, range(callers)))
        return lap

    def ours():
        latch.delete()
        latch.try_set_count(MAX_COUNT)
        return run_lap(latch.count_down).rate(latch.get_count())

    with three_urls() as urls, ThreadPoolExecutor(callers) as workers, ExitStack() as stack:
        latch = stack.enter_context(Quorum(urls)).latch("bench")
        clients = [stack.enter_context(redis.from_url(url)) for url in urls]
        yield ours, partial(blocking_textbook, clients, run_lap)


row("count_down, asyncio, 1 caller", unit="calls/s", at_least=2)(partial(under_asyncio, 1))
row("count_down, asyncio, 64 callers", unit="calls/s", at_least=10)(partial(under_asyncio, 64))
row("count_down, threads, 1 caller", unit="calls/s", at_least=2)(partial(on_threads, 1))
row("count_down, threads, 64 callers", unit="calls/s", at_least=5)(partial(on_threads, 64))


@row("count_down's script over bare sockets, 1 caller", unit="calls/s")
def script_alone():
    """The most that any client could do: it sends to every node, and waits until a quorum has answered."""

    def call(id_):
        packed = scripts.ARRIVE(KEY, id_, f"anonymous-0123456789abcdef-{next(numbers)}")
        for link in owed:
            link.sendall(packed)
            owed[link] += len(STORED)
        while sum(not left for left in owed.values()) < 2:
            for link in select.select(owed, [], [])[0]:
                owed[link] -= len(link.recv(4096))

    def ours():
        latch.delete()
        latch.try_set_count(MAX_COUNT)
        return one_caller(partial(call, clients[0].hget(KEY, "id"))).rate(latch.get_count())

    def one_caller(count_down):
        lap = Lap(1)
        for _ in lap.turns():
            count_down()
        return lap

    with three_nodes() as nodes, ExitStack() as stack:
        latch, numbers = stack.enter_context(Quorum([node.url for node in nodes])).latch("job"), count()
        clients = [stack.enter_context(redis.from_url(node.url)) for node in nodes]
        owed = {stack.enter_context(socket.create_connection((LOOPBACK, node.port))): 0 for node in nodes}
        for link in owed:
            link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        yield ours, partial(blocking_textbook, clients, one_caller)
