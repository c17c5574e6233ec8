"""A real API server behind simulated delays, and operator replicas whose watches follow the schedule.

Every writer is in the simulation, so the answers to its writes are the complete list of watch events.
"""

import asyncio
import http.client
import json
import ssl
from datetime import UTC, datetime, timedelta
from urllib.parse import urlencode

from countdownlatch.cluster.api import Api, ApiError
from countdownlatch.controller.controller import Controller
from countdownlatch.controller.settings import Settings
from countdownlatch.core.holds import holds_of
from countdownlatch.quorum.client import NODE_TIMEOUT
from countdownlatch.quorum.hints import Hints
from countdownlatch.quorum.nodes import Nodes
from tests.chaos.simulation.loop import Process, outside

NAMESPACE = "default"


class SimulatedDatetime(datetime):
    @classmethod
    def now(cls, tz=None):
        return datetime(2100, 1, 1, tzinfo=UTC) + timedelta(seconds=asyncio.get_running_loop().time())


class ApiServer:
    """A blocking connection, so that no simulated time passes during a request."""

    def __init__(self, port, ca, token):
        context = ssl.create_default_context(cafile=ca)
        self._connection = http.client.HTTPSConnection("127.0.0.1", port, context=context)
        self._token = token

    def request(self, method, path, body=None, params=None, content_type="application/json"):
        headers = {"Authorization": f"Bearer {self._token}", "Content-Type": content_type}
        data = None if body is None else json.dumps(body).encode()
        self._connection.request(method, f"{path}?{urlencode(params or {})}", data, headers)
        response = self._connection.getresponse()
        answer = json.load(response)
        if response.status >= 400:
            raise ApiError(response.status, answer["message"])
        return answer

    def close(self):
        self._connection.close()


class Cluster:
    def __init__(self, server, world):
        self.world = world
        self.objects = {}  # by kind and name
        self.replicas = []
        self.on_change = []
        self._server = server

    def request(self, method, path, body=None, params=None, content_type="application/json"):
        answer = self._server.request(method, path, body, params, content_type)
        if method == "DELETE":
            self._changed(
                "DELETED",
                self.objects.pop(("Pod" if "/pods/" in path else "CountDownLatch", path.split("/")[-1])),
            )
        elif method != "GET":
            key = answer["kind"], answer["metadata"]["name"]
            if self.objects.get(key) != answer:
                change, self.objects[key] = "MODIFIED" if key in self.objects else "ADDED", answer
                self._changed(change, answer)
        return answer

    def _changed(self, change, body):
        for listener in (*self.on_change, *(replica.watch for replica in self.replicas)):
            listener(change, body)


class _DistantApi(Api):
    def __init__(self, cluster):
        self._cluster = cluster

    async def request(
        self, method, path, body=None, *, params=None, content_type="application/json", accept=None
    ):
        if "/events" in path:
            raise ApiError(0, "every Event is lost, and no promise may rest on one")
        return await outside(self._send(method, path, body, params, content_type))

    async def _send(self, *request):
        await self._travel("request")
        try:
            return self._cluster.request(*request)
        finally:
            await self._travel("answer")

    async def _travel(self, what):
        network = self._cluster.world.network
        await asyncio.sleep(network.random.uniform(0, 2 if network.mishap(f"delayed API {what}") else 0.003))
        if network.mishap(f"lost API {what}"):
            raise ApiError(0, "no answer")


class Replica:
    def __init__(self, cluster):
        self.process = Process(f"replica-{len(cluster.world.processes)}")
        self._cluster = cluster
        self._network = cluster.world.network
        self._due = {"CountDownLatch": 0.0, "Pod": 0.0}
        self._skipping = set()
        self._pods = {}  # every pod that this replica has seen, by UID
        self.task = self.process.spawn(self._run())
        settings = Settings.from_environment(
            {"COUNTDOWNLATCH_REDIS": ",".join(self._network.urls), "COUNTDOWNLATCH_NAMESPACES": NAMESPACE}
        )
        nodes = Nodes(settings.redis, NODE_TIMEOUT)
        self._controller = Controller(
            _DistantApi(cluster), nodes, Hints(settings.redis, NODE_TIMEOUT), settings, "here"
        )
        for body in cluster.objects.values():
            self.watch(None, body)

    def watch(self, change, body):
        kind, network = body["kind"], self._network
        if kind not in self._skipping:
            note = self._note_pod if kind == "Pod" else self._controller.note_latch
            now = network.loop.time()
            self._due[kind] = max(self._due[kind] + 1e-6, now + network.random.uniform(0, 0.003))
            network.later(self._due[kind] - now, self.process.soon, note, change, body)

    def lag(self, kind, seconds):
        self._due[kind] = max(self._due[kind], self._network.loop.time() + seconds)

    def miss(self, kind, seconds):
        """The watch loses its place, and lists again. Only the watch on pods then reports what has gone."""

        def list_again():
            self._skipping.discard(kind)
            listed = [body for body in self._cluster.objects.values() if body["kind"] == kind]
            if kind == "Pod":
                uids = {body["metadata"]["uid"] for body in listed}
                for body in [body for uid, body in self._pods.items() if uid not in uids]:
                    self.watch("DELETED", body)
            else:
                self.process.soon(self._controller.note_latches_relisted)
            for body in listed:
                self.watch(None, body)

        if kind not in self._skipping:
            self._skipping.add(kind)
            self._network.later(max(seconds, self._due[kind] - self._network.loop.time() + 0.001), list_again)

    def _note_pod(self, change, body):
        self._pods[body["metadata"]["uid"]] = body
        self._controller.note_pod(body["metadata"]["uid"], () if change == "DELETED" else holds_of(body))

    async def _run(self):
        filled = asyncio.Event()
        asyncio.get_running_loop().call_later(0.05, filled.set)
        await self._controller.run(filled)
