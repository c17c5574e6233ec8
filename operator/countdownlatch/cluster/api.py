"""Requests to the API server: JSON in, JSON out, one kind of error, and a timeout on everything."""

import asyncio
import contextlib
import json
import sys
import time
from collections.abc import AsyncIterator, Mapping
from dataclasses import dataclass
from typing import Self
from urllib.parse import quote

import aiohttp

from countdownlatch.cluster.connection import Connection
from countdownlatch.core.errors import LatchError
from countdownlatch.core.names import GROUP, KIND, PLURAL, VERSION, Json
from countdownlatch.core.wording import did_you_mean, one_line

REQUEST_TIMEOUT = aiohttp.ClientTimeout(total=10)
# The server ends a healthy watch after WATCH_SECONDS, so a longer silence means a dead connection.
WATCH_SECONDS = 15
WATCH_SILENCE = 18
WATCH_TIMEOUT = aiohttp.ClientTimeout(sock_connect=5, sock_read=WATCH_SILENCE)
RETRY_PAUSE = 0.5

MERGE_PATCH = "application/merge-patch+json"
STRATEGIC_PATCH = "application/strategic-merge-patch+json"
JSON_PATCH = "application/json-patch+json"
METADATA_ONLY = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"

Params = Mapping[str, str]


class ApiError(LatchError):
    """`status` is the HTTP status, or 0 if there was no answer."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(one_line(message, 600))
        self.status = status

    @property
    def is_transient(self) -> bool:
        return self.status in (0, 429) or self.status >= 500


@dataclass(frozen=True)
class Resource:
    api_version: str
    kind: str
    plural: str

    @property
    def group(self) -> str:
        return self.api_version.rpartition("/")[0]

    def path(self, namespace: str | None = None, name: str | None = None) -> str:
        scope = f"/namespaces/{quote(namespace, safe='')}" if namespace else ""
        item = f"/{quote(name, safe='')}" if name else ""
        return f"{_root(self.api_version)}{scope}/{self.plural}{item}"

    def __str__(self) -> str:
        return f"{self.plural}.{self.group}" if self.group else self.plural


LATCHES = Resource(f"{GROUP}/{VERSION}", KIND, PLURAL)
PODS = Resource("v1", "Pod", "pods")
EVENTS = Resource("v1", "Event", "events")
NAMESPACES = Resource("v1", "Namespace", "namespaces")
UNSCHEDULED = "spec.nodeName="


class Api:
    def __init__(self, connection: Connection, *middlewares: aiohttp.ClientMiddlewareType) -> None:
        self.connection = connection
        self._server = connection.server
        self._session = connection.new_session(*middlewares)
        self._known = {(each.api_version, each.kind): each for each in (LATCHES, PODS)}

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exc_info: object) -> None:
        await self._session.close()

    async def request(
        self,
        method: str,
        path: str,
        body: object = None,
        *,
        params: Params | None = None,
        content_type: str = "application/json",
        accept: str = "application/json",
    ) -> Json:
        data = None if body is None else json.dumps(body).encode()
        headers = {"Content-Type": content_type, "Accept": accept}
        async with self._open(method, path, REQUEST_TIMEOUT, params, headers, data) as response:
            return _object_in(await response.read())

    async def get(self, path: str) -> Json | None:
        """A live read. None if there is no such object."""
        try:
            return await self.request("GET", path)
        except ApiError as error:
            if error.status == 404:
                return None
            raise

    async def pages(
        self, path: str, params: Params | None = None, *, size: int = 500, accept: str = "application/json"
    ) -> AsyncIterator[Json]:
        params = {**(params or {}), "limit": str(size)}
        while True:
            page = await self.request("GET", path, params=params, accept=accept)
            if "items" not in page:
                raise ApiError(0, f"the API server at {self._server} did not answer with a list")
            yield page
            if not page["metadata"].get("continue"):
                return
            params["continue"] = page["metadata"]["continue"]

    async def list(
        self, path: str, params: Params | None = None, *, accept: str = "application/json"
    ) -> list[Json]:
        return [
            item async for page in self.pages(path, params, accept=accept) for item in page["items"] or ()
        ]

    async def watch(
        self, path: str, since: str, params: Params | None = None
    ) -> AsyncIterator[tuple[str, Json]]:
        """Every change after `since`, across reconnects, after one ("OPENED", {}).

        It raises ApiError when it cannot resume, with status 410 if the caller must list again.
        """
        opened = False
        options = {
            **(params or {}),
            "watch": "1",
            "allowWatchBookmarks": "1",
            "timeoutSeconds": str(WATCH_SECONDS),
        }
        while True:
            began = time.monotonic()
            try:
                async with self._open(
                    "GET", path, WATCH_TIMEOUT, options | {"resourceVersion": since}
                ) as response:
                    if not opened:
                        opened = True
                        yield "OPENED", {}
                    # An event is one line, and escapes can make it six times as large as its object.
                    while line := await response.content.readline(max_line_length=sys.maxsize):
                        event = _object_in(line)
                        body = event["object"]
                        if event["type"] == "ERROR":
                            raise ApiError(410, body.get("message", "the watch failed"))
                        since = body["metadata"]["resourceVersion"]
                        if event["type"] != "BOOKMARK":
                            yield event["type"], body
            except ApiError as error:
                if not (opened and error.is_transient):
                    raise
            # Also without an error: a proxy may end every watch at once.
            await asyncio.sleep(max(0.0, began + RETRY_PAUSE - time.monotonic()))

    async def resource(self, api_version: str, kind: str) -> Resource:
        """Looks up a namespaced kind. Raises ApiError 404 if the cluster has none."""
        if (api_version, kind) not in self._known:
            served = await self.get(_root(api_version))
            if served is None:
                raise ApiError(404, f"the cluster does not serve {api_version}; check it, or install its CRD")
            kinds = {each["kind"]: each for each in served["resources"] if "/" not in each["name"]}
            if kind not in kinds:
                raise ApiError(
                    404, f"{api_version} has no kind {kind}.{did_you_mean(kind, kinds)}".rstrip(".")
                )
            if not kinds[kind]["namespaced"]:
                raise ApiError(404, f"{kind} is not namespaced, and a latch sees only its own namespace")
            self._known[api_version, kind] = Resource(api_version, kind, kinds[kind]["name"])
        return self._known[api_version, kind]

    @contextlib.asynccontextmanager
    async def _open(
        self,
        method: str,
        path: str,
        timeout: aiohttp.ClientTimeout,
        params: Params | None,
        headers: Params | None = None,
        data: bytes | None = None,
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        try:
            async with self._session.request(
                method, self._server + path, params=params, data=data, headers=headers, timeout=timeout
            ) as response:
                if response.status >= 400:
                    raise ApiError(response.status, await _complaint_in(response))
                yield response
        except (aiohttp.ClientError, TimeoutError, ValueError) as error:
            # Some of aiohttp's errors print the request's headers, the token among them.
            cause = (
                error.os_error if isinstance(error, aiohttp.ClientConnectorError) else type(error).__name__
            )
            raise ApiError(0, f"no answer from the API server at {self._server} ({cause})") from None


def _object_in(data: bytes) -> Json:
    answer = json.loads(data)
    if not isinstance(answer, dict):
        raise ValueError("not a JSON object")
    return answer


async def _complaint_in(response: aiohttp.ClientResponse) -> str:
    """The API server sends a Status, but a proxy in front of it may send anything."""
    with contextlib.suppress(ValueError):
        message = _object_in(await response.read()).get("message")
        if message and isinstance(message, str):
            return message
    return f"{response.status} {response.reason}"


def _root(api_version: str) -> str:
    return f"/apis/{api_version}" if "/" in api_version else f"/api/{api_version}"
