"""The watches that fill the cache: kopf's on latches, and one on unscheduled pods."""

import asyncio
from typing import Any, cast

import kopf

from countdownlatch.cluster.api import LATCHES, PODS, Api
from countdownlatch.cluster.connection import Connection
from countdownlatch.controller.controller import Controller
from countdownlatch.controller.health import WatchHealth
from countdownlatch.controller.kopf_settings import kopf_settings
from countdownlatch.controller.pods import watch_pods
from countdownlatch.controller.settings import Settings
from countdownlatch.core.names import GROUP, PLURAL, VERSION, Json

DRAINED_AFTER = 0.05


class Watches:
    def __init__(self, connection: Connection, controller: Controller, settings: Settings) -> None:
        self._connection = connection
        self._controller = controller
        self._settings = settings
        paths = [resource.path(scope) for resource in (LATCHES, PODS) for scope in settings.scopes]
        self._health = WatchHealth(paths, self._note_relist)
        self._listed = 0
        self.caches_filled = asyncio.Event()

    @property
    def ready(self) -> bool:
        return self.caches_filled.is_set() and self._health.all_open

    @property
    def alive(self) -> bool:
        return self._health.alive

    async def follow_latches(self, on_stop: Any) -> None:
        """Returns on SIGTERM or SIGINT."""
        registry = kopf.OperatorRegistry()
        kopf.on.login(registry=registry)(self._log_in)
        kopf.on.cleanup(registry=registry)(on_stop)
        kopf.on.event(GROUP, VERSION, PLURAL, registry=registry)(self._on_latch)
        await kopf.operator(
            registry=registry,
            settings=kopf_settings(),
            standalone=True,
            # kopf's default asks for the user's name, and crashes under a UID with no passwd entry.
            identity=cast(Any, GROUP),
            clusterwide=not self._settings.namespaces,
            namespaces=self._settings.namespaces,
        )

    async def follow_pods(self) -> None:
        async with Api(self._connection, self._health.observe) as api, asyncio.TaskGroup() as tasks:
            for scope in self._settings.scopes:
                tasks.create_task(watch_pods(api, scope, self._controller.note_pod))

    async def await_caches(self) -> None:
        await self._health.all_opened.wait()
        # kopf hands each listed object to a task of its own, and the last of those may not have run yet.
        seen = None
        while seen != self._listed:
            seen = self._listed
            await asyncio.sleep(DRAINED_AFTER)
        self.caches_filled.set()

    async def _on_latch(self, event: kopf.RawEvent, **_: Any) -> None:
        self._listed += event["type"] is None
        self._controller.note_latch(event["type"], cast(Json, event["object"]))

    async def _log_in(self, **_: Any) -> kopf.AiohttpSession:
        session = self._connection.new_session(self._health.observe)
        return kopf.AiohttpSession(server=self._connection.server, aiohttp_session=session)

    def _note_relist(self, path: str) -> None:
        self._controller.metrics.relists.inc()
        if path.endswith(PLURAL):
            self._controller.note_latches_relisted()
