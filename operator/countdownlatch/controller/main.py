"""The operator's process: checks, logs, probes, and the order of start and stop."""

import asyncio
import contextlib
import gc
import logging
import os
import signal
from collections.abc import AsyncIterator

import uvloop
from aiohttp import web
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from pythonjsonlogger.json import JsonFormatter

from countdownlatch.cluster.api import Api
from countdownlatch.cluster.connection import find_cluster
from countdownlatch.controller.controller import Controller
from countdownlatch.controller.preflight import check_cluster
from countdownlatch.controller.settings import Settings
from countdownlatch.controller.watches import Watches
from countdownlatch.core.errors import LatchError
from countdownlatch.quorum.client import NODE_TIMEOUT
from countdownlatch.quorum.hints import Hints
from countdownlatch.quorum.nodes import Nodes
from countdownlatch.quorum.resources import check_independent

log = logging.getLogger(__name__)


def run_operator(kubeconfig: str | None = None, context: str | None = None) -> None:
    """Returns on SIGTERM. Raises LatchError if it cannot start."""
    settings = Settings.from_environment(os.environ)
    _set_up_logging(settings)
    # Until kopf takes over the signal there is nothing to finish, and as process 1 it would be ignored.
    signal.signal(signal.SIGTERM, lambda *_: os._exit(0))
    gc.freeze()  # What the imports made stays, so no collection need look at it.
    uvloop.run(_operate(settings, kubeconfig, context))


async def _operate(settings: Settings, kubeconfig: str | None, context: str | None) -> None:
    nodes = Nodes(settings.redis, NODE_TIMEOUT)
    hints = Hints(settings.redis, NODE_TIMEOUT)
    connection = await find_cluster(kubeconfig, context)
    async with contextlib.AsyncExitStack() as stack:
        stack.push_async_callback(nodes.close)
        stack.push_async_callback(hints.close)
        api = await stack.enter_async_context(Api(connection))
        cluster_id = await check_cluster(api, settings)
        await check_independent(nodes)

        controller = Controller(api, nodes, hints, settings, cluster_id)
        watches = Watches(connection, controller, settings)
        await stack.enter_async_context(_serve_http(settings, controller, watches))
        log.info(
            "Watching %s, with %d Redis nodes",
            ", ".join(settings.namespaces) or "all namespaces",
            len(nodes.members),
        )

        async with asyncio.TaskGroup() as tasks:
            work = [
                tasks.create_task(watches.follow_pods()),
                tasks.create_task(watches.await_caches()),
                tasks.create_task(controller.run(watches.caches_filled)),
            ]

            async def stop_work(**_: object) -> None:
                # kopf waits for every task that began after it did, so ours must end first.
                for task in work:
                    task.cancel()
                await asyncio.wait(work)
                await hints.close()
                await nodes.close()

            await watches.follow_latches(on_stop=stop_work)
    log.info("Stopped")


@contextlib.asynccontextmanager
async def _serve_http(settings: Settings, controller: Controller, watches: Watches) -> AsyncIterator[None]:
    async def healthz(_: web.Request) -> web.Response:
        return (
            web.Response(text="ok\n")
            if watches.alive
            else web.Response(status=500, text="a watch has ended\n")
        )

    async def readyz(_: web.Request) -> web.Response:
        return (
            web.Response(text="ok\n")
            if watches.ready
            else web.Response(status=503, text="a watch is not open\n")
        )

    async def metrics(_: web.Request) -> web.Response:
        body = generate_latest(controller.metrics.registry)
        return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})

    app = web.Application()
    app.add_routes([web.get("/healthz", healthz), web.get("/readyz", readyz), web.get("/metrics", metrics)])
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, settings.http_host, settings.http_port).start()
        except OSError as error:
            raise LatchError(
                f"cannot listen on COUNTDOWNLATCH_HTTP_PORT {settings.http_port}: {error}"
            ) from None
        yield
    finally:
        await runner.cleanup()


def _set_up_logging(settings: Settings) -> None:
    fields = "%(asctime)s %(levelname)s %(name)s %(message)s"
    renamed = {"asctime": "time", "levelname": "level", "name": "logger"}
    handler = logging.StreamHandler()
    handler.setFormatter(
        JsonFormatter(fields, rename_fields=renamed) if settings.json_logs else logging.Formatter(fields)
    )
    logging.basicConfig(level=logging.INFO, handlers=[handler])
    logging.captureWarnings(True)
    logging.getLogger("kopf").setLevel(logging.WARNING)  # At INFO it has a line for every event.
