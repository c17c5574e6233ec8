"""Key names: `PREFIX:NAME:ROUND`. The name is percent-encoded, so no two latches share a key."""

import re
from collections.abc import Mapping
from urllib.parse import quote

from countdownlatch.core.errors import InvalidArgument
from countdownlatch.core.names import Gate, LatchRef, clean_name

DEFAULT_PREFIX = "latch"


def prefix_from(environment: Mapping[str, str]) -> str:
    return environment.get("COUNTDOWNLATCH_PREFIX", "").strip() or DEFAULT_PREFIX


class Keys:
    def __init__(self, prefix: str) -> None:
        self._prefix = clean_name(prefix, "key prefix")
        if not re.fullmatch(r"[A-Za-z0-9_.:-]{1,100}", self._prefix):
            raise InvalidArgument(
                f"{prefix[:40]!r} cannot be a key prefix: write 1 to 100 letters, digits and any of _.:-"
            )
        self.resource_pattern = f"{self._prefix}:*/*"

    def latch(self, name: str, round_: str) -> str:
        return f"{self._prefix}:{quote(name)}:{round_}"

    def resource(self, gate: Gate) -> str:
        return self.latch(str(gate.latch), gate.round)

    def parse_resource(self, key: str) -> Gate | None:
        found = re.fullmatch(r"(.*):([a-z0-9-]+)/([a-z0-9][a-z0-9.-]*):([A-Za-z0-9.-]*)", key)
        if found is None or found[1] != self._prefix:
            return None
        return Gate(LatchRef(found[2], found[3]), found[4])

    def first_turn(self, installation: str) -> str:
        # No latch has this key, since no round has an '@'.
        return f"{self._prefix}:operator:@{installation}"
