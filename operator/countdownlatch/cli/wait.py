"""`wait`: block until a round is released, by the rule that takes a gate off, and then become the command.

The exec happens in the watch's own loop, with nothing closed or printed first. The kernel closes the sockets.
"""

import asyncio
import os
import re
import signal
import time
from collections.abc import Sequence
from typing import NoReturn

from countdownlatch.cli.failures import CANNOT_RUN, SIGNALLED, TIMED_OUT, Failure
from countdownlatch.cli.latches import names_in, needing_crd
from countdownlatch.cli.output import Mark, result, say
from countdownlatch.cli.state import mark_of, message_of, score_of
from countdownlatch.cli.target import Target
from countdownlatch.cluster.api import LATCHES, RETRY_PAUSE, Api, ApiError
from countdownlatch.cluster.connection import remove_credential_files
from countdownlatch.cluster.following import follow_latch
from countdownlatch.core.errors import LatchGone
from countdownlatch.core.latch import Latch
from countdownlatch.core.names import Gate, describe_round
from countdownlatch.core.wording import did_you_mean

# A busy latch changes ten times a second, which is too often for a log.
COUNT_INTERVAL = 1.0


async def wait(
    api: Api, target: Target, timeout: float | None, program: str | None, command: Sequence[str]
) -> None:
    """With a timeout of zero it looks once."""
    signal.signal(signal.SIGTERM, _terminate)
    waiter = _Waiter(api, target.gate(api.connection.namespace), once=timeout == 0)
    try:
        async with asyncio.timeout(timeout or None):
            await waiter.until_released()
    except TimeoutError:
        raise Failure(f"timed out after {timeout:g}s. {waiter.state}".rstrip(), TIMED_OUT) from None
    if program:
        _become(program, command)
    result(Mark.DONE, f"{waiter.name} is released.")


class _Waiter:
    def __init__(self, api: Api, gate: Gate, *, once: bool) -> None:
        self._api = api
        self._gate = gate
        self._once = once
        self._namespace = api.connection.namespace
        self._last: Latch | None = None
        self._said, self._said_at = "", 0.0
        self.name = gate.short(self._namespace)
        self.state = ""

    async def until_released(self) -> None:
        answered = False
        with needing_crd():
            while True:
                try:
                    async for latch in follow_latch(self._api, self._gate.latch):
                        answered = True
                        if self._is_released(latch):
                            return
                        await self._explain(latch)
                        if self._once:
                            raise TimeoutError
                except ApiError as error:
                    # An API server that is starting says 403 or 404 until it has loaded its roles and CRDs.
                    if self._once or not (error.is_transient or answered):
                        raise
                    self._report(Mark.WARNING, f"Still trying: {error}.")
                    await asyncio.sleep(RETRY_PAUSE)

    def _is_released(self, latch: Latch | None) -> bool:
        (ref, round_), last, self._last = self._gate, self._last, latch
        if last and (latch is None or latch.uid != last.uid):
            raise LatchGone(f"{ref.name} was deleted, which releases nothing")
        if latch is None:
            return False
        if latch.frees(round_, self._namespace):
            if not round_ and not latch.released:
                say(
                    Mark.WARNING,
                    f"Only the unnamed round counts here. For the current one, {_advice(latch)}.",
                )
            return True
        if last and last.round == round_ != latch.round and round_ not in latch.released_rounds:
            raise LatchGone(
                f"{ref.name} abandoned {describe_round(round_)} for {describe_round(latch.round)}"
            )
        return False

    async def _explain(self, latch: Latch | None) -> None:
        ref, round_ = self._gate
        if latch is None:
            guess = did_you_mean(ref.name, await names_in(self._api, LATCHES, ref.namespace))
            self._report(Mark.WAITING, f"There is no latch {ref.name} in {ref.namespace} yet.{guess}")
        elif not latch.allows(self._namespace):
            self._report(Mark.WARNING, f"{ref} does not list {self._namespace} in spec.allowedNamespaces.")
        elif latch.round != round_:
            self._report(
                Mark.WARNING,
                f"{ref.name} is in {describe_round(latch.round)}, so {describe_round(round_)} was abandoned "
                f"or has not begun. For the current one, {_advice(latch)}.",
            )
        else:
            self._report(mark_of(latch), f"{self.name}: {score_of(latch)}. {message_of(latch)}")

    def _report(self, mark: Mark, state: str) -> None:
        self.state, now = state, time.monotonic()
        only_numbers = re.sub(r"[\d,]", "", state) == re.sub(r"[\d,]", "", self._said)
        if (
            not self._once
            and state != self._said
            and (not only_numbers or now - self._said_at > COUNT_INTERVAL)
        ):
            self._said, self._said_at = state, now
            say(mark, state)


def _advice(latch: Latch) -> str:
    return f"wait for {latch.gate.short(latch.ref.namespace)}"


def _become(program: str, command: Sequence[str]) -> NoReturn:
    remove_credential_files()
    # Python ignores these two, and an ignored signal stays ignored across an exec.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execv(program, list(command))
    except OSError as error:
        raise Failure(f"cannot run {program}: {error.strerror}", CANNOT_RUN) from None


def _terminate(number: int, _: object) -> NoReturn:
    remove_credential_files()
    os._exit(SIGNALLED + number)
