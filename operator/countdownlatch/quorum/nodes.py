"""Asking every node at once, and knowing when to stop listening."""

import asyncio
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import Any, TypeVar

from countdownlatch.core.errors import NoQuorum
from countdownlatch.core.median import quorum_of
from countdownlatch.quorum.address import Address
from countdownlatch.quorum.node import Node, Trouble, log
from countdownlatch.quorum.scripts import command

PATIENCE = 0.05
UNHEARD = Trouble("no answer in time")
NOT_ASKED = Trouble("not asked")
_BAD_KEY = ("CORRUPT", "FOREIGN", "FORMAT", "WRONGTYPE")

T = TypeVar("T")
Test = Callable[[list[T | Trouble]], bool]


class Nodes:
    def __init__(self, addresses: Sequence[Address], timeout: float) -> None:
        self.members = members = [Node(address, timeout) for address in addresses]
        self.timeout = timeout
        self.quorum = quorum_of(len(members))
        self.repairs = 0
        self.closed = False
        self._warn_once = lru_cache(1024)(partial(log.warning, "Redis node %s, key %s: %s"))
        for node in members:
            node.peers = [peer for peer in members if peer is not node]

    async def ask(
        self,
        commands: bytes | Sequence[bytes | Trouble],
        parse: Callable[[Any], T],
        *,
        enough: Test[T] | None = None,
        decisive: Test[T] | None = None,
    ) -> list[T | Trouble]:
        """Sends one command to all, or one to each. A Trouble in place of a command is that node's answer.

        It hears every node out, with two exceptions. Once the answers are `decisive` it returns at once.
        Once they are `enough` it gives the rest a moment, unless they were too slow last time.
        """
        loop = asyncio.get_running_loop()
        each = [commands] * len(self.members) if isinstance(commands, bytes) else commands
        answers: list[T | Trouble] = [c if isinstance(c, Trouble) else UNHEARD for c in each]
        pending = {at for at, c in enumerate(each) if isinstance(c, bytes)}
        finished: asyncio.Future[None] = loop.create_future()
        grace: asyncio.TimerHandle | None = None

        def finish() -> None:
            if not finished.done():
                finished.set_result(None)

        def give_up() -> None:
            for at in pending:
                self.members[at].slow = True
            finish()

        def heard(at: int, reply: Any) -> None:
            nonlocal grace
            pending.discard(at)
            if not isinstance(reply, Trouble):
                self.members[at].slow = False
            if finished.done():
                return
            answers[at] = reply if isinstance(reply, Trouble) else parse(reply)
            if not pending or (decisive and decisive(answers)):
                finish()
            elif enough and enough(answers):
                if all(self.members[other].slow for other in pending):
                    loop.call_soon(finish)
                elif grace is None:
                    grace = loop.call_later(PATIENCE, give_up)

        if not pending:
            return answers
        for at, packed in enumerate(each):
            if isinstance(packed, bytes):
                self.members[at].send(packed, partial(heard, at))
        try:
            await finished
        finally:
            if grace:
                grace.cancel()
        return answers

    def quorum_answered(self, answers: Sequence[object]) -> bool:
        return sum(not isinstance(answer, Trouble) for answer in answers) >= self.quorum

    def report_bad_copies(self, key: str, answers: Sequence[object]) -> None:
        """A bad key on a minority fails no call, and no repair will replace it."""
        for node, answer in zip(self.members, answers, strict=True):
            if isinstance(answer, Trouble) and answer.reason.startswith(_BAD_KEY):
                self._warn_once(node.name, key, answer.reason)

    def no_quorum(self, answers: Sequence[object], what: str = "answered") -> NoQuorum:
        troubles = [
            f"{node.name}: {answer.reason}"
            for node, answer in zip(self.members, answers, strict=True)
            if isinstance(answer, Trouble)
        ]
        detail = f" ({'; '.join(troubles)})" if troubles else ""
        return NoQuorum(f"fewer than {self.quorum} of {len(self.members)} Redis nodes {what}{detail}")

    async def close(self) -> None:
        self.closed = True
        # Let the slowest healthy node take the last writes, which returned on a quorum without it.
        behind = [node for node in self.members if node.busy and not node.slow]
        if behind:
            pings = [asyncio.ensure_future(node.call(command("PING"))) for node in behind]
            await asyncio.wait(pings, timeout=PATIENCE)
        await asyncio.gather(*(node.close() for node in self.members))
