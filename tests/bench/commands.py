"""The other commands, and kubectl itself, on a small namespace and a large one."""

import json
from contextlib import contextmanager
from functools import partial

from countdownlatch.cluster import api as cluster
from countdownlatch.core.names import MAX_LISTED_PARTIES
from tests.bench.command_line import timers
from tests.bench.frame import meters, row, scaled
from tests.bench.frame.rig import PATIENCE, rig
from tests.support import eventually
from tests.support.space import LATCH, pod_template

SMALL, LARGE = 3, 1_000
GATED = 50  # kubectl makes only five requests a second.


@contextmanager
def terminal():
    with rig() as started:
        yield started, *timers(started.sandbox)


command_row = partial(row, unit="ms", given=terminal, repeats=3)


def manifest(rig, kind, **fields):
    api_version = cluster.LATCHES.api_version if kind == LATCH else "v1"
    body = {"apiVersion": api_version, "kind": kind, "metadata": {"name": next(rig.names)}, **fields}
    path = rig.sandbox.directory / "manifest.json"
    path.write_text(json.dumps(body))
    return path


def waiting_latch(rig):
    name = next(rig.names)
    rig.operated.latch(name, initialCount=1)
    rig.operated.expect(name, phase="Waiting")
    return name


@command_row(f"kubectl apply of a latch with {MAX_LISTED_PARTIES} parties, against a ConfigMap")
def apply(given):
    rig, _, kubectl = given
    spec = {"waitFor": [{"signal": f"party-{number}"} for number in range(MAX_LISTED_PARTIES)]}
    yield (
        lambda: kubectl("apply", "-f", manifest(rig, LATCH, spec=spec)),
        lambda: kubectl("apply", "-f", manifest(rig, "ConfigMap", data={"spec": json.dumps(spec)})),
    )


@command_row("command line, create: against kubectl create")
def create(given):
    rig, ours, kubectl = given
    yield (
        lambda: ours("create", next(rig.names), "--count", "1"),
        lambda: kubectl("create", "-f", manifest(rig, LATCH, spec={"initialCount": 1})),
    )


@command_row("command line, release: against kubectl annotate")
def release(given):
    rig, ours, kubectl = given
    yield (
        lambda: ours("release", waiting_latch(rig)),
        lambda: kubectl("annotate", "latch", waiting_latch(rig), "countdownlatch.io/force-release=true"),
    )


@command_row("command line, wait for a released latch: against kubectl wait")
def wait(given):
    rig, ours, kubectl = given
    rig.operated.latch("open", initialCount=0)
    yield partial(ours, "wait", "open"), partial(kubectl, "wait", "latch/open", "--for=condition=Released")


@command_row("command line, hold: against kubectl patch")
def hold(given):
    def deployment():
        return rig.operated.workload("Deployment", next(rig.names), replicas=0)["metadata"]["name"]

    rig, ours, kubectl = given
    patch = json.dumps({"spec": {"template": {"spec": pod_template("web", "open")["spec"]}}})
    yield (
        lambda: ours("hold", f"deployment/{deployment()}", "--until", "open", "--yes"),
        lambda: kubectl("patch", "deployment", deployment(), "--patch", patch),
    )


@command_row(f"command line, ungate {GATED} pods: against kubectl patch", warm_up=False)
def ungate(given):
    def gated():
        names = [next(rig.names) for _ in range(scaled(GATED))]
        spec = pod_template("web", "absent", schedulerName="nobody")["spec"]
        rig.run(rig.create(cluster.PODS, rig.bare, names, spec))
        return names

    rig, ours, kubectl = given
    patch = "--type=merge", "--patch", json.dumps({"spec": {"schedulingGates": None}})
    yield (
        lambda: gated() and ours("ungate", "-n", rig.bare.name, "--yes"),
        lambda: kubectl("patch", "pods", *gated(), "-n", rig.bare.name, *patch),
    )


def lengthen_chain(rig, length):
    """Each latch waits for the Deployment before it, and holds the next."""
    space, made = rig.operated, len(rig.operated.api.list("Deployment", rig.operated.name, labels="chain"))
    for link in range(made, length):
        space.latch(f"link-{link}", waitFor=[{"kind": "Deployment", "name": f"link-{link - 1}"}])
        spec = {"selector": {"matchLabels": {"app": f"link-{link}"}}}
        spec["template"] = pod_template(f"link-{link}", f"link-{link}")
        space.create("Deployment", f"link-{link}", spec, labels={"chain": ""})
    eventually(lambda: space.status(f"link-{length - 1}").get("heldPods"), PATIENCE)
    plane = rig.sandbox.control_plane
    meters.settle(rig.sandbox.operator.pid, plane.controller_manager.pid)


def inspection(command, length, given):
    rig, ours, kubectl = given
    length = scaled(length)
    lengthen_chain(rig, length)
    subject = [f"deployment/link-{length - 1}"] if command == "why" else []
    yield partial(ours, command, *subject), partial(kubectl, "get", "latches,deployments,pods")


for length in (SMALL, LARGE):
    for command in ("why", "graph", "doctor"):
        command_row(f"command line, {command} over a chain of {length:,}: against kubectl get")(
            partial(inspection, command, length)
        )
