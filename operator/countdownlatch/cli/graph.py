"""`graph`: a namespace's start-up order. Edges run from a party to its latch, and on to what that holds."""

import asyncio
from collections import Counter

from countdownlatch.cli.diagrams import Graph, Vertex
from countdownlatch.cli.kinds import SERVICE, Kind
from countdownlatch.cli.latch_tree import missing_parties, party_node
from countdownlatch.cli.latches import list_latches
from countdownlatch.cli.output import Mark
from countdownlatch.cli.state import mark_of, score_of, state_of
from countdownlatch.cli.workloads import held_pods, list_workloads, resource_of, template_of
from countdownlatch.cluster.api import LATCHES, Api, ApiError
from countdownlatch.core.holds import template_gates
from countdownlatch.core.latch import Latch, Party
from countdownlatch.core.names import Gate, Json, LatchRef
from countdownlatch.core.selectors import Selector
from countdownlatch.core.wording import plural


async def read_graph(api: Api) -> Graph:
    namespace = api.connection.namespace
    bodies, workloads, holds, services = await asyncio.gather(
        list_latches(api, namespace),
        list_workloads(api, namespace),
        held_pods(api, namespace),
        api.list(resource_of(SERVICE).path(namespace)),
    )
    latches = {latch.ref: latch for latch in map(Latch.parse, bodies)}
    builder = _Builder(api, latches)
    graph = builder.graph

    gates = {
        f"{k.kind}/{body['metadata']['name']}": template_gates(template_of(k, body), namespace)
        for k, body in workloads
    }
    for hold in holds:
        gates.setdefault("/".join(hold.workload), set()).add(hold.gate)
    held = Counter(name for name, _ in {("/".join(hold.workload), hold.uid) for hold in holds})
    for name, waits_for in gates.items():
        if waits_for:
            after = {await builder.add_round(gate) for gate in waits_for}
            if held[name]:
                mark, state = Mark.WAITING, f"{plural(held[name], 'pod')} held"
            elif all(graph[each].mark == Mark.DONE for each in after):
                mark, state = Mark.DONE, "let go"
            else:
                mark, state = Mark.WAITING, "no pod held yet"
            graph[name] = Vertex(name, mark, state, after)

    gated = [(kind, body) for kind, body in workloads if f"{kind.kind}/{body['metadata']['name']}" in graph]
    for latch in latches.values():
        vertex = graph[await builder.add_round(latch.gate)]
        missing = {each["name"]: party_node(each) for each in missing_parties(latch)}
        for party in latch.parties:
            if party.is_named_latch:
                vertex.after.add(await builder.add_party_latch(party))
                continue
            # Two latches' signals of one name are two signals.
            key = party.name if party.kind else f"{vertex.label}/{party.name}"
            found = graph.setdefault(
                key, Vertex(party.name if party.kind else f"signal {party.name}", Mark.DONE, "arrived")
            )
            if (node := missing.get(party.name)) and not held[key] and found.mark == Mark.DONE:
                found.mark, found.state = node.mark or Mark.WAITING, node.detail.partition(";")[0]
            found.after |= _standing_behind(party, gated, services)
            vertex.after.add(key)
    return graph


class _Builder:
    def __init__(self, api: Api, latches: dict[LatchRef, Latch]) -> None:
        self.graph: Graph = {}
        self._api = api
        self._namespace = api.connection.namespace
        self._latches: dict[LatchRef, Latch | str] = dict(latches)

    async def add_party_latch(self, party: Party) -> str:
        ref = LatchRef(party.namespace, party.object_name)
        latch = await self._latch(ref)
        return await self.add_round(
            Gate(ref, party.round or (latch.round if isinstance(latch, Latch) else ""))
        )

    async def add_round(self, gate: Gate) -> str:
        label, latch = f"latch {gate.short(self._namespace)}", await self._latch(gate.latch)
        if isinstance(latch, str):
            mark, state = Mark.WARNING, latch
        elif not latch.allows(self._namespace):
            mark, state = Mark.FAILED, "does not allow this namespace"
        elif gate.round == latch.round:
            mark, state = mark_of(latch), f"{state_of(latch)}, {score_of(latch)}"
        elif gate.round in latch.released_rounds:
            mark, state = Mark.DONE, "Released"
        else:
            mark, state = Mark.WARNING, "not the current round"
        self.graph.setdefault(label, Vertex(label, mark, state, is_latch=True))
        return label

    async def _latch(self, ref: LatchRef) -> Latch | str:
        """The latch, or why there is none."""
        if ref not in self._latches and ref.namespace != self._namespace:
            try:
                self._latches[ref] = Latch.parse(await self._api.request("GET", LATCHES.path(*ref)))
            except ApiError as error:
                if error.status not in (403, 404):
                    raise
                self._latches[ref] = "not found" if error.status == 404 else "you may not read it"
        return self._latches.get(ref, "not found")


def _standing_behind(party: Party, gated: list[tuple[Kind, Json]], services: list[Json]) -> set[str]:
    """The gated workloads that a selector matches, or whose pods a Pod selector or a Service does."""

    def names(body: Json) -> bool:
        labels = body["metadata"].get("labels", {})
        return (
            party.selector.matches(labels)
            if party.selector
            else body["metadata"]["name"] == party.object_name
        )

    of_pods = [party.selector] if party.kind == "Pod" and party.selector else []
    if party.kind == "Service":
        of_pods = [
            Selector.of_labels(s["spec"]["selector"])
            for s in services
            if names(s) and s["spec"].get("selector")
        ]
    return {
        f"{kind.kind}/{body['metadata']['name']}"
        for kind, body in gated
        if (kind.kind == party.kind and party.selector and names(body))
        or any(
            each.matches(template_of(kind, body).get("metadata", {}).get("labels", {})) for each in of_pods
        )
    }
