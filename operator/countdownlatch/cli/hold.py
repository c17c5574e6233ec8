"""The `hold` command and its options."""

import gc
from typing import IO, Any

import click

from countdownlatch.cli.kinds import POD, WORKLOADS, parse_objects
from countdownlatch.cli.options import cluster_option, cluster_options, yes_option
from countdownlatch.cli.output import Mark, say
from countdownlatch.core.names import split_list


class _File(click.File):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> IO[Any]:
        return super().convert(value.removeprefix("="), param, ctx)  # kubectl takes -f=FILE.


@click.command()
@click.argument("workloads", metavar="KIND/NAME...", nargs=-1, required=True)
@click.option("--until", multiple=True, metavar="[NAMESPACE/]NAME[_ROUND]", help="The latch. Repeatable.")
@click.option("--round", "round_", metavar="ROUND", help="The round of each latch.")
@click.option("--remove", is_flag=True, help="Take those gates off, or all of ours without --until.")
@click.option("-f", "--filename", "files", type=_File("rb"), multiple=True, help="Manifests, or - for stdin.")
@click.option("--dry-run", is_flag=True, help="Say what would happen in the cluster, and change nothing.")
@yes_option
@cluster_options
def hold(
    workloads: tuple[str, ...],
    until: tuple[str, ...],
    round_: str | None,
    remove: bool,
    files: tuple[IO[bytes], ...],
    dry_run: bool,
    yes: bool,
) -> None:
    """Make a workload's pods wait for a latch.

    On a live workload, it first says what the rollout will do to capacity. With -f it prints the edited
    manifests and needs no cluster, which makes it a Helm post-renderer.

    \b
      countdownlatch hold deployment/web --until backend
      countdownlatch hold -f app.yaml job/seed --until infra/database_v2
    """
    from countdownlatch.cli.hold_request import Request, Subject, parse_until

    # An empty --until, as from an unset variable, must not come to mean every gate.
    latches = [parse_until(item, round_) for each in until for item in split_list(each) or [""]]
    if not latches and (round_ is not None or not remove):
        raise click.UsageError("name the latch with --until NAME")
    request = Request(
        [Subject(*each) for each in parse_objects(workloads, (*WORKLOADS, POD))], latches, remove
    )
    if len(files) > 1:
        raise click.UsageError("give -f once: run it for each file, or join them with `---` lines")
    if not files:
        from countdownlatch.cli.hold_live import hold_live

        hold_live(request, yes=yes, dry_run=dry_run)
        return

    from countdownlatch.cli.manifests import hold_in_stream

    # A List is one document, so all its nodes live at once, and each collection would walk them in vain.
    gc.disable()
    try:
        text, changes = hold_in_stream(files[0].read(), request, cluster_option("namespace") or "")
    finally:
        gc.enable()
    click.echo(text.encode(), nl=False)
    for change in changes:
        say(Mark.DONE, change.describe())
        for warning in change.warnings:
            say(Mark.WARNING, warning)
