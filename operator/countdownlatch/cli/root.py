"""The entry point, and the commands that run servers. Imports wait for a command, to keep `--help` quick."""

import atexit
import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager

import click

from countdownlatch.cli.commands import commands
from countdownlatch.cli.failures import without_tracebacks
from countdownlatch.cli.hold import hold
from countdownlatch.cli.options import cluster_option, cluster_options
from countdownlatch.cli.output import safe

_SHORT_COMMANDS = {**commands.commands, "hold": hold}


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> object:
        if os.environ.get("NO_COLOR"):
            ctx.color = False
        with without_tracebacks():
            return super().invoke(ctx)


@click.group(
    cls=_Commands,
    commands=dict(_SHORT_COMMANDS),  # A copy, or the servers below would join the short commands.
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@cluster_options
@click.version_option(package_name="countdownlatch")
@click.pass_context
def main(ctx: click.Context) -> None:
    """Hold pods until the things they depend on are done."""
    if ctx.invoked_subcommand in _SHORT_COMMANDS:
        # Imports and long lists make many objects and little garbage. Looking for it takes a tenth of a run.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)


@main.command()
@cluster_options
def operator() -> None:
    """Run the controller.

    It reads the usual kubeconfig or in-cluster settings, and Redis URLs from COUNTDOWNLATCH_REDIS.
    """
    if cluster_option("namespace"):
        raise click.UsageError(
            "the operator takes its namespaces from COUNTDOWNLATCH_NAMESPACES, not from -n"
        )
    from countdownlatch.controller.main import run_operator

    run_operator(cluster_option("kubeconfig"), cluster_option("context"))


@contextmanager
def _with_whole_logs() -> Iterator[None]:
    """A sandbox's error ends in a log that is deleted with it. Cut to one line, it would lose the cause."""
    from countdownlatch.sandbox import SandboxError

    try:
        yield
    except SandboxError as error:
        raise click.ClickException("\n".join(map(safe, str(error).splitlines()))) from None


@main.command()
def demo() -> None:
    """Watch latches order an application's start-up.

    It runs on a throwaway local cluster, with no Docker and no root, and needs the `sandbox` extra.
    """
    from countdownlatch.sandbox.demo import run_demo

    with _with_whole_logs():
        run_demo()


@main.command()
def sandbox() -> None:
    """Run a throwaway local cluster until Ctrl-C.

    It has the operator and three Redis nodes, and needs the `sandbox` extra.
    """
    from countdownlatch.sandbox.by_hand import run_sandbox

    with _with_whole_logs():
        run_sandbox()


@main.command("generate-password", hidden=True)
@click.argument("secret")
@click.option("--key", default="password")
def generate_password(secret: str, key: str) -> None:
    """Put a random password in SECRET, unless it has one. The chart runs this before the operator."""
    import asyncio

    from countdownlatch.cluster import password

    generated = asyncio.run(password.generate_password(secret, key))
    click.echo(f"Secret {secret} {'now' if generated else 'already'} has a password.")
