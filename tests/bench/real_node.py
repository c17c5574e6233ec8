"""Real containers on a real node: how soon an application starts, and what it costs to wait.

The dependency is a Pod that no node runs, so that the benchmark itself makes it Ready and knows when. The end
is the container runtime's time for the application's first line. With many pods it is that of the last.
"""

import shutil
import time
from collections import defaultdict
from contextlib import ExitStack, closing, contextmanager
from datetime import UTC, datetime
from functools import cached_property
from itertools import count

from countdownlatch.sandbox import CRD, Operator, RedisServer, data_file, pods, program, scratch_directory
from tests.bench.frame import Row, meters, rows, scaled
from tests.e2e.namespace import Namespace
from tests.e2e.node import busybox_image, operator_image, pack_files, real_node
from tests.e2e.node.archive import libraries
from tests.support import eventually
from tests.support.api import Api
from tests.support.space import LATCH, Space, gate

POLL_SECONDS = 2
SOME, MANY = 20, 100
WINDOW = 10
PATIENCE = 600

_IDLE = "sleep inf"  # Every pod's pause container runs this too.
_APPLICATION = ["sh", "-c", f"echo first-instruction; exec {_IDLE}"]
_NO_GATES = {"spec": {"schedulingGates": None}}


def is_ready(dependency):
    path = '{.status.conditions[?(@.type=="Ready")].status}'
    return f"""[ "$(kubectl get pod {dependency} -o 'jsonpath={path}')" = True ]"""


class Cluster:
    """The ways to wait are methods, each of which gives the pod spec for it."""

    def __init__(self, node, api, directory, servers):
        self._node, self._names = node, (f"dependency-{number}" for number in count(100))
        self._phases = defaultdict(lambda: meters.phases(POLL_SECONDS))
        self._logs = Namespace("default", node.control_plane.kubeconfig)
        self.space, self.directory, self.servers = Space(api, "default"), directory, servers
        self.requests = meters.Requests(node.control_plane, api)
        busybox, kubectl = busybox_image(), program("kubectl")
        shell = {f"/bin/{applet}": "busybox" for applet in ("sh", "sleep", "[")}
        files = {"/bin/kubectl": kubectl, "/bin/busybox": shutil.which("busybox"), **libraries(kubectl)}
        tools = pack_files("kubectl:bench", files, links=shell, env=["HOME=/tmp"])
        node.load(busybox, tools)
        self._application, self._tools = busybox.name, tools.name

    def gated(self, name):
        return {"schedulingGates": [{"name": gate(name)}], "containers": [self._main()]}

    def gated_by_hand(self, name):
        return self.gated(name) | {"schedulingGates": [{"name": "by-hand"}]}

    def warm(self, name):
        command = ["countdownlatch", "wait", name, "--", *_APPLICATION]
        return {"containers": [self._main(image=self._operator_image, command=command)]}

    def polling(self, name):
        return self.after_init("sh", "-c", f"until {is_ready(name)}; do sleep {POLL_SECONDS}; done")

    def kubectl_wait(self, name):
        return self.after_init("kubectl", "wait", f"pod/{name}", "--for=condition=Ready", "--timeout=1h")

    def after_init(self, *command):
        init = {"name": "wait", "image": self._tools, "command": command}
        return {"initContainers": [init], "containers": [self._main()]}

    def seconds_to_start(self, way, size):
        with self.waiting(way, size) as name:
            ready = pods.ready(self.space.get("Pod", name), datetime.now(UTC))
            # Both a polling container and the kubelet look at intervals.
            time.sleep(next(self._phases[way, size]))
            began = datetime.now(UTC)
            self.space.api.patch("Pod", name, ready, self.space.name, subresource="status")
            if way == self.gated_by_hand:
                for number in range(size):
                    self.space.api.patch("Pod", f"{name}-{number}", _NO_GATES, self.space.name)
            started = self._when_all(name, size, lambda pod: pod["status"]["phase"] == "Running")
            times = [eventually(lambda pod=pod: self._logs.printed_at(pod, "first-instr")) for pod in started]
            assert min(times) > began, "a pod did not wait"
            return (max(times) - began).total_seconds()

    @contextmanager
    def waiting(self, way, size):
        """Yields the name of a new dependency and of its latch, once `size` pods have come to rest on it."""
        space, name, others = self.space, next(self._names), len(meters.pids_running(_IDLE))
        space.create("Pod", name, {"schedulerName": "nobody", "containers": [self._main()]})
        if way in (self.gated, self.warm):
            space.latch(name, waitFor=[{"kind": "Pod", "name": name}], latchTimeoutMs=0)
            space.expect(name, phase="Waiting")
        spec = way(name) | {"terminationGracePeriodSeconds": 0}
        for number in range(size):
            space.create("Pod", f"{name}-{number}", spec, labels={"app": name})
        if way == self.gated:
            space.expect(name, heldPods=size)
        elif way != self.gated_by_hand:
            self._when_all(name, size, _runs_a_container)
        meters.settle(*self.servers, *meters.pids_running(name), patience=20)
        yield name
        for pod in (name, *(f"{name}-{number}" for number in range(size))):
            space.delete("Pod", pod)
        space.delete(LATCH, name)
        _patiently(lambda: len(meters.pids_running(_IDLE)) <= others)

    def _when_all(self, name, size, condition):
        return _patiently(lambda: sum(map(condition, found := self.space.pods(name))) == size and found)

    def _main(self, **fields):
        return {"name": "main", "image": self._application, "command": _APPLICATION, **fields}

    @cached_property
    def _operator_image(self):
        image = operator_image()
        self._node.load(image)
        return image.name


def _runs_a_container(pod):
    states = (*pod["status"].get("initContainerStatuses", ()), *pod["status"].get("containerStatuses", ()))
    return any("running" in each["state"] for each in states)


def _patiently(check):
    """Looks seldom, and not at once, so as to take no processor from what is being timed."""
    return eventually(lambda: time.sleep(0.4) or check(), PATIENCE)


@contextmanager
def cluster():
    with real_node() as node, scratch_directory() as directory, ExitStack() as stack:
        plane = node.control_plane
        plane.install_crd(data_file(CRD))
        plane.kubectl("create", "role", "waiter", "--verb=get,list,watch", "--resource=pods,countdownlatches")
        plane.kubectl("create", "rolebinding", "waiter", "--role=waiter", "--serviceaccount=default:default")
        redis = [stack.enter_context(RedisServer(directory)) for _ in range(3)]
        operator = Operator(directory, plane.kubeconfig, [server.url for server in redis])
        meters.give_account(operator, plane)
        api = stack.enter_context(closing(Api(plane)))
        servers = [process.pid for process in (stack.enter_context(operator), *redis)]
        yield Cluster(node, api, directory, servers)


ON_THE_NODE = {"given": cluster, "isolated": True, "warm_up": False}


@rows(
    Row("start 1 pod: gate against a polling init container", "s", times_less=3),
    Row("start 1 pod: gate against kubectl wait", "s"),
    Row("start 1 pod: gate against a bare client that takes it off", "s"),
    Row("start 1 pod: warm hold against kubectl wait", "s", times_less=10),
    repeats=21,  # A polling container's time varies tenfold with the moment.
    **ON_THE_NODE,
)
def one_pod(node):
    def ours():
        gated, warm = (node.seconds_to_start(way, 1) for way in (node.gated, node.warm))
        return gated, gated, gated, warm

    def others():
        ways = node.polling, node.kubectl_wait, node.gated_by_hand
        polling, watching, by_hand = (node.seconds_to_start(way, 1) for way in ways)
        return polling, watching, by_hand, watching

    yield ours, others


@rows(
    Row(f"start {SOME} pods: gate against kubectl wait", "s"),
    Row(f"start {SOME} pods: warm hold against kubectl wait", "s", times_less=10),
    repeats=3,
    **ON_THE_NODE,
)
def some_pods(node):
    yield (
        lambda: [node.seconds_to_start(way, scaled(SOME)) for way in (node.gated, node.warm)],
        lambda: [node.seconds_to_start(node.kubectl_wait, scaled(SOME))] * 2,
    )


@rows(
    Row(f"{MANY} waiting pods: CPU against polling init containers", "% of a core", times_less=50),
    Row(f"{MANY} waiting pods: API requests other than watches", "requests/s", at_most=0, absolute=True),
    repeats=3,
    **ON_THE_NODE,
)
def cost(node):
    """Ours is the whole of the operator and Redis. Theirs is the containers, and not the API server."""
    switch = node.directory / "switch" / "on"
    switch.parent.mkdir()

    def switched(name):
        # Or the first pods' polling would leave no processor to start the others.
        poll = f"[ -e /switch/on ] && {is_ready(name)}"
        spec = node.after_init("sh", "-c", f"until {poll}; do sleep {POLL_SECONDS}; done")
        spec["initContainers"][0]["volumeMounts"] = [{"name": "switch", "mountPath": "/switch"}]
        return spec | {"volumes": [{"name": "switch", "hostPath": {"path": str(switch.parent)}}]}

    def used_by(pids):
        requests, cpu, began = node.requests.made(), meters.cpu_seconds(pids), time.monotonic()
        time.sleep(WINDOW)
        requests, cpu = node.requests.made() - requests, meters.cpu_seconds(pids) - cpu
        seconds = time.monotonic() - began
        return 100 * cpu / seconds, requests / seconds

    def gates():
        with node.waiting(node.gated, scaled(MANY)):
            return used_by(node.servers)

    def polling():
        with node.waiting(switched, scaled(MANY)) as name:
            shells = meters.pids_running(name)
            assert len(shells) == scaled(MANY)
            switch.touch()
            # Each kubectl's first run also fills its discovery cache.
            _patiently(lambda: all(meters.cpu_seconds([shell]) > 0.03 for shell in shells))
            figures = used_by(shells)
            switch.unlink()
            return figures

    yield gates, polling
