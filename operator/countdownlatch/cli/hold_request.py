"""What `hold` was asked for, and what that makes of one pod template. The same for a cluster and a stream."""

from dataclasses import dataclass
from typing import NamedTuple

from countdownlatch.cli.kinds import Kind
from countdownlatch.cli.target import Target
from countdownlatch.core.errors import InvalidArgument
from countdownlatch.core.holds import annotated_gates
from countdownlatch.core.names import WAIT_FOR_ANNOTATION, Gate

GATES = "schedulingGates"
MAX_GATE_LENGTH = 63


class Subject(NamedTuple):
    """A workload that the command names."""

    kind: Kind
    name: str

    def __str__(self) -> str:
        return f"{self.kind.kind.lower()}/{self.name}"


class Template(NamedTuple):
    """What matters of a pod template. In a stream its namespace may be unknown, and so empty."""

    namespace: str
    gate_names: list[str]
    node_name: str
    wait_for: str


@dataclass(frozen=True)
class Change:
    subject: Subject
    before: list[str]
    after: list[str]
    warnings: list[str]

    @property
    def added(self) -> list[str]:
        return [name for name in self.after if name not in self.before]

    @property
    def removed(self) -> list[str]:
        return [name for name in self.before if name not in self.after]

    def describe(self, *, done: bool = True) -> str:
        if self.added:
            return f"{self.subject}: {'added' if done else 'would add'} {', '.join(self.added)}"
        if self.removed:
            return f"{self.subject}: {'removed' if done else 'would remove'} {', '.join(self.removed)}"
        return f"{self.subject}: unchanged, with {', '.join(self.before) or 'no gates'}"


@dataclass(frozen=True)
class Request:
    subjects: list[Subject]
    latches: list[Target]  # With `remove`, none means all of ours.
    remove: bool

    def change(self, subject: Subject, template: Template) -> Change:
        namespace, before = template.namespace, template.gate_names
        asked = [latch.gate(namespace) for latch in self.latches]
        present = {name: gate for name in before if (gate := Gate.parse(name, namespace))}
        if self.remove:
            after = [name for name in before if name not in present or (asked and present[name] not in asked)]
            warnings = [
                f"{subject} still waits for {gate.short(namespace)}, by its annotation {WAIT_FOR_ANNOTATION}"
                for gate in sorted(annotated_gates(template.wait_for, namespace))
                if not asked or gate in asked
            ]
            return Change(subject, before, after, warnings)

        if template.node_name:
            raise InvalidArgument(
                f"{subject} sets nodeName, and Kubernetes refuses a gate on such a pod: "
                "choose the node with a nodeSelector on kubernetes.io/hostname"
            )
        new = [gate.gate_name(namespace) for gate in dict.fromkeys(asked) if gate not in present.values()]
        warnings = [
            f"{subject} also waits for {name}, another round of that latch: --remove takes it off"
            for name, gate in present.items()
            if gate not in asked and gate.latch in [each.latch for each in asked]
        ]
        return Change(subject, before, before + new, warnings)


def parse_until(text: str, round_: str | None) -> Target:
    latch = Target.parse_gate(text, round_)
    if max(len(latch.gate("").short(latch.namespace)), len(latch.namespace)) > MAX_GATE_LENGTH:
        raise InvalidArgument(f"NAME_ROUND must fit in a gate's {MAX_GATE_LENGTH} characters: shorten {text}")
    return latch
