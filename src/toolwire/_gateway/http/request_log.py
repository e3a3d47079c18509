"""What is noted of a request: for its line in the log, its row in a recording, and the metrics.

The log holds no key, and nothing that a user or the model wrote.
"""

import json
import logging
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime

from aiohttp.http import HttpProcessingError
from aiohttp.web import RequestPayloadError

from ..._core.items import new_id
from ..errors import Notice
from ..task import JsonObject

log = logging.getLogger("toolwire")


@dataclass
class LogEntry:
    route: str
    id: str = field(default_factory=lambda: new_id("req_"))
    """Once a request for a turn is read, this is the id of its response."""

    model: str = ""
    status: int | None = None
    """The one that was sent, so 200 for a stream that failed later."""

    outcome: str = "ok"
    error: str | None = None
    finish_reason: str | None = None
    usage: JsonObject | None = None
    codes: Iterable[str] = ()
    warnings: Sequence[str] = ()
    turn: Callable[[str], list[JsonObject]] | None = None
    """Gives a row for each choice, given any error's code. None if no turn began."""

    prompt: JsonObject = field(default_factory=dict)
    """What `--record-prompts` adds to the row."""

    arrived: datetime = field(default_factory=lambda: datetime.now(UTC))
    began: float = field(default_factory=time.monotonic)

    @property
    def seconds(self) -> float:
        return time.monotonic() - self.began

    def write(self) -> None:
        usage = self.usage or {}
        log.info(
            "route=%s id=%s model=%s prompt_tokens=%s completion_tokens=%s seconds=%.3f status=%s "
            "finish_reason=%s outcome=%s diagnostics=%s warnings=%s",
            self.route,
            self.id,
            json.dumps(self.model[:100]),  # a client chose it
            usage.get("prompt_tokens", "-"),
            usage.get("completion_tokens", "-"),
            self.seconds,
            self.status or "-",
            self.finish_reason or "-",
            self.outcome,
            ",".join(dict.fromkeys(self.codes)) or "-",
            ",".join(dict.fromkeys(map(kind_of, self.warnings))) or "-",
        )

    def rows(self) -> list[JsonObject]:
        """A request that got no turn has an empty text, so that `parse` reads every row."""
        error = "" if self.outcome == "ok" else self.outcome
        return [*map(self._row, self.turn(error) if self.turn else [{"text": ""}])]

    def _row(self, turn: JsonObject) -> JsonObject:
        row = {
            "id": self.id,
            "time": self.arrived.isoformat(timespec="milliseconds"),
            "seconds": round(self.seconds, 3),
            "route": self.route,
            "model": self.model,
            "status": self.status,
            "outcome": self.outcome,
        }
        optional = {
            "error": self.error,
            "usage": None if turn.get("choice") else self.usage,  # that of all, so only once
            "diagnostics": [*dict.fromkeys(self.codes)],
            "warnings": self.warnings,
        }
        prompt = dict(self.prompt)
        if "received" in turn:  # the backend's chat route was given the messages, and no prompt
            prompt.pop("prompt", None)
        return row | {name: value for name, value in optional.items() if value} | turn | prompt


def kind_of(warning: str) -> str:
    return warning.kind if isinstance(warning, Notice) else "other"


def _without_request(record: logging.LogRecord) -> bool:
    """aiohttp quotes the line that it cannot read, which may be the one with a client's key."""
    error = record.exc_info[1] if record.exc_info else None
    if isinstance(error, HttpProcessingError | RequestPayloadError):
        record.msg = "a request was not valid HTTP (%s); its key may end in a carriage return"
        record.args, record.exc_info = (type(error).__name__,), None
    return True


server_log = logging.getLogger("toolwire.http")
"""For aiohttp's own messages."""
server_log.addFilter(_without_request)
