"""Pods that carry our gates: which workload they belong to, and why they are stuck."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from countdownlatch.core.latch import Latch, is_true
from countdownlatch.core.names import WAIT_FOR_ANNOTATION, Gate, Json, describe_round, split_list
from countdownlatch.core.wording import did_you_mean

MAX_LISTED_WORKLOADS = 50


class Notice(NamedTuple):
    """The content of an Event."""

    reason: str
    message: str
    warning: bool = True


@dataclass(frozen=True, slots=True)
class Hold:
    """One gate on one pod."""

    namespace: str
    pod: str
    uid: str
    gate_name: str
    gate: Gate
    workload: tuple[str, str]
    labels: dict[str, str]


def our_gates(pod_spec: Json, namespace: str) -> dict[str, Gate]:
    names = (entry.get("name", "") for entry in pod_spec.get("schedulingGates") or ())
    return {name: gate for name in names if (gate := Gate.parse(name, namespace))}


def annotated_gates(wait_for: str, namespace: str) -> set[Gate]:
    """The gates that a value of the wait-for annotation names."""
    return {Gate.parse(item, namespace) or Gate.from_short(item, namespace) for item in split_list(wait_for)}


def template_gates(template: Json, namespace: str) -> set[Gate]:
    """The gates that pods made from this template get, by either way in."""
    annotation = ((template.get("metadata") or {}).get("annotations") or {}).get(WAIT_FOR_ANNOTATION, "")
    by_name = our_gates(template.get("spec") or {}, namespace)
    return annotated_gates(annotation, namespace).union(by_name.values())


def holds_of(pod: Json) -> list[Hold]:
    metadata = pod["metadata"]
    namespace, labels = metadata["namespace"], metadata.get("labels", {})
    if "deletionTimestamp" in metadata:
        return []
    return [
        Hold(namespace, metadata["name"], metadata["uid"], name, gate, workload_of(metadata), labels)
        for name, gate in our_gates(pod["spec"], namespace).items()
    ]


def workload_of(pod_metadata: Json) -> tuple[str, str]:
    owner = next((each for each in pod_metadata.get("ownerReferences", ()) if each.get("controller")), None)
    if owner is None:
        return "Pod", pod_metadata["name"]
    # A Deployment names its ReplicaSets so, which saves reading them.
    suffix = f"-{pod_metadata.get('labels', {}).get('pod-template-hash')}"
    if owner["kind"] == "ReplicaSet" and owner["name"].endswith(suffix):
        return "Deployment", owner["name"].removesuffix(suffix)
    return owner["kind"], owner["name"]


def summarize(holds: Iterable[Hold], own_namespace: str) -> list[Json]:
    pods = Counter((*hold.workload, hold.namespace, hold.gate.round) for hold in holds)
    return [
        {"kind": kind, "name": name, "pods": number}
        | ({"namespace": namespace} if namespace != own_namespace else {})
        | ({"round": round_} if round_ else {})
        for (kind, name, namespace, round_), number in sorted(pods.items())[:MAX_LISTED_WORKLOADS]
    ]


def why_stuck(
    gate: Gate, namespace: str, latch: Latch | None, neighbours: Iterable[str] = ()
) -> Notice | None:
    """None if the gate is about to come off, or simply waits. `neighbours` are nearby latch names."""
    held_by = f"Held by the gate {gate.gate_name(namespace)}"
    ref = gate.latch
    if latch is None or not latch.allows(namespace):
        if ref.namespace == namespace:
            advice = f"Create it, or correct the gate.{did_you_mean(ref.name, neighbours)}"
            return Notice(
                "LatchNotFound", f"{held_by}: there is no CountDownLatch {ref.name} in {namespace}. {advice}"
            )
        # One message for both causes, so that it does not reveal whether the latch exists.
        return Notice(
            "LatchNotFound",
            f"{held_by}: {ref.namespace} has no CountDownLatch {ref.name} that lists {namespace} in "
            "spec.allowedNamespaces.",
        )
    if gate.round in latch.released_rounds:
        return None
    if gate.round != latch.round:
        return Notice(
            "RoundNotCurrent",
            f"{held_by}: the latch is in {describe_round(latch.round)}, so {describe_round(gate.round)} was "
            f"abandoned or has not begun. For the current one, write {latch.gate.gate_name(namespace)}.",
        )
    look = f"See kubectl describe latch {ref.name} -n {ref.namespace}"
    if is_true(latch.status, "Stalled"):
        return Notice("LatchStalled", f"{held_by}: the latch needs a person. {look}")
    if latch.status.get("phase") == "TimedOut":
        return Notice("LatchTimedOut", f"{held_by}: the latch has timed out and is still counting. {look}")
    return None
