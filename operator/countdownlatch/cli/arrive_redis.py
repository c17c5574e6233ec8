"""`arrive --redis`: a count-down through the library, with no request to the API server."""

import asyncio
import os

from countdownlatch.cli.options import cluster_option
from countdownlatch.cli.output import Mark, result
from countdownlatch.cli.target import Target
from countdownlatch.core.errors import LatchError, LatchNotFound
from countdownlatch.core.names import describe_round
from countdownlatch.core.wording import plural
from countdownlatch.quorum.address import urls_from
from countdownlatch.quorum.client import Quorum
from countdownlatch.quorum.keys import prefix_from


def arrive_on_redis(target: Target, party: str, timeout: float) -> None:
    asyncio.run(_count_down(target, party, timeout))


async def _count_down(target: Target, party: str, timeout: float) -> None:
    urls, prefix = urls_from(os.environ), prefix_from(os.environ)
    gate = target.gate(target.namespace or cluster_option("namespace") or await _own_namespace())
    async with Quorum(urls, prefix=prefix) as quorum:
        latch = quorum.latch(str(gate.latch), gate.round)
        try:
            await latch.count_down(party, timeout=timeout)
        except LatchNotFound as error:
            raise LatchError(f"{error}: check the name, -n, --round and COUNTDOWNLATCH_PREFIX") from None
        count = await latch.get_count()
    name = f"{describe_round(gate.round)} of {gate.latch}"
    if count:
        result(Mark.DONE, f"{party} arrived, and {name} waits for {plural(count, 'more arrival')}.")
    else:  # It may have been released before, and then the count-down did nothing.
        result(Mark.DONE, f"Released: {name}.")


async def _own_namespace() -> str:
    from countdownlatch.cluster.connection import NoCluster, find_cluster

    try:
        return (await find_cluster(cluster_option("kubeconfig"), cluster_option("context"))).namespace
    except NoCluster as error:
        raise LatchError(f"add -n with the latch's namespace, which cannot be looked up: {error}") from None
