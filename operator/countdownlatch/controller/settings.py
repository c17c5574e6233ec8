"""The operator's settings, from its environment."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from countdownlatch.core.errors import InvalidArgument
from countdownlatch.core.names import split_list
from countdownlatch.quorum.address import Address, parse_addresses, urls_from
from countdownlatch.quorum.keys import Keys, prefix_from


@dataclass(frozen=True)
class Settings:
    redis: list[Address]
    keys: Keys
    namespaces: tuple[str, ...]  # empty for all
    http_host: str | None
    http_port: int
    json_logs: bool

    @classmethod
    def from_environment(cls, environment: Mapping[str, str]) -> "Settings":
        def read(name: str, default: str = "") -> str:
            return environment.get(f"COUNTDOWNLATCH_{name}", "").strip() or default

        def refuse(name: str, advice: str) -> InvalidArgument:
            return InvalidArgument(f"COUNTDOWNLATCH_{name}: {advice}")

        redis = parse_addresses(urls_from(environment))
        port, log_format = read("HTTP_PORT", "8080"), read("LOG_FORMAT", "text").lower()
        namespaces = tuple(sorted(set(split_list(read("NAMESPACES").lower()))))
        if not port.isdecimal() or not 0 < int(port) < 65536:
            raise refuse("HTTP_PORT", f"write a number from 1 to 65535, not {port!r}")
        if log_format not in ("text", "json"):
            raise refuse("LOG_FORMAT", f"write text or json, not {log_format!r}")
        for namespace in namespaces:
            if not re.fullmatch(r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?", namespace):
                raise refuse("NAMESPACES", f"{namespace!r} is not a namespace's name; leave it unset for all")
        keys = Keys(prefix_from(environment))
        return cls(redis, keys, namespaces, read("HTTP_HOST") or None, int(port), log_format == "json")

    @property
    def scopes(self) -> tuple[str | None, ...]:
        """What to list and watch: each namespace, or None for the whole cluster."""
        return self.namespaces or (None,)

    def covers(self, namespace: str) -> bool:
        return not self.namespaces or namespace in self.namespaces
