"""The Lua scripts, and commands packed for the wire."""

import hashlib
from collections.abc import Callable, Sequence
from importlib import resources
from typing import cast

import hiredis

_pack = cast(Callable[[tuple[str | int, ...]], bytes], hiredis.pack_command)

MAX_PARTIES_PER_CALL = 500  # Lua's unpack takes 8,000 values, and an arrival writes six.


def command(*words: str | int) -> bytes:
    return _pack(words)


class Script:
    def __init__(self, *parts: str) -> None:
        folder = resources.files(__package__) / "lua"
        self.source = "".join((folder / f"{part}.lua").read_text("utf-8") for part in parts)
        self._sha = hashlib.sha1(self.source.encode(), usedforsecurity=False).hexdigest()

    def __call__(self, key: str, *arguments: str | int) -> bytes:
        return _pack(("EVALSHA", self._sha, 1, key, *arguments))

    def on_each(self, keys: Sequence[str]) -> bytes:
        return _pack(("EVALSHA", self._sha, len(keys), *keys))


ARRIVE = Script("common", "arrive")
READ = Script("common", "copy", "read")
PUT = Script("common", "copy", "put")
PROPOSE = Script("common", "copy", "propose")
BURY = Script("common", "copy", "bury")
NAMES = Script("common", "copy", "names")
COUNTS = Script("counts")
LEAD = Script("lead")
ALL = (ARRIVE, READ, PUT, PROPOSE, BURY, NAMES, COUNTS, LEAD)
