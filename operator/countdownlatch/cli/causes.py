"""Following gates to latches, latches to parties, and parties to the gates on their own pods.

A party's reason is the operator's. Its objects are read only to go further, and one that may not be read ends
that branch. A deadlock is claimed only where the operator has found one.
"""

import json
from collections import Counter
from dataclasses import replace

from countdownlatch.cli.kinds import POD, SERVICE, WORKLOADS, Kind, find_kind
from countdownlatch.cli.latch_tree import missing_parties, party_node
from countdownlatch.cli.latches import names_in, needing_crd
from countdownlatch.cli.output import Mark
from countdownlatch.cli.state import current_status, mark_of, message_of, score_of, state_of, unanswered
from countdownlatch.cli.suggestions import Fix, fix
from countdownlatch.cli.tree import Node
from countdownlatch.cli.workloads import pods_of, template_of
from countdownlatch.cluster.api import LATCHES, Api, ApiError
from countdownlatch.cluster.objects import read_latch
from countdownlatch.core.holds import Hold, holds_of, template_gates, why_stuck
from countdownlatch.core.latch import Latch, Party, condition_of
from countdownlatch.core.names import (
    ARRIVED_PREFIX,
    ROUND_ANNOTATION,
    WAIT_FOR_ANNOTATION,
    Gate,
    Json,
    LatchRef,
    annotation_value,
    describe_round,
)
from countdownlatch.core.readiness import WRONG_ROUND, assess
from countdownlatch.core.wording import did_you_mean, nearest, plural

MAX_DEPTH = 12
MAX_PARTIES = 12
MAX_OBJECTS = 3  # of those that a selector matches


class Inquiry:
    def __init__(self, api: Api) -> None:
        self.api = api
        self.fixes: list[Fix] = []
        self.unanswered: set[str] = set()  # what a running operator would have done by now
        self._path: list[Gate] = []
        self._explained: set[Gate] = set()

    async def of_object(self, kind: Kind, body: Json) -> Node:
        metadata, pods = body["metadata"], await pods_of(self.api, kind, body)
        name, namespace = f"{kind.kind}/{metadata['name']}", metadata["namespace"]
        if holds := [hold for pod in pods for hold in holds_of(pod)]:
            return await self.of_holds((kind.kind, metadata["name"]), holds)
        gates = sorted(template_gates(template_of(kind, body), namespace))
        if gates and not pods:
            rounds = [await self.of_round(gate, namespace) for gate in gates]
            return Node(Mark.NOTE, name, "It has no pods now. New ones wait for:", rounds)
        node = Node(Mark.DONE, name, "No latch holds it.", self._lagging(pods))
        if kind.template_path and WAIT_FOR_ANNOTATION in metadata.get("annotations", {}):
            node.children.append(Node(Mark.WARNING, WAIT_FOR_ANNOTATION, "It belongs on the pod template."))
        return replace(node, mark=Mark.NOTE) if node.children else node

    async def of_holds(self, subject: tuple[str, str], holds: list[Hold]) -> Node:
        detail = "held" if subject[0] == "Pod" else f"{plural(len({hold.uid for hold in holds}), 'pod')} held"
        return Node(Mark.WAITING, "/".join(subject), detail, await self._gates(holds))

    async def of_round(self, gate: Gate, namespace: str, hold: Hold | None = None) -> Node:
        """`namespace` is the waiter's. `hold` is one of the pods, if a gate led here."""
        name = f"latch {gate.short(self.api.connection.namespace)}"
        try:
            with needing_crd():
                latch = await read_latch(self.api, gate.latch)
        except ApiError as error:
            if error.status != 403:
                raise
            return Node(
                Mark.WARNING, name, f"You may not read it: ask someone with access to {gate.latch.namespace}."
            )
        if latch is None:
            return Node(Mark.FAILED, name, await self._absent(gate, namespace, hold))
        if not latch.allows(namespace):
            self._patch(
                f"let {namespace} wait for it",
                latch,
                allowedNamespaces=[*latch.allowed_namespaces, namespace],
            )
            return Node(Mark.FAILED, name, f"It does not list {namespace} in spec.allowedNamespaces.")
        if gate.round in latch.released_rounds:
            return self._released(name, latch, hold)
        if sign := unanswered(latch):
            self.unanswered.add(sign)
        if gate.round != latch.round:
            self._regate(hold, latch.gate, f"wait for {describe_round(latch.round)}")
            self._patch(
                f"begin {describe_round(gate.round)}, and leave the current one",
                latch,
                round=gate.round or None,
            )
            return Node(Mark.FAILED, name, _notice(gate, namespace, latch))
        if hold and current_status(latch) and not latch.status.get("heldPods"):
            self.unanswered.add(f"{gate.latch.name} does not know of its held pods")
        return await self._unreleased(name, latch)

    async def _gates(self, holds: list[Hold]) -> list[Node]:
        one_each = {hold.gate: hold for hold in holds}
        return [await self.of_round(gate, hold.namespace, hold) for gate, hold in sorted(one_each.items())]

    async def _absent(self, gate: Gate, namespace: str, hold: Hold | None) -> str:
        ref = gate.latch
        names = await names_in(self.api, LATCHES, ref.namespace)
        if near := nearest(ref.name, names):
            self._regate(hold, Gate(LatchRef(ref.namespace, near), gate.round), f"wait for {near} instead")
        allow = ["--allow-namespace", namespace] if namespace != ref.namespace else []
        self._ours("create it", ref.namespace, "create", gate.short(ref.namespace), "--count", "1", *allow)
        return f"There is no such latch in the namespace {ref.namespace}.{did_you_mean(ref.name, names)}"

    def _released(self, name: str, latch: Latch, hold: Hold | None) -> Node:
        if hold is None:
            return Node(Mark.DONE, name, message_of(latch) if latch.released else "Released.")
        refused = any(each.get("round", "") == hold.gate.round for each in latch.status.get("held", ()))
        if refused:
            self._kubectl("see why the gate stays", hold.namespace, "describe", "pod", hold.pod)
        else:
            self.unanswered.add(f"a gate stays on {hold.pod} although {latch.ref.name} is released")
        self._ours("take the gate off", hold.namespace, "ungate", "--latch", hold.gate.short(hold.namespace))
        why = "the operator's patch is refused" if refused else "the gate is still on"
        return Node(Mark.WARNING, name, f"Released, but {why}.")

    async def _unreleased(self, name: str, latch: Latch) -> Node:
        gate, status = latch.gate, current_status(latch)
        if gate in self._explained:
            if gate in self._path and condition_of(status, "Stalled").get("reason") == "Deadlock":
                home = gate.latch.namespace
                self._ours("break the cycle by force", home, "release", gate.short(home))
            return Node(mark_of(latch), name, "This closes a cycle." if gate in self._path else "See above.")
        if len(self._path) == MAX_DEPTH:
            self._ours("follow the chain further", gate.latch.namespace, "why", gate.latch.name)
            return Node(mark_of(latch), name, message_of(latch))

        state, missing = state_of(latch), missing_parties(latch)
        stall = condition_of(status, "Stalled").get("reason")
        node = Node(mark_of(latch), name, f"{state}, {score_of(latch)} arrived.")
        if (
            state in ("NoQuorum", "Pending")
            or not missing
            or stall in ("Deadlock", "KeyClash", "DuplicateParty")
        ):
            node.detail += "" if stall == "Deadlock" and self._path else f" {message_of(latch)}"
        if state == "NoQuorum":
            self._ours("check the Redis nodes", gate.latch.namespace, "doctor")
        if not latch.parties:
            self._arrive("count down as PARTY", latch, "PARTY")
        for each in status.get("ignored", ()):
            node.children.append(
                Node(
                    Mark.WARNING,
                    each["annotation"].replace(ARRIVED_PREFIX, "the arrival of "),
                    each["message"],
                )
            )

        self._explained.add(gate)
        self._path.append(gate)
        parties = {party.name: party for party in latch.parties}
        missing.sort(key=lambda each: party_node(each).mark != Mark.FAILED)
        for each in missing[:MAX_PARTIES]:
            node.children.append(await self._party(latch, parties.get(each["name"]), each))
        if len(missing) > MAX_PARTIES:
            node.children.append(Node(Mark.WAITING, f"{len(missing) - MAX_PARTIES:,} more"))
        self._path.pop()
        return node

    async def _party(self, latch: Latch, party: Party | None, missing: Json) -> Node:
        node = party_node(missing)
        if party is None:
            return node
        if not party.kind:
            if ARRIVED_PREFIX + party.name not in latch.annotations or not unanswered(latch):
                self._arrive(f"send the signal {party.name}, once it is true", latch, party.name)
            return replace(node, name=f"signal {party.name}")
        try:
            if party.is_named_latch:
                ref = LatchRef(party.namespace, party.object_name)
                other = await self.api.get(LATCHES.path(*ref))
                round_ = party.round or (other["spec"].get("round", "") if other else "")
                return await self.of_round(Gate(ref, round_), latch.ref.namespace)
            await self._objects(latch, party, node)
        except ApiError as error:
            if error.status not in (400, 403, 404):
                raise
            if error.status == 403:
                node.children.append(Node(Mark.NOTE, "not followed", str(error)))
        return node

    async def _objects(self, latch: Latch, party: Party, node: Node) -> None:
        """Adds to the party's node what keeps its objects from arriving."""
        resource = await self.api.resource(party.api_version, party.kind)
        if party.selector:
            bodies = await self.api.list(
                resource.path(party.namespace), {"labelSelector": str(party.selector)}
            )
        elif body := await self.api.get(resource.path(party.namespace, party.object_name)):
            bodies = [body]
        else:
            node.detail += (
                f".{did_you_mean(party.object_name, await names_in(self.api, resource, party.namespace))}"
            )
            return
        verdicts = [(verdict, body) for body in bodies if (verdict := assess(party, body, latch.gate))]
        if sum(verdict.arrived for verdict, _ in verdicts) >= party.count:
            self.unanswered.add(f"{party.name} is ready, but {latch.ref.name} has not counted it")
            return
        lagging = [(verdict, body) for verdict, body in verdicts if not verdict.arrived]
        lagging.sort(key=lambda each: (not each[0].needs_person, each[0].reason == WRONG_ROUND))
        kind = find_kind(party.kind, (POD, SERVICE, *WORKLOADS))
        for verdict, body in lagging[:MAX_OBJECTS]:
            name, branch = f"{resource}/{body['metadata']['name']}", node
            if kind and kind.api_version == party.api_version:
                name = f"{party.kind.lower()}/{body['metadata']['name']}"
            else:
                kind = None
            if party.selector:
                label = f"{party.kind}/{body['metadata']['name']}"
                branch = party_node({"name": label, "reason": verdict.reason, "message": verdict.message})
                node.children.append(branch)
            if verdict.reason == WRONG_ROUND:
                claim = f"{ROUND_ANNOTATION}={annotation_value(latch.round)}"
                purpose = f"count {name}, if it does belong to {describe_round(latch.round)}"
                self._kubectl(purpose, party.namespace, "annotate", "--overwrite", name, claim)
            elif verdict.reason == "Failed":
                self._kubectl(f"see why {name} failed", party.namespace, "logs", name)
                self._kubectl("remove it, so that you can create it again", party.namespace, "delete", name)
            elif verdict.reason == "Suspended":
                self._kubectl(
                    f"resume {name}", party.namespace, "patch", name, "-p", '{"spec":{"suspend":false}}'
                )
            elif verdict.reason == "ScaledToZero" and party.kind != "DaemonSet":
                self._kubectl(f"give {name} a pod", party.namespace, "scale", name, "--replicas=1")
            elif kind:
                pods = await pods_of(self.api, kind, body)
                holds = [hold for pod in pods for hold in holds_of(pod)]
                branch.children += await self._gates(holds) if holds else self._lagging(pods)
                if not pods:
                    self._kubectl(f"see why {name} has no pods", party.namespace, "describe", name)
            else:
                self._kubectl(f"look at {name}", party.namespace, "describe", name)

    def _lagging(self, pods: list[Json]) -> list[Node]:
        """One pod for each reason that pods which no latch holds are not Ready."""
        first: dict[str, Json] = {}
        numbers = Counter[str]()
        for pod in pods:
            verdict = assess(Party("", "Pod", "v1"), pod | {"metadata": _plain(pod)}, Gate(LatchRef("", "")))
            if verdict and not verdict.arrived:
                others = ", ".join(gate["name"] for gate in pod["spec"].get("schedulingGates", ()))
                reason = f"held by a gate that is not a latch's: {others}" if others else verdict.message
                first.setdefault(reason, pod["metadata"])
                numbers[reason] += 1
        for pod in first.values():
            self._kubectl(f"look at the pod {pod['name']}", pod["namespace"], "describe", "pod", pod["name"])
        return [
            Node(Mark.WAITING, f"Pod/{pod['name']}", reason + _and_others(numbers[reason] - 1))
            for reason, pod in first.items()
        ]

    def _regate(self, hold: Hold | None, gate: Gate, purpose: str) -> None:
        """A pod's gates cannot be changed, so this helps only where a controller makes new pods."""
        if hold and hold.workload[0] in ("Deployment", "StatefulSet", "DaemonSet"):
            namespace, workload = hold.namespace, "/".join(hold.workload).lower()
            steps = [["--until", gate.short(namespace)], ["--remove", "--until", hold.gate.short(namespace)]]
            commands = [
                fix("", namespace, "countdownlatch", "hold", workload, *step).command for step in steps
            ]
            self.fixes.append(Fix(purpose, " && ".join(commands)))

    def _arrive(self, purpose: str, latch: Latch, party: str) -> None:
        round_ = ["--round", latch.round] if latch.round else []
        self._ours(purpose, latch.ref.namespace, "arrive", latch.ref.name, "--as", party, *round_)

    def _patch(self, purpose: str, latch: Latch, **spec: object) -> None:
        patch = json.dumps({"spec": spec}, separators=(",", ":"))
        self._kubectl(
            purpose, latch.ref.namespace, "patch", "latch", latch.ref.name, "--type=merge", "-p", patch
        )

    def _ours(self, purpose: str, namespace: str, *words: str) -> None:
        self.fixes.append(fix(purpose, namespace, "countdownlatch", *words))

    def _kubectl(self, purpose: str, namespace: str, *words: str) -> None:
        self.fixes.append(fix(purpose, namespace, "kubectl", *words))


def _and_others(number: int) -> str:
    return f", like {plural(number, 'other pod')}" if number else ""


def _notice(gate: Gate, namespace: str, latch: Latch) -> str:
    notice = why_stuck(gate, namespace, latch)
    assert notice is not None
    reason = notice.message.partition(": ")[2]
    return reason[0].upper() + reason[1:]


def _plain(pod: Json) -> Json:
    """Its metadata without a round's annotation, which is beside the point here."""
    return {**pod["metadata"], "annotations": {}}
