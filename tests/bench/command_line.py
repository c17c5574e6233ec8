"""Whole runs of the command line, from the start of its process to the end, against kubectl."""

import itertools
import subprocess
import sysconfig
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

from countdownlatch.sandbox import Sandbox, program, scratch_directory
from tests.bench.frame import row
from tests.support.api import Api
from tests.support.space import LATCH, Space

OURS = Path(sysconfig.get_path("scripts"), "countdownlatch")
LATCHES = 10_000


def milliseconds(command, env):
    began = time.perf_counter()
    subprocess.run(command, env=env, check=True, capture_output=True)
    return (time.perf_counter() - began) * 1000


@contextmanager
def one_waiting_latch():
    with Sandbox() as sandbox, closing(Api(sandbox.control_plane)) as api:
        space = Space(api, "default")
        space.latch("go", initialCount=100, latchTimeoutMs=0)
        space.expect("go", phase="Waiting")
        yield sandbox, space


def installed(directory):
    """As after pip install, every module has bytecode, once the warm-up has run."""
    return {"PYTHONPYCACHEPREFIX": str(directory / "bytecode")}


def timers(sandbox):
    env = sandbox.control_plane.kubectl_env | installed(sandbox.directory)
    kubectl = program("kubectl")
    return lambda *words: milliseconds([OURS, *words], env), lambda *words: milliseconds(
        [kubectl, *words], env
    )


@row("command line, --help", unit="ms", at_most=150)
def help_text():
    with scratch_directory() as directory:
        yield lambda: milliseconds([OURS, "--help"], installed(directory)), None


@row("command line, arrive: time beyond kubectl annotate", unit="ms", at_most=500)
def arrive():
    with one_waiting_latch() as (sandbox, _):
        (ours, kubectl), parties = timers(sandbox), map(str, itertools.count())

        def beyond():
            theirs = kubectl("annotate", "latch", "go", f"arrived.countdownlatch.io/{next(parties)}=true")
            return ours("arrive", "go", "--as", next(parties)) - theirs

        yield beyond, None


@row("command line, status NAME: time beyond kubectl get", unit="ms", at_most=500)
def status():
    with one_waiting_latch() as (sandbox, _):
        ours, kubectl = timers(sandbox)
        yield lambda: ours("status", "go") - kubectl("get", "latch", "go"), None


@row(f"command line, status -A over {LATCHES:,} latches", unit="ms", at_most=2)
def many():
    """Each has a copy of a status that the operator wrote."""
    with one_waiting_latch() as (sandbox, space):
        model = space.get(LATCH, "go")
        sandbox.operator.stop()

        def copy(number):
            space.latch(f"copy-{number}", **model["spec"])
            space.api.patch_status(LATCH, f"copy-{number}", model["status"], space.name)

        with ThreadPoolExecutor(8) as pool:
            list(pool.map(copy, range(1, LATCHES)))
        ours, kubectl = timers(sandbox)
        yield lambda: ours("status", "-A"), lambda: kubectl("get", "latches", "-A")
