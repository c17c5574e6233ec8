"""`countdownlatch demo` and `countdownlatch sandbox`, run as a user runs them."""

import os
import re
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest

from countdownlatch.sandbox import program


@contextmanager
def running(command, directory):
    """The command, with its temporary files in `directory`, which it must leave empty."""
    program("kubectl"), program("redis-server")  # Or their download would show on stderr.
    with subprocess.Popen(
        # A background job inherits SIGINT as ignored.
        ["env", "--default-signal=INT", sys.executable, "-m", "countdownlatch", command],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        cwd=directory,
        env=os.environ | {"TMPDIR": str(directory)},
    ) as process:
        try:
            yield process
        finally:
            process.kill()
    assert not list(directory.iterdir())


def read_until(process, words):
    text = ""
    while words not in text:
        line = process.stdout.readline()
        assert line, process.stderr.read()
        text += line
    return text


def test_the_demo_tells_the_whole_story_in_plain_text(tmp_path):
    with running("demo", tmp_path) as demo:
        output, errors = demo.communicate()
    assert (demo.returncode, errors) == (0, "")
    assert "\x1b" not in output
    story = [
        "runs no containers",
        r"api-\S+ +0/1 +SchedulingGated",
        "backend +3 +Waiting",
        "database +0 +Released",
        "backend +2 +Waiting",
        "kills the Redis server",
        "backend +1 +Waiting",
        "backend +0 +Released",
        r"api-\S+ +<none> +sandbox",
    ]
    assert re.search(".*".join(story), output, re.DOTALL), output


@pytest.mark.parametrize("command, cue, status", [("demo", "== 2.", 130), ("sandbox", "Ctrl-C stops", 0)])
def test_ctrl_c_leaves_nothing_and_prints_no_traceback(command, cue, status, tmp_path):
    with running(command, tmp_path) as process:
        read_until(process, cue)
        process.send_signal(signal.SIGINT)
        _, errors = process.communicate()
    assert process.returncode == status
    assert errors.strip() in ("", "Aborted!")


def test_the_sandboxs_exports_are_enough_for_its_commands(tmp_path):
    with running("sandbox", tmp_path) as sandbox:
        exports = re.findall(r"export .*", read_until(sandbox, "Ctrl-C stops"))
        commands = [
            "countdownlatch create gate --count 1",
            "kubectl latch status gate",
            "kubectl __complete latch status g",
        ]
        shell = subprocess.run(
            ["sh", "-ec", "\n".join([*exports, *commands])],
            capture_output=True,
            text=True,
            env={"PATH": os.defpath},
        )
        sandbox.terminate()
        sandbox.communicate()
    assert shell.returncode == 0, shell.stderr
    assert "0 of 1  Waiting" in shell.stdout
    assert "gate" in shell.stdout.splitlines()


def test_help_loads_no_heavy_library():
    trace = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "countdownlatch", "--help"], capture_output=True, text=True
    )
    imported = set(re.findall(r"\| +(\w+)$", trace.stderr, re.MULTILINE))
    assert "click" in imported
    assert not imported & {"aiohttp", "kopf", "kubernetes", "redis", "rich", "yaml"}
