"""What a proxy in front of the API server may answer in its place."""

import asyncio
import json
from contextlib import aclosing, asynccontextmanager

import pytest
from aiohttp import test_utils, web
from kubernetes.aio.client import Configuration

from countdownlatch.cluster import api as cluster
from countdownlatch.cluster.connection import Connection
from countdownlatch.controller import pods
from tests.support.space import pod_template

POD = pod_template("web", "db")
POD["metadata"] |= {"namespace": "shop", "name": "web", "uid": "1", "resourceVersion": "2"}
NO_PODS = 200, b'{"metadata": {"resourceVersion": "1"}, "items": []}'
ONE_POD = 200, json.dumps({"metadata": {"resourceVersion": "2"}, "items": [POD]}).encode()
ADDED = 200, json.dumps({"type": "ADDED", "object": POD}).encode() + b"\n"

ODD = {
    "an error that is not a Status": (502, b'"bad gateway"'),
    "an error whose message is not text": (503, b'{"message": {"code": 14}}'),
    "bytes that are not text": (200, b"\x1f\x8b\x08\n"),
    "JSON that is not an object": (200, b"null\n"),
    "an object of another kind": (200, b'{"login": "required"}\n'),
}


@asynccontextmanager
async def answering(lists=(), watches=()):
    """A client of a server that gives these answers in turn, and then the last one for ever."""
    answers = {False: list(lists), True: list(watches)}

    async def answer(request):
        left = answers["watch" in request.query]
        status, body = left.pop(0) if len(left) > 1 else left[0]
        return web.Response(status=status, body=body, content_type="application/json")

    async with test_utils.RawTestServer(answer) as server:
        connection = Connection(Configuration(host=str(server.make_url(""))), "default")
        async with cluster.Api(connection) as api:
            yield api


@pytest.mark.parametrize("odd", ODD.values(), ids=ODD)
@pytest.mark.parametrize("asked", ["list", "watch"])
async def test_the_watch_on_pods_outlives(asked, odd, monkeypatch):
    monkeypatch.setattr(pods, "RETRY_PAUSE", 0)
    monkeypatch.setattr(cluster, "RETRY_PAUSE", 0)
    lists, watches = ([odd, ONE_POD], [ADDED]) if asked == "list" else ([NO_PODS], [odd, ADDED])
    noted = asyncio.Queue()
    async with answering(lists, watches) as api, asyncio.timeout(20), asyncio.TaskGroup() as tasks:
        watching = tasks.create_task(pods.watch_pods(api, None, lambda _, holds: noted.put_nowait(holds)))
        assert [hold.pod for hold in await noted.get()] == ["web"]
        watching.cancel()


@pytest.mark.parametrize("odd", ODD.values(), ids=ODD)
async def test_a_list_has_one_kind_of_error(odd):
    async with answering([odd]) as api:
        with pytest.raises(cluster.ApiError) as caught:
            await api.list(cluster.PODS.path())
    assert caught.value.is_transient


async def test_a_watch_that_ends_at_once_is_reopened_only_after_a_pause(monkeypatch):
    monkeypatch.setattr(cluster, "RETRY_PAUSE", 3600)
    pauses, sleep = [], asyncio.sleep
    monkeypatch.setattr(asyncio, "sleep", lambda seconds: pauses.append(seconds) or sleep(0))
    async with (
        answering(watches=[(200, b"")] * 3 + [ADDED]) as api,
        aclosing(api.watch(cluster.PODS.path(), "1")) as changes,
    ):
        assert [(await anext(changes))[0] for _ in range(2)] == ["OPENED", "ADDED"]
    assert sum(seconds > 0 for seconds in pauses) == 3
