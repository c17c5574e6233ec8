"""A CountDownLatch resource as a value. The API server has validated it and filled in its defaults."""

from dataclasses import dataclass

from countdownlatch.core.names import (
    GROUP,
    KIND,
    ROUND_ANNOTATION,
    UNNAMED,
    VERSION,
    Gate,
    Json,
    LatchRef,
)
from countdownlatch.core.selectors import Selector

BUILT_IN_KINDS = {
    "Job": "batch/v1",
    "Deployment": "apps/v1",
    "StatefulSet": "apps/v1",
    "DaemonSet": "apps/v1",
    "Pod": "v1",
    "Service": "v1",
    KIND: f"{GROUP}/{VERSION}",
}


@dataclass(frozen=True, slots=True)
class Party:
    """One entry of `waitFor`. A signal has only a name."""

    name: str
    kind: str = ""
    api_version: str = ""
    namespace: str = ""
    object_name: str = ""
    selector: Selector | None = None
    count: int = 1
    min_ready: int | None = None
    condition: str = ""
    round: str | None = None

    @classmethod
    def parse(cls, entry: Json, own_namespace: str) -> "Party":
        if "signal" in entry:
            return cls(entry["signal"])
        kind, namespace = entry["kind"], entry.get("namespace", own_namespace)
        selector = Selector.parse(entry["selector"]) if "selector" in entry else None
        target = Gate(LatchRef(namespace, entry.get("name", "")), entry.get("round", UNNAMED))
        return cls(
            name=f"{kind}/{selector or target.short(own_namespace)}",
            kind=kind,
            api_version=entry.get("apiVersion") or BUILT_IN_KINDS[kind],
            namespace=namespace,
            object_name=entry.get("name", ""),
            selector=selector,
            count=entry.get("count", 1),
            min_ready=entry.get("minReady"),
            condition=entry.get("condition", ""),
            round=entry.get("round"),
        )

    @property
    def is_named_latch(self) -> bool:
        """Whether it is the release of one other latch."""
        return self.kind == KIND and bool(self.object_name) and not self.condition


@dataclass(frozen=True, slots=True)
class Latch:
    ref: LatchRef
    uid: str
    generation: int
    resource_version: str
    annotations: dict[str, str]  # only those that count down or force, or seem meant to
    managed_by_helm: bool
    round: str
    initial_count: int
    parties: tuple[Party, ...]  # empty if any name may arrive
    timeout_ms: int
    releases_on_timeout: bool
    uses_pubsub: bool
    allowed_namespaces: tuple[str, ...]
    status: Json

    @classmethod
    def parse(cls, body: Json) -> "Latch":
        metadata, spec = body["metadata"], body["spec"]
        parties = tuple(Party.parse(entry, metadata["namespace"]) for entry in spec.get("waitFor", ()))
        return cls(
            ref=LatchRef(metadata["namespace"], metadata["name"]),
            uid=metadata["uid"],
            generation=metadata["generation"],
            resource_version=metadata["resourceVersion"],
            annotations={
                name: value
                for name, value in metadata.get("annotations", {}).items()
                if name != ROUND_ANNOTATION and f".{GROUP}/" in f".{name.lower()}"
            },
            managed_by_helm=metadata.get("labels", {}).get("app.kubernetes.io/managed-by") == "Helm",
            round=spec.get("round", UNNAMED),
            initial_count=spec.get("initialCount", len(parties)),
            parties=parties,
            timeout_ms=spec["latchTimeoutMs"],
            releases_on_timeout=spec["onTimeout"] == "Release",
            uses_pubsub=spec["useKeyspaceNotifications"],
            allowed_namespaces=tuple(spec.get("allowedNamespaces", ())),
            status=body.get("status", {}),
        )

    @property
    def gate(self) -> Gate:
        return Gate(self.ref, self.round)

    @property
    def signals(self) -> list[str]:
        return [party.name for party in self.parties if not party.kind]

    @property
    def released_rounds(self) -> list[str]:
        rounds: list[str] = self.status.get("releasedRounds", [])
        return rounds

    @property
    def released(self) -> bool:
        return self.round in self.released_rounds

    def allows(self, namespace: str) -> bool:
        return namespace == self.ref.namespace or not {namespace, "*"}.isdisjoint(self.allowed_namespaces)

    def frees(self, round_: str, namespace: str) -> bool:
        """Whether something in that namespace that waits for that round may go."""
        return round_ in self.released_rounds and self.allows(namespace)


def condition_of(status: Json, type_: str) -> Json:
    """That condition, or an empty one."""
    return next((each for each in status.get("conditions") or () if each.get("type") == type_), {})


def is_true(status: Json, type_: str) -> bool:
    return condition_of(status, type_).get("status") == "True"
