"""How one turn's text is read: enough to read it again, here or from a recording."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from ..._core.description import Format, without_tools
from ..._core.errors import UnknownFormatError
from ..._core.events import Turn
from ..._core.tools import read_tools
from ..._formats.registry import get_format
from ..._parsing import Policy, Recovery, Start, TurnParser, start_of
from ..task import JsonObject


@dataclass(frozen=True)
class ParserConfig:
    format: Format
    start: Start
    tools: list[JsonObject]
    """Those that are offered. If there are none, calls are dropped."""

    reads_calls: bool
    """False for a request without tools, in whose answer their markup is text."""

    recovery: Recovery

    def parser(self, *, stream_arguments: bool = False, keeps_roles: bool = False) -> TurnParser:
        return TurnParser(
            self.format if self.reads_calls else without_tools(self.format),
            self.start,
            read_tools(self.tools),
            Policy(stream_arguments, not self.tools, recovery=self.recovery),
            keeps_roles=keeps_roles,
        )

    def parse(self, text: str, *, is_cut: bool = False) -> Turn:
        parser = self.parser()
        parser.finish("length" if is_cut else "stop", text)
        assert parser.turn is not None
        return parser.turn


def row_of(
    config: ParserConfig,
    text: str,
    *,
    is_cut: bool,
    stop_sequence: str | bool = False,
    spelled: Sequence[int] = (),
    prompt: str = "",
) -> JsonObject:
    """A row that is parsed as `config` parses the text.

    `stop_sequence` is the one that ended it, or True if that is not known. `spelled` has an offset
    in each marker that was only text.
    """
    row: JsonObject = {"text": text}
    if name := name_of(config.format):  # a learned format has none that `parse` would know
        row["format"] = name
    if config.start is Start.CLOSED and config.format.reasoning:
        row["prompt"] = _closing_end(config.format, prompt)
    else:
        row["in_reasoning"] = config.start is Start.OPEN
    own = {
        "recovery": config.recovery != "safe" and config.recovery,
        "calls": not config.tools and ("dropped" if config.reads_calls else "text"),
        "stop_sequence": stop_sequence,
        "spelled": spelled,
    }
    row |= {"finish_reason": "length" if is_cut else "stop", "tools": config.tools}
    return row | {"gateway": {name: value for name, value in own.items() if value}}


def end_at_stop_sequence(turn: Turn, sequence: str | None) -> None:
    """It cuts the text as the length limit does, but ends the turn."""
    turn.finish_reason = "tool_calls" if turn.tool_calls else "stop"
    name_cause(turn, f"the stop sequence {sequence!r:.100}" if sequence else "a stop sequence")


def name_cause(turn: Turn, cause: str) -> None:
    """Of a cut. The parser takes each for the length limit, since all cut the text alike."""
    for found in turn.diagnostics:
        if found.code.startswith(("truncated", "quoted")):
            found.message = found.message.replace("the length limit", cause, 1)


def name_of(format: Format) -> str | None:
    """What gives just this format. A variant shares its name, and is known by its models."""
    for name in (format.name, *format.aliases, *format.models):
        with suppress(UnknownFormatError):
            if get_format(name) == format:
                return name
    return None


def _closing_end(format: Format, prompt: str) -> str:
    """As little of a prompt as shows that it closed the reasoning."""
    length = 32
    while length < len(prompt) and start_of(format, prompt[-length:], None, None) != Start.CLOSED:
        length *= 2
    return prompt[-length:]
