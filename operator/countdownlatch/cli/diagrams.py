"""Writing a graph as text, Mermaid or DOT. Ids are generated, so users' text is only ever a label."""

import graphlib
import re
from contextlib import suppress
from dataclasses import dataclass, field

import click

from countdownlatch.cli.output import Mark, Table, print_data, safe, say
from countdownlatch.core.wording import some_of

_FILLS = {Mark.DONE: "#d3f2d9", Mark.WAITING: "#fff3c4", Mark.WARNING: "#ffdcb0", Mark.FAILED: "#ffd0d0"}


@dataclass
class Vertex:
    label: str
    mark: Mark
    state: str
    after: set[str] = field(default_factory=set)
    is_latch: bool = False


Graph = dict[str, Vertex]


def print_graph(graph: Graph, form: str) -> None:
    steps = _steps(graph)
    ids = {key: f"n{number}" for number, key in enumerate(steps)}
    vertices = {ids[key]: graph[key] for key in steps}
    edges = [(ids[before], ids[key]) for key in steps for before in sorted(graph[key].after)]
    if form == "text":
        _print_text(graph, steps)
    elif form in ("mermaid", "dot"):
        click.echo("\n".join((_mermaid if form == "mermaid" else _dot)(vertices, edges)))
    else:
        nodes = [
            {"id": ids[k], "name": graph[k].label, "state": graph[k].state, "step": n}
            for k, n in steps.items()
        ]
        print_data({"nodes": nodes, "edges": [{"from": start, "to": end} for start, end in edges]}, form)


def _steps(graph: Graph) -> dict[str, int | None]:
    """In order. A vertex in or behind a cycle has no step."""
    sorter = graphlib.TopologicalSorter({key: vertex.after for key, vertex in graph.items()})
    with suppress(graphlib.CycleError):
        sorter.prepare()
    steps: dict[str, int | None] = {}
    step = 0
    while ready := sorted(sorter.get_ready()):
        step += 1
        steps |= dict.fromkeys(ready, step)
        sorter.done(*ready)
    return steps | dict.fromkeys(sorted(graph.keys() - steps.keys()))


def _print_text(graph: Graph, steps: dict[str, int | None]) -> None:
    if not graph:
        return say(Mark.NOTE, "Nothing in this namespace is a latch or waits for one.")
    rows = []
    for key, step in steps.items():
        vertex = graph[key]
        after = some_of([graph[each].label for each in sorted(vertex.after)], 4)
        rows.append([str(step or "cycle"), f"{vertex.mark.symbol} {vertex.label}", vertex.state, after])
    colours = {f"{each.mark.symbol} {each.label}": each.mark.colour for each in graph.values()}
    return Table(["STEP", "NAME", "STATE", "AFTER"], {"NAME": colours}).print(rows)


def _mermaid(vertices: dict[str, Vertex], edges: list[tuple[str, str]]) -> list[str]:
    def escaped(text: str) -> str:
        return re.sub(r"[^\w ,./-]", lambda found: f"#{ord(found[0])};", safe(text))

    lines = ["flowchart LR"]
    for id_, vertex in vertices.items():
        label = f'"{escaped(vertex.label)}<br>{escaped(vertex.state)}"'
        shape = f"{{{{{label}}}}}" if vertex.is_latch else f"[{label}]"
        lines.append(f"  {id_}{shape}:::{vertex.mark.name.lower()}")
    lines += [f"  {start} --> {end}" for start, end in edges]
    return lines + [f"  classDef {mark.name.lower()} fill:{fill},color:#000" for mark, fill in _FILLS.items()]


def _dot(vertices: dict[str, Vertex], edges: list[tuple[str, str]]) -> list[str]:
    def escaped(text: str) -> str:
        return safe(text).replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")

    lines = ["digraph {", "  rankdir=LR", "  node [style=filled]"]
    for id_, vertex in vertices.items():
        label = f"{escaped(vertex.label)}\\n{escaped(vertex.state)}"
        shape = "hexagon" if vertex.is_latch else "box"
        lines.append(f'  {id_} [label="{label}", shape={shape}, fillcolor="{_FILLS[vertex.mark]}"]')
    return [*lines, *(f"  {start} -> {end}" for start, end in edges), "}"]
