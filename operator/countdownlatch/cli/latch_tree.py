"""One latch in full: its progress, its parties, what it holds, and its Redis nodes."""

from countdownlatch.cli.output import Mark
from countdownlatch.cli.state import arrivals_of, current_status, mark_of, message_of, score_of, state_of
from countdownlatch.cli.tree import Node
from countdownlatch.core.latch import Latch
from countdownlatch.core.names import Json, LatchRef, describe_round
from countdownlatch.core.wording import plural

BAR_WIDTH = 20
MAX_ARRIVALS_SHOWN = 10
_BROKEN = ("Failed", "Forbidden", "BadSelector", "ExternalName")


def absent_tree(ref: LatchRef) -> Node:
    return Node(Mark.WAITING, ref.name, f"There is no such latch in the namespace {ref.namespace}.")


def missing_parties(latch: Latch) -> list[Json]:
    """As `status.missing`, which is absent before the operator has reported and after a release."""
    status = current_status(latch)
    if "missing" in status:
        return list(status["missing"])
    arrived = set(status.get("arrived", ()))
    message = "not waited for" if latch.released else "not looked at yet"
    return [
        {"name": p.name, "reason": "", "message": message} for p in latch.parties if p.name not in arrived
    ]


def party_node(missing: Json) -> Node:
    return Node(
        Mark.FAILED if missing["reason"] in _BROKEN else Mark.WAITING, missing["name"], missing["message"]
    )


def redis_node(node: Json) -> Node:
    if "count" in node:
        return Node(Mark.DONE, node["address"], f"count {node['count']:,}")
    return Node(
        Mark.FAILED if "error" in node else Mark.WAITING, node["address"], node.get("error", "no answer yet")
    )


def latch_tree(latch: Latch) -> Node:
    status, arrived, needed = current_status(latch), arrivals_of(latch), latch.initial_count
    filled = min(BAR_WIDTH, BAR_WIDTH * arrived // needed) if needed else BAR_WIDTH
    progress = f"{'█' * filled}{'░' * (BAR_WIDTH - filled)}  {score_of(latch)}  {state_of(latch)}"
    missing = [party_node(each) for each in missing_parties(latch)]
    earlier = [describe_round(each) for each in reversed(latch.released_rounds) if each != latch.round]
    sections = {
        "parties": _arrivals(status.get("arrived", []), arrived) + missing,
        "holding": [_held(each) for each in latch.status.get("held", ())],
        "ignored": [
            Node(Mark.WARNING, each["annotation"], each["message"]) for each in status.get("ignored", ())
        ],
        "Redis nodes": [redis_node(each) for each in status.get("nodes", ())],
        "released before": [Node(Mark.DONE, each) for each in earlier[:3]],
    }
    children = [Node(None, title, children=nodes) for title, nodes in sections.items() if nodes]
    if not missing or state_of(latch) != "Waiting":  # Otherwise it only repeats the parties.
        children.insert(0, Node(Mark.NOTE, "status", message_of(latch)))
    title = latch.ref.name + (f", round {latch.round}" if latch.round else "")
    return Node(mark_of(latch), title, progress, children)


def _arrivals(names: list[str], total: int) -> list[Node]:
    nodes = [Node(Mark.DONE, name) for name in names[:MAX_ARRIVALS_SHOWN]]
    if (others := max(total, len(names)) - len(nodes)) > 0:
        nodes.append(Node(Mark.DONE, f"{others:,} more" if nodes else f"{others:,} arrived"))
    return nodes


def _held(workload: Json) -> Node:
    detail = plural(workload["pods"], "pod")
    detail += f" in {workload['namespace']}" if "namespace" in workload else ""
    detail += f" for round {workload['round']}" if "round" in workload else ""
    return Node(Mark.WAITING, f"{workload['kind']}/{workload['name']}", detail)
