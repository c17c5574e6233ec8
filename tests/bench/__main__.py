"""`python -m tests.bench`. Each module in this folder is a group, and registers its rows with `frame`."""

import os
import sys
from pathlib import Path

import click

from tests.bench.frame import SCALE_VARIABLE
from tests.bench.frame.results import HEADER, latest
from tests.bench.frame.running import discover, matching, run

KEPT = Path(__file__).parents[2] / ".bench_cache"


@click.command()
@click.argument("words", nargs=-1)
@click.option("--repeats", type=click.IntRange(1), help="In place of each row's own number.")
@click.option("--scale", type=click.FloatRange(0.01, 1), default=1.0, help="Shrink the work, to try a row.")
@click.option("--list", "only_list", is_flag=True, help="Name the groups and rows, and measure nothing.")
@click.option(
    "--publish", is_flag=True, help="Put each row's latest result in the docs, and measure nothing."
)
def main(words, repeats, scale, only_list, publish):
    """Measure the groups named by WORDS and the rows whose name contains one, or else all."""
    os.environ[SCALE_VARIABLE] = str(scale)
    path = KEPT / ("results.jsonl" if scale == 1 else "reduced.jsonl")
    measurements = _choose([word.lower() for word in words])
    if only_list:
        print(*(f"{each.group:14}{row.name}" for each in measurements for row in each.rows), sep="\n")
    elif publish:
        if words or scale != 1:
            raise click.UsageError("--publish takes every row, at full size.")
        _publish(path, [row for each in measurements for row in each.rows])
    else:
        if scale != 1:
            print(
                f"At {scale:g} of the sizes that the rows name, the figures prove nothing.", file=sys.stderr
            )
        print(HEADER, flush=True)
        sys.exit(not run(measurements, repeats, path))


def _choose(words):
    for word in words:
        if not matching(word):
            raise click.UsageError(f"No group or row is named {word!r}. See --list.")
    return [each for each in discover() if not words or any(each in matching(word) for word in words)]


def _publish(path, rows):
    from tests.bench.frame.page import publish  # Only this needs matplotlib.

    results = latest(path, rows) if path.exists() else []
    if not any(result.is_ratio for result in results):
        raise click.ClickException("There are no ratios to draw yet. Run make bench first.")
    publish(results)
    for row in rows:
        if all(result.row != row for result in results):
            print(f"Left out, as it has not been measured: {row.name}", file=sys.stderr)


if __name__ == "__main__":
    main()
