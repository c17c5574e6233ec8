"""Pinned programs from conda-forge, fetched on first use into the user's cache folder.

Each package set has a folder of its own, named after its pins. Conda packages embed their path, so a set is
installed in place, under a lock, and counts only once a marker has been written last.
"""

import hashlib
import importlib.util
import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from countdownlatch.sandbox.errors import SandboxError
from countdownlatch.sandbox.lifeline import child_group


class PackageSet(NamedTuple):
    pins: tuple[str, ...]
    programs: tuple[str, ...]


PACKAGE_SETS = {
    "kubernetes": PackageSet(
        ("kubernetes-server==1.34.3", "kubernetes-client==1.34.3", "etcd==3.4.16"),
        (
            "etcd",
            "kube-apiserver",
            "kube-controller-manager",
            "kube-scheduler",
            "kubectl",
            "kubelet",
            "kube-proxy",
        ),
    ),
    "redis": PackageSet(("redis-server==8.8.0", "openssl=3"), ("redis-server", "redis-cli", "openssl")),
    "redis7": PackageSet(("redis-server==7.0.12",), ("redis-server",)),
    "valkey": PackageSet(("valkey-server==9.1.0",), ("valkey-server",)),
    "helm4": PackageSet(("kubernetes-helm==4.2.0",), ("helm",)),
    "helm3": PackageSet(("kubernetes-helm==3.19.0",), ("helm",)),
    "coredns": PackageSet(("coredns==1.8.4",), ("coredns",)),
    "python": PackageSet(("python=3.13", "pip", "libstdcxx"), ("python",)),
}


def program(name: str, package_set: str | None = None) -> Path:
    """The path of a program, from the named set or else from the first that has it."""
    require_supported_platform()
    for set_name, packages in PACKAGE_SETS.items():
        if name in packages.programs and package_set in (None, set_name):
            return _installed(set_name, packages.pins) / "bin" / name
    raise SandboxError(f"{name} is not in {package_set or 'any package set'}.")


def require_supported_platform() -> None:
    system, machine = platform.system(), platform.machine()
    if (system, machine) != ("Linux", "x86_64"):
        raise SandboxError(
            f"The sandbox runs only on Linux x86_64, and this is {system} {machine}: "
            "make a cluster with kind (https://kind.sigs.k8s.io) and run the operator there."
        )


def _installed(set_name: str, pins: tuple[str, ...]) -> Path:
    import fcntl  # Windows has none, and must get as far as the message above.

    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute() / "countdownlatch"
    prefix = cache / f"{set_name}-{hashlib.sha256(' '.join(pins).encode()).hexdigest()[:8]}"
    complete = prefix / ".complete"
    if complete.exists():
        return prefix
    if importlib.util.find_spec("rattler") is None:
        raise SandboxError("The sandbox needs py-rattler: in the repository, run pip install '.[sandbox]'")
    try:
        cache.mkdir(parents=True, exist_ok=True)
        with prefix.with_name(f"{prefix.name}.lock").open("w") as lock:
            print(f"Fetching {', '.join(pins)} from conda-forge into {cache} (once)", file=sys.stderr)
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not complete.exists():
                shutil.rmtree(prefix, ignore_errors=True)
                _fetch(prefix, pins)
                complete.touch()
    except OSError as error:
        raise SandboxError(f"Cannot write to {cache} ({error.strerror}): set XDG_CACHE_HOME.") from error
    return prefix


def _fetch(prefix: Path, pins: tuple[str, ...]) -> None:
    result = subprocess.run(
        [sys.executable, "-P", Path(__file__).with_name("fetch.py"), prefix, *pins],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        text=True,
        process_group=child_group(),
    )
    if result.returncode:
        reason = " ".join(result.stdout.split()) or f"exit status {result.returncode}"
        raise SandboxError(f"Could not fetch {', '.join(pins)} from conda-forge: {reason}")
