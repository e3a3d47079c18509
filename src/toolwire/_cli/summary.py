"""What `explain` says of each turn of a file and of them all, for the terminal and the page."""

from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

from .._core.events import Diagnostic
from .._formats.registry import get_format
from .._parsing import Start, start_of
from .raw_text import Parsed, describe, wrong_format_hint

_OUTCOMES = {
    "ok": "the turn was delivered",
    "length": "the length limit cut the turn",
    "content_filter": "the provider's filter refused the request or cut the turn",
    "cancelled": "the client left",
    "broken_call": "a call was broken",
    "constraint_violated": "the output broke the request's constraint",
    "backend_error": "the backend failed",
    "backend_unreachable": "the backend could not be reached",
    "backend_timeout": "the backend fell silent",
    "backend_busy": "the backend was busy",
    "backend_rejected": "the backend refused the request",
    "context_length_exceeded": "the request did not fit the context",
    "invalid_request": "the gateway refused the request",
    "marker_in_input": "the request spelled a marker",
    "body_too_large": "the request was too large",
    "invalid_api_key": "the key was missing or wrong",
    "forbidden": "the origin or the host is not admitted",
    "not_found": "there is no such route or model",
    "internal_error": "the gateway failed",
}


class Group(NamedTuple):
    """A row of the table."""

    model: str
    outcome: str
    diagnostics: str


@dataclass
class Report:
    """One turn, with what its row says besides the text. A row may be anyone's, of any shape."""

    source: str
    parsed: Parsed
    row: dict[str, Any] = field(default_factory=dict)

    def note(self, name: str) -> str:
        value = self.row.get(name)
        return str(value) if isinstance(value, str | int | float) else ""

    def notes(self, name: str) -> list[str]:
        values = self.row.get(name)
        return [each for each in values if isinstance(each, str)] if type(values) is list else []

    @property
    def is_error(self) -> bool:
        """Whether the request ended in one. Its text is then read as if the limit had cut it."""
        return self.note("outcome") not in ("", "ok")

    @property
    def has_output(self) -> bool:
        return bool(self.parsed.text) or not self.is_error

    @property
    def outcome(self) -> str:
        if self.is_error:
            return self.note("outcome")
        if "content_filter" in self.notes("diagnostics"):
            return "content_filter"
        return "length" if self.parsed.turn.finish_reason == "length" else "ok"

    @property
    def ending(self) -> str:
        """The outcome in words."""
        if not self.is_error:
            return f"finish reason: {self.parsed.turn.finish_reason}"
        words = _OUTCOMES.get(self.outcome)
        return f"outcome: {self.outcome}" + (f" ({words})" if words else "")

    @property
    def reading(self) -> str:
        """How the text was read."""
        if choice := self.parsed.choice:
            return choice.words
        options = self.parsed.options
        format = get_format(options["format"])
        start = start_of(format, options["prompt"], options["in_reasoning"], None)
        return describe(format, start is Start.OPEN)

    @property
    def facts(self) -> list[str]:
        """What the row says of its request."""
        facts = [self.note(name) for name in ("time", "model", "route")]
        facts += [f"choice {choice}"] if (choice := self.note("choice")) else []
        facts += [f"status {status}"] if (status := self.note("status")) else []
        facts += [f"{seconds} s"] if (seconds := self.note("seconds")) else []
        return [*filter(None, facts)]

    @cached_property
    def diagnostics(self) -> list[Diagnostic]:
        """The parser knows only one way to be cut, so its messages get the real cause."""
        found = self.parsed.turn.diagnostics if self.has_output else []
        if self.outcome in ("ok", "length"):
            return found
        cause = f"the end of the request ({self.outcome})"
        return [replace(d, message=d.message.replace("the length limit", cause, 1)) for d in found]

    @cached_property
    def hint(self) -> str | None:
        return wrong_format_hint(self.parsed.turn, self.parsed.options["format"])

    @cached_property
    def group(self) -> Group:
        """With the gateway's own diagnostics, which reading the text again does not repeat."""
        codes = {*(found.code for found in self.diagnostics), *self.notes("diagnostics")}
        codes |= {"regenerated_call"} if self.notes("discarded") else set()
        return Group(self.note("model")[:100], self.outcome, ", ".join(sorted(codes)))

    @property
    def has_failed(self) -> bool:
        return self.outcome != "ok" or bool(self.group.diagnostics or self.hint)


@dataclass
class Summary:
    """Counts every turn, and keeps only those to show."""

    source: str
    shows_all: bool
    counts: Counter[Group] = field(default_factory=Counter)
    failed: int = 0
    shown: list[Report] = field(default_factory=list)

    def add(self, report: Report) -> None:
        self.counts[report.group] += 1
        self.failed += report.has_failed
        if self.shows_all or report.has_failed:
            self.shown.append(report)

    @property
    def totals(self) -> str:
        total = self.counts.total()
        return f"{total:,} turn{'s' * (total != 1)}, {self.failed:,} with an error or a diagnostic"

    @property
    def hidden(self) -> str:
        count = self.counts.total() - len(self.shown)
        return f"--all also shows the other {count:,}." if count else ""

    def table(self) -> list[tuple[Group, int]]:
        """By model, and then the most frequent first."""
        return sorted(self.counts.items(), key=lambda item: (item[0].model, -item[1], item[0]))


def meaning(outcome: str) -> str:
    return _OUTCOMES.get(outcome, "")
