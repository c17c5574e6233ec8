"""One node's copy of a latch, and the commands that change it."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal, NamedTuple

from countdownlatch.core.median import median_count
from countdownlatch.quorum import scripts
from countdownlatch.quorum.node import Trouble
from countdownlatch.quorum.nodes import NOT_ASKED, Nodes, Test

ANYONE = "*"
PROPOSAL_SECONDS = 3


class Incarnation(NamedTuple):
    """What is fixed when a latch is created."""

    id: str
    initial: int = 0
    deadline: int = 0
    owner: str = ""
    signals: str = ANYONE

    def admits(self, party: str) -> bool:
        return self.signals == ANYONE or party in self.signals.split()


class Copy(NamedTuple):
    read_at: int
    incarnation: Incarnation
    remaining: int | None  # None on a node that is empty or has a tombstone
    digest: int
    marked_released: bool
    finished: str
    proposal: str
    permanent: bool
    names: list[str]

    @classmethod
    def parse(cls, reply: list[Any]) -> "Copy":
        now, *fixed, count, digest, marked, finished, proposal, ttl, names = reply
        remaining = None if count < 0 else count
        return cls(
            now,
            Incarnation(*fixed),
            remaining,
            digest,
            bool(marked),
            finished,
            proposal,
            ttl == -1,
            lines(names),
        )

    @property
    def id(self) -> str:
        return self.incarnation.id

    @property
    def live(self) -> bool:
        return self.remaining is not None


Answers = list[Copy | Trouble]


def id_prefix(milliseconds: int) -> str:
    """Without Kubernetes an id starts with its time of creation, padded so that ids sort as text."""
    return f"{milliseconds:015d}"


def lines(bucket: str | None) -> list[str]:
    return [name for name in (bucket or "").split("\n") if name]


def heard(answers: Answers) -> list[Copy]:
    return [answer for answer in answers if isinstance(answer, Copy)]


def holds(answer: Copy | Trouble, id_: str) -> bool:
    return isinstance(answer, Copy) and answer.live and answer.id == id_


def holders(answers: Answers, id_: str) -> list[Copy]:
    return [copy for copy in heard(answers) if holds(copy, id_)]


def count_of(answers: Answers, incarnation: Incarnation) -> int:
    counts = [a.remaining if isinstance(a, Copy) and a.id == incarnation.id else None for a in answers]
    return median_count(counts, incarnation.initial)


async def ask_again(
    nodes: Nodes, answers: Answers, commands: Sequence[bytes | Trouble], enough: Test[Copy] | None = None
) -> Answers:
    """The new answer of each node that has a command, and the old answer of the others."""
    if not any(isinstance(each, bytes) for each in commands):
        return answers
    newer = await nodes.ask(commands, Copy.parse, enough=enough)
    return [
        new if isinstance(c, bytes) else old for old, new, c in zip(answers, newer, commands, strict=True)
    ]


def for_copies(
    answers: Answers, wanted: Callable[[Copy], bool], command: Callable[[Copy], bytes]
) -> list[bytes | Trouble]:
    """A command for each node that answered with such a copy."""
    return [command(each) if isinstance(each, Copy) and wanted(each) else NOT_ASKED for each in answers]


def put(
    key: str,
    incarnation: Incarnation,
    mode: Literal["merge", "swap", "commit"] = "merge",
    *,
    over: Copy | None = None,
    released: bool = False,
    names_wanted: int = 0,
    parties: Iterable[str] = (),
) -> bytes:
    replaces, read_at = (f"{over.id} {over.proposal}", over.read_at) if over else (" ", "")
    return scripts.PUT(key, *incarnation, mode, replaces, read_at, int(released), names_wanted, *parties)


def propose(key: str, id_: str, action: Literal["propose", "withdraw", "forbid"] = "propose") -> bytes:
    return scripts.PROPOSE(key, id_, action, PROPOSAL_SECONDS * 1000)


def bury(
    key: str, incarnation: Incarnation, over: Copy, *, released: bool, keep_ms: int | None = None
) -> bytes:
    id_, _, deadline, owner, _ = incarnation
    return scripts.BURY(key, id_, deadline, owner, over.id, over.read_at, int(released), keep_ms or "")
