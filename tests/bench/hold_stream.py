"""Whole runs of `hold -f -`, against a bare Python process that loads and dumps the same YAML in C."""

import subprocess
import sys
import time

import yaml

from countdownlatch.sandbox import scratch_directory
from tests.bench.command_line import OURS, installed
from tests.bench.frame import row, scaled

# Each Deployment is about 1 KB.
FEW = 10
MANY = 1_000

HOLD = [OURS, "hold", "-f", "-", "deployment/app-0", "--until", "backend"]
LOAD_AND_DUMP = [
    sys.executable,
    "-c",
    "import sys, yaml; "
    "documents = yaml.load_all(sys.stdin.buffer.read(), yaml.CSafeLoader); "
    "sys.stdout.write(yaml.dump_all(documents, Dumper=yaml.CSafeDumper, sort_keys=False))",
]


def deployment(name):
    env = [{"name": f"SETTING_{number}", "value": f"value-{number}"} for number in range(12)]
    return {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": name, "labels": {"app": name}},
        "spec": {
            "replicas": 2,
            "selector": {"matchLabels": {"app": name}},
            "template": {
                "metadata": {"labels": {"app": name}},
                "spec": {"containers": [{"name": "main", "image": "app:1", "env": env}]},
            },
        },
    }


def deployments(number):
    return [deployment(f"app-{each}") for each in range(scaled(number))]


def against_pyyaml(documents):
    manifests = yaml.dump_all(documents, Dumper=yaml.CSafeDumper, sort_keys=False, encoding="utf-8")
    with scratch_directory() as directory:

        def milliseconds(command, expected):
            began = time.perf_counter()
            done = subprocess.run(command, input=manifests, env=installed(directory), capture_output=True)
            took = time.perf_counter() - began
            assert done.returncode == 0 and expected in done.stdout, done.stderr
            return took * 1000

        yield (
            lambda: milliseconds(HOLD, b"countdownlatch.io/backend"),
            lambda: milliseconds(LOAD_AND_DUMP, b"app-0"),
        )


@row(f"hold -f, a stream of {FEW} Deployments", unit="ms")
def small_stream():
    yield from against_pyyaml(deployments(FEW))


@row(f"hold -f, a stream of {MANY:,} Deployments", unit="ms", repeats=3)
def large_stream():
    yield from against_pyyaml(deployments(MANY))


@row(f"hold -f, a List of {MANY:,} Deployments", unit="ms", repeats=3)
def large_list():
    yield from against_pyyaml([{"apiVersion": "v1", "kind": "List", "items": deployments(MANY)}])
