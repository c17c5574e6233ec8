"""kopf, set up to deliver events and do nothing else."""

import itertools
from typing import Any

import kopf

from countdownlatch.cluster.api import WATCH_SECONDS, WATCH_SILENCE
from countdownlatch.controller.health import OPEN_WITHIN


class _NoDiffs(kopf.DiffBaseStorage):
    """kopf would copy every object to find what changed, which only handlers of other kinds use."""

    def build(self, **_: Any) -> kopf.BodyEssence:
        return {}

    def fetch(self, **_: Any) -> None:
        return None

    def store(self, **_: Any) -> None:
        pass


def kopf_settings() -> kopf.OperatorSettings:
    settings = kopf.OperatorSettings()
    settings.scanning.disabled = True
    settings.posting.enabled = False
    settings.persistence.diffbase_storage = _NoDiffs()
    settings.persistence.progress_storage = kopf.MultiProgressStorage([])
    settings.queueing.idle_timeout = 0.1  # An idle task for each of 10,000 objects is a lot of memory.
    settings.networking.request_timeout = 20
    settings.networking.error_backoffs = itertools.repeat(1)
    settings.watching.chunk_size = 500
    settings.watching.connect_timeout = OPEN_WITHIN
    settings.watching.server_timeout = WATCH_SECONDS
    settings.watching.inactivity_timeout = WATCH_SILENCE
    return settings
