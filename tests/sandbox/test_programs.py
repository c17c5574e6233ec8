import platform
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from countdownlatch.sandbox import Sandbox, SandboxError, program, programs


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))


def test_an_unsupported_platform_is_pointed_to_kind(monkeypatch):
    monkeypatch.setattr(platform, "system", lambda: "Darwin")
    monkeypatch.setattr(platform, "machine", lambda: "arm64")
    with pytest.raises(SandboxError, match=r"\A.*this is Darwin arm64.* kind .*\Z"), Sandbox():
        pass


def test_without_rattler_the_message_names_the_extra(empty_cache, monkeypatch):
    monkeypatch.setitem(sys.modules, "rattler", None)
    with pytest.raises(SandboxError, match=r"pip install '\.\[sandbox\]'"):
        program("etcd")


def test_a_cache_that_cannot_be_made_is_named(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "file"))
    with pytest.raises(SandboxError, match=r"Cannot write to .*set XDG_CACHE_HOME"):
        program("etcd")


def test_an_interrupted_fetch_is_redone_once_for_all_who_wait(empty_cache, monkeypatch):
    fetches = []

    def fetch(prefix, pins):
        fetches.append(prefix)
        prefix.mkdir()
        (prefix / f"attempt-{len(fetches)}").touch()
        if len(fetches) == 1:
            raise KeyboardInterrupt
        time.sleep(0.1)  # A slow download, for the others to run into.

    monkeypatch.setattr(programs, "_fetch", fetch)
    with pytest.raises(KeyboardInterrupt):
        program("etcd")
    with ThreadPoolExecutor() as pool:
        (etcd,) = set(pool.map(program, ["etcd"] * 4))

    assert len(fetches) == 2
    assert [path.name for path in etcd.parents[1].glob("attempt-*")] == ["attempt-2"]
