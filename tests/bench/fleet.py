"""Very many latches: making them, keeping them and starting with them. The rows share one set of them."""

import asyncio
import sys
import time
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

from countdownlatch.cluster.api import LATCHES, PODS
from countdownlatch.sandbox import Process
from tests.bench.frame import Row, meters, row, rows, scaled
from tests.bench.frame.rig import PATIENCE, is_free, is_ready, rig
from tests.support.space import LATCH

SIZE = 10_000
REST = 20
SPEC = {"initialCount": 1, "latchTimeoutMs": 0}


class Fleet:
    def __init__(self, rig):
        self.rig, self.plane, self.operator = rig, rig.sandbox.control_plane, rig.sandbox.operator
        self.size, self.requests = scaled(SIZE), meters.Requests(self.plane, rig.operated.api)
        self._names = {}
        self.operator.stop()
        meters.give_account(self.operator, self.plane)
        self.operator.start()

    def renew(self, space):
        """Deletes the latches there, and returns names for the next ones that have no tombstones on Redis."""
        self.rig.delete(LATCHES, space, self._names.get(space, ()))
        self._names[space] = list(islice(self.rig.names, self.size))
        return self._names[space]

    def create(self, **spec):
        seconds = self.rig.run(self.rig.seconds_until_ready(self.renew(self.rig.operated), **SPEC, **spec))
        meters.settle(self.operator.pid)
        return seconds

    def cpu_at_rest(self):
        before = meters.cpu_seconds([self.operator.pid])
        time.sleep(REST)
        return 100 * (meters.cpu_seconds([self.operator.pid]) - before) / REST

    def fill(self):
        if self.rig.operated not in self._names:
            self.create()


@contextmanager
def fleet():
    with rig() as started:
        yield Fleet(started)


@rows(
    Row(f"create {SIZE:,} latches: against bare status writes", "latches/s", at_least=0.6),
    Row(f"create {SIZE:,} latches: against bare creations and status writes", "latches/s"),
    given=fleet,
    repeats=3,
    warm_up=False,
)
def creation(fleet):
    """Our time always includes the creations. The bare client writes a status that the operator wrote."""
    rig = fleet.rig

    async def by_hand(names):
        async with rig.watching(LATCHES, rig.bare) as until:
            seen, began = asyncio.create_task(until(is_ready, names)), time.perf_counter()
            await rig.create(LATCHES, rig.bare, names, SPEC)
            created = time.perf_counter()
            await rig.for_each(names, lambda name: rig.write_status(rig.bare, name, status))
            return [len(names) / (await seen - start) for start in (created, began)]

    rig.operated.latch("model", **SPEC)
    status = rig.operated.expect("model", phase="Waiting")
    rig.operated.delete(LATCH, "model")
    yield lambda: [fleet.size / fleet.create()] * 2, lambda: rig.run(by_hand(fleet.renew(rig.bare)))


@rows(
    Row(f"{SIZE:,} latches at rest: memory", "MB", at_most=250),
    Row(f"{SIZE:,} latches at rest: CPU", "% of a core", at_most=2),
    Row(f"{SIZE:,} latches at rest: API writes", "writes", at_most=0),
    given=fleet,
    repeats=3,
    warm_up=False,
)
def at_rest(fleet):
    def writes():
        return fleet.requests.made("writes")

    def rest():
        written, cpu = writes(), fleet.cpu_at_rest()
        return meters.resident_mb(fleet.operator.pid), cpu, writes() - written

    fleet.fill()
    yield rest, None


@rows(
    Row(f"restart with {SIZE:,} latches, to the first release", "s", at_most=1.5),
    Row(f"restart with {SIZE:,} latches: statuses rewritten", "writes", at_most=0),
    given=fleet,
    repeats=3,
    warm_up=False,
)
def restart(fleet):
    """The latch that was completed while the operator was down is the last in the API server's list."""
    rig, space, operator = fleet.rig, fleet.rig.operated, fleet.operator

    async def until_released(name):
        """Also returns how often that latch's own status was written."""

        def is_marked(latch):
            changes.append(latch["metadata"]["name"])
            return "marked" in latch["metadata"].get("labels", {})

        changes = []
        async with rig.watching(PODS, space) as until_pods, rig.watching(LATCHES, space) as until_latches:
            began = time.perf_counter()
            operator.start(wait=False)
            seconds = await until_pods(is_free, [name]) - began
            await asyncio.to_thread(meters.settle, operator.pid)
            await rig.patch(LATCHES.path(space.name, name), {"metadata": {"labels": {"marked": "end"}}})
            await until_latches(is_marked, [name])
        return seconds, changes.count(name) - 1

    def ours():
        name = f"the-last-{next(rig.names)}"
        space.latch(name, **SPEC)
        space.pod(name, name)
        space.expect(name, timeout=PATIENCE, phase="Waiting", heldPods=1)
        operator.stop()
        space.arrive(name, "worker")
        written = meters.status_writes(fleet.plane)
        seconds, its_own = rig.run(until_released(name))
        rewritten = meters.status_writes(fleet.plane) - written - its_own
        space.delete(LATCH, name)
        return seconds, rewritten

    def kopf_alone():
        command = [sys.executable, Path(__file__).with_name("_kopf_listing.py"), space.name, str(fleet.size)]
        log = rig.sandbox.directory / f"kopf-{next(rig.names)}.log"
        listing = Process(command, log, ready=lambda: "listed\n" in listing.log_text(), env=operator.env)
        began = time.perf_counter()
        listing.start()
        seconds = time.perf_counter() - began
        listing.kill()
        return seconds, None

    fleet.fill()
    yield ours, kopf_alone


@row(f"{SIZE:,} polled latches at rest: CPU", unit="% of a core", given=fleet, repeats=3, warm_up=False)
def polled_at_rest(fleet):
    """Of the operator. It comes last, as it replaces the shared latches."""
    fleet.create(useKeyspaceNotifications=False)
    yield fleet.cpu_at_rest, None
