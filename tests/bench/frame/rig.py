"""A sandbox with two namespaces: the operator watches one, and a bare client works in the other.

The bare client is the operator's HTTP client with nothing on top. One kind of watch times both sides.
"""

import asyncio
import time
from contextlib import aclosing, asynccontextmanager, closing, contextmanager
from itertools import count

import uvloop

from countdownlatch import aio
from countdownlatch.cluster import api as cluster
from countdownlatch.cluster.connection import find_cluster
from countdownlatch.core.latch import is_true
from countdownlatch.sandbox import Sandbox
from tests.bench.frame import meters
from tests.support.api import Api
from tests.support.space import Space

AT_ONCE = 32
PATIENCE = 600


class Rig:
    def __init__(self, sandbox, admin, run, client):
        self.sandbox, self.run, self.client = sandbox, run, client
        self.quorum = aio.Quorum(sandbox.redis_urls)
        self.operated, self.bare = Space(admin, "default"), Space(admin, "bare")
        self.names = (f"latch-{number}" for number in count())

    async def patch(self, path, patch):
        await self.client.request("PATCH", path, patch, content_type=cluster.MERGE_PATCH)

    async def write_status(self, space, name, status):
        await self.patch(f"{cluster.LATCHES.path(space.name, name)}/status", {"status": status})

    async def for_each(self, items, call):
        """Returns the results in no order."""

        async def worker():
            return [await call(item) for item in remaining]

        remaining = iter(items)
        shares = await asyncio.gather(*(worker() for _ in range(AT_ONCE)))
        return [result for share in shares for result in share]

    async def create(self, resource, space, names, spec):
        body, path = {"apiVersion": resource.api_version, "kind": resource.kind, "spec": spec}, resource.path
        return await self.for_each(
            names,
            lambda name: self.client.request("POST", path(space.name), body | {"metadata": {"name": name}}),
        )

    def delete(self, resource, space, names):
        self.run(
            self.for_each(names, lambda name: self.client.request("DELETE", resource.path(space.name, name)))
        )
        meters.settle(self.sandbox.operator.pid)

    async def seconds_until_ready(self, names, **spec):
        """Creates latches for the operator."""
        async with self.watching(cluster.LATCHES, self.operated) as until:
            seen, began = asyncio.create_task(until(is_ready, names)), time.perf_counter()
            await self.create(cluster.LATCHES, self.operated, names, spec | {"latchTimeoutMs": 0})
            return await seen - began

    @asynccontextmanager
    async def watching(self, resource, space):
        """Yields `until(condition, names)`, which returns the time at which the last of them met it."""

        async def until(condition, names):
            missing = set(names)
            async with asyncio.timeout(PATIENCE):
                while missing:
                    _, body = await anext(changes)
                    if condition(body):
                        missing.discard(body["metadata"]["name"])
            return time.perf_counter()

        path = resource.path(space.name)
        listed = await self.client.request("GET", path, params={"limit": "1"})
        async with aclosing(self.client.watch(path, listed["metadata"]["resourceVersion"])) as changes:
            await anext(changes)
            yield until


def is_free(pod):
    return not pod["spec"].get("schedulingGates")


def is_ready(latch):
    return is_true(latch.get("status", {}), "Ready")


@contextmanager
def rig():
    async def connect():
        return cluster.Api(await find_cluster(str(sandbox.control_plane.kubeconfig)))

    with (
        Sandbox(operator=False) as sandbox,
        closing(Api(sandbox.control_plane)) as admin,
        asyncio.Runner(loop_factory=uvloop.new_event_loop) as runner,
    ):
        admin.create({"kind": "Namespace", "metadata": {"name": "bare"}})
        sandbox.operator.env["COUNTDOWNLATCH_NAMESPACES"] = "default"
        sandbox.operator.start()
        started = Rig(sandbox, admin, runner.run, runner.run(connect()))
        try:
            yield started
        finally:
            runner.run(started.client.__aexit__())
            runner.run(started.quorum.close())
