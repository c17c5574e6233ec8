"""What the operator costs while nothing happens: its memory, and its requests to the API server."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from datetime import UTC, datetime

from countdownlatch.sandbox import Sandbox, pods
from countdownlatch.sandbox.control_plane import NODE_NAME
from countdownlatch.sandbox.data import STARTUP_EXAMPLE, data_file
from tests.bench.frame import meters, row, scaled
from tests.support import eventually
from tests.support.api import Api
from tests.support.space import Space, pod_template

SETTLE = 3
REST = 60
PODS, PODS_BESIDE_THE_LATCH = 10_000, 2_000

ONCE = {"repeats": 1, "warm_up": False}


def resident_mb(process):
    time.sleep(SETTLE)
    return meters.resident_mb(process.pid)


@contextmanager
def holding_the_example(sandbox):
    """A running operator, with the start-up example's two latches waiting and its three pods held."""
    sandbox.operator.start()
    sandbox.control_plane.kubectl("apply", "-f", data_file(STARTUP_EXAMPLE))
    with closing(Api(sandbox.control_plane)) as api:
        space = Space(api, "default")
        space.expect("database", phase="Waiting", heldPods=1)
        space.expect("backend", phase="Waiting", heldPods=2)
        yield space


@row("memory, idle", unit="MB", at_most=120, repeats=3, warm_up=False)
def idle():
    def after_a_start():
        sandbox.operator.stop()
        return resident_mb(sandbox.operator.start())

    with Sandbox(operator=False) as sandbox, holding_the_example(sandbox):
        yield after_a_start, None


@row(f"memory added by {PODS:,} unrelated pods", unit="MB", at_most=10, **ONCE)
def unrelated_pods():
    def run_pod(number):
        """Like any pod, it is unscheduled at first, and so passes through the operator's watch."""
        namespace = "default" if number < scaled(PODS_BESIDE_THE_LATCH) else "others"
        name, template = f"other-{number}", pod_template("other", schedulerName="nobody")
        template["metadata"]["name"] = name
        pod = space.api.create({"kind": "Pod", **template}, namespace)
        binding = {"metadata": {"name": name}, "target": {"name": NODE_NAME}}
        space.api.request("POST", f"/api/v1/namespaces/{namespace}/pods/{name}/binding", json=binding)
        running = pods.ready(pod, datetime.now(UTC))
        space.api.patch("Pod", name, running, namespace, subresource="status")

    def caught_up_mb(marker):
        """A marker pod's arrival shows that the operator has read all that came before it."""
        running = pods.ready(space.pod(marker), datetime.now(UTC))
        space.api.patch("Pod", marker, running, space.name, subresource="status")
        eventually(lambda: f"Pod/{marker}" in space.status("markers").get("arrived", ()), timeout=120)
        return resident_mb(sandbox.operator)

    def added():
        before = caught_up_mb("before")
        with ThreadPoolExecutor(4) as workers:
            list(workers.map(run_pod, range(scaled(PODS))))
        after = caught_up_mb("after")
        sandbox.operator.stop()
        sandbox.operator.start()
        return max(after, caught_up_mb("restarted")) - before

    with Sandbox(operator=False) as sandbox, holding_the_example(sandbox) as space:
        space.api.create({"kind": "Namespace", "metadata": {"name": "others"}})
        names = ["before", "after", "restarted", "never"]
        space.latch("markers", waitFor=[{"kind": "Pod", "name": name} for name in names], latchTimeoutMs=0)
        yield added, None


def audit_operator(sandbox):
    """Gives the operator an account of its own. Returns a function that lists the verbs of its requests."""
    plane = sandbox.control_plane
    policy, log = sandbox.directory / "audit-policy.json", sandbox.directory / "audit.log"
    rule = {
        "level": "Metadata",
        "users": ["system:serviceaccount:default:operator"],
        "omitStages": ["ResponseStarted", "ResponseComplete"],
    }
    policy.write_text(json.dumps({"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": [rule]}))
    plane.stop()
    plane.api_server.command += [f"--audit-policy-file={policy}", f"--audit-log-path={log}"]
    plane.start()
    meters.give_account(sandbox.operator, plane)
    return lambda: [json.loads(line)["verb"] for line in log.read_text().splitlines()]


@row(f"API requests other than watches, {REST} s at rest", unit="requests", at_most=0, **ONCE)
def at_rest():
    def requests():
        time.sleep(SETTLE)
        earlier = len(verbs())
        assert earlier, "the audit log does not see the operator"
        time.sleep(scaled(REST))
        return sum(verb != "watch" for verb in verbs()[earlier:])

    with Sandbox(operator=False) as sandbox:
        verbs = audit_operator(sandbox)
        with holding_the_example(sandbox):
            yield requests, None
