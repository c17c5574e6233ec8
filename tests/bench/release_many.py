"""One latch lets very many pods go, against a bare client that takes their gates off.

No scheduler takes these pods, as its work would slow both sides and hide the difference.
"""

import asyncio
import time
from functools import partial

from countdownlatch.cluster import api as cluster
from countdownlatch.cluster.objects import remove_gates
from tests.bench.frame import meters, row, scaled
from tests.bench.frame.rig import is_free, rig
from tests.bench.release import by_annotation
from tests.support.space import gate, pod_template


def crowd(size, rig):
    async def rate(space, latch, write, uids):
        async with rig.watching(cluster.PODS, space) as until:
            seen, began = asyncio.create_task(until(is_free, uids)), time.perf_counter()
            if space is rig.operated:
                await write()
            else:
                ungate = partial(remove_gates, rig.client, space.name)
                await rig.for_each(uids, lambda pod: ungate(pod, uids[pod], [gate(latch)]))
            return len(uids) / (await seen - began)

    def release(space):
        latch = next(rig.names)
        write = by_annotation(rig, space, latch)
        spec = pod_template(latch, latch, schedulerName="nobody")["spec"]
        names = [f"{latch}-{number}" for number in range(scaled(size))]
        pods = rig.run(rig.create(cluster.PODS, space, names, spec))
        if space is rig.operated:
            space.expect(latch, timeout=120, phase="Waiting", heldPods=len(names))
        meters.settle(rig.sandbox.operator.pid)
        uids = {pod["metadata"]["name"]: pod["metadata"]["uid"] for pod in pods}
        pods_a_second = rig.run(rate(space, latch, write, uids))
        rig.delete(cluster.PODS, space, names)
        return pods_a_second

    yield partial(release, rig.operated), partial(release, rig.bare)


for size, repeats in ((1_000, 15), (5_000, 5)):
    row(f"release {size:,} pods", unit="pods/s", at_least=0.9, given=rig, repeats=repeats, warm_up=False)(
        partial(crowd, size)
    )
