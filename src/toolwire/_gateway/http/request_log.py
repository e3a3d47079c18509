"""The log's line for a request. It holds no key, and nothing that a user or the model wrote."""

import json
import logging
import time
from collections.abc import Iterable
from dataclasses import dataclass, field

from ..task import JsonObject

log = logging.getLogger("toolwire")


@dataclass
class Entry:
    route: str
    model: str = ""
    usage: JsonObject | None = None
    codes: Iterable[str] = ()
    began: float = field(default_factory=time.monotonic)

    def write(self, outcome: str) -> None:
        usage = self.usage or {}
        log.info(
            "route=%s model=%s prompt_tokens=%s completion_tokens=%s seconds=%.3f outcome=%s "
            "diagnostics=%s",
            self.route,
            json.dumps(self.model[:100]),  # a client chose it
            usage.get("prompt_tokens", "-"),
            usage.get("completion_tokens", "-"),
            time.monotonic() - self.began,
            outcome,
            ",".join(dict.fromkeys(self.codes)) or "-",
        )
