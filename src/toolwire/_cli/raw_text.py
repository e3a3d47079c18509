"""What `parse` and `explain` share: their options, and choosing a format if none is given."""

import io
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

import click

from .._core.description import Format, without_tools
from .._core.events import Turn
from .._detection import detect, other_call_markup
from .._formats.common import THINK
from .._formats.registry import get_format
from .._gateway.turn.parser_config import end_at_stop_sequence
from .._parsing import Masks, parse
from .format_option import FORMAT_HELP, read_format
from .inputs import FILE, check_distinct, jsonl_option, read_text, read_tools_file, recovery_option
from .recordings import each_row, gateway_options, read_row

F = TypeVar("F", bound=Callable[..., Any])

_PLAIN = Format(name="none", reasoning=THINK)
"""For text without markup. It has reasoning only so that `--in-reasoning` still counts."""

_MAX_NAMES = 6

_OPTIONS = (
    click.argument("file", type=FILE, default="-"),
    click.option(
        "-f", "--format", metavar="NAME", help=f"{FORMAT_HELP} Without it, it is detected."
    ),
    click.option(
        "-t", "--tools", type=FILE, help="JSON: a list of tools, one tool, or a request body."
    ),
    click.option("--prompt", type=FILE, help="The prompt, which tells whether reasoning is open."),
    click.option(
        "--in-reasoning/--no-in-reasoning",
        default=None,
        help="Whether the prompt opened reasoning.",
    ),
    click.option(
        "--finish-reason",
        type=click.Choice(["stop", "length"]),
        default="stop",
        help="`length` if the output was cut.",
    ),
    click.option("--validate", is_flag=True, help="Check arguments against their tool's schema."),
    click.option("--drop-unknown-tools", is_flag=True, help="Drop calls to undeclared tools."),
    recovery_option,
    jsonl_option('FILE holds one {"text": ...} to a line.'),
)


def input_options(command: F) -> F:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def read_options(file: io.BufferedReader, options: dict[str, Any]) -> dict[str, Any]:
    """The command's options as those of `toolwire.parse`. The format may still be None."""
    format, tools, prompt = options["format"], options["tools"], options["prompt"]
    check_distinct(file, tools, prompt)
    return options | {
        "format": None if format is None else read_format(format),
        "tools": tools and read_tools_file(tools),
        "prompt": prompt and read_text(prompt),
    }


class Detected(NamedTuple):
    """What was detected."""

    name: str | None
    """The format's, or None for text without markup."""

    is_sure: bool
    words: str


class Parsed(NamedTuple):
    text: str
    options: dict[str, Any]
    turn: Turn
    choice: Detected | None


def read(text: str, options: dict[str, Any]) -> Parsed:
    options, choice = choose(text, options)
    return Parsed(text, options, parse(text, **options), choice)


def choose(text: str, options: dict[str, Any]) -> tuple[dict[str, Any], Detected | None]:
    """The options with a format, and the choice if it had to be detected."""
    if options["format"] is not None:
        return options, None
    given = options["in_reasoning"]
    detection = detect(text, options["prompt"] or "", options["tools"], given)
    in_reasoning = bool(detection.in_reasoning) if given is None else given
    format, *others = detection.candidates or (_PLAIN,)
    options = options | {"format": format, "in_reasoning": in_reasoning}
    if format is _PLAIN:
        words = f"found no markup; the text is {'reasoning' if given else 'content'}"
        return options, Detected(None, True, words)
    words, is_sure = describe(format, in_reasoning) + _also(others), detection.format is not None
    words = f"detected {words}" if is_sure else f"unsure; using {words}; choose with --format"
    return options, Detected(format.name, is_sure, words)


def describe(format: Format, in_reasoning: bool) -> str:
    return f"{format.name}, starting {'inside' if in_reasoning else 'outside'} reasoning"


def wrong_format_hint(turn: Turn, format: str | Format) -> str | None:
    """Which other formats' calls the turn holds as text."""
    part = "content" if turn.content or turn.tool_calls else "reasoning"
    others = other_call_markup(getattr(turn, part), get_format(format))
    if not others:
        return None
    first, *rest = others
    return f"the {part} holds call markup of {first.name}{_also(rest)}; try --format {first.name}"


def read_rows(
    file: io.BufferedReader, options: dict[str, Any]
) -> Iterator[tuple[int, dict[str, Any], Parsed]]:
    """Each good row's number, what to copy from it, and its result. Bad rows fail at the end."""

    rows = each_row(file, "Parsing", lambda row: parse_row(row, options))
    return ((number, *result) for number, result in rows)


def parse_row(row: Any, options: dict[str, Any]) -> tuple[dict[str, Any], Parsed]:
    """What to copy from a row, and its result. Raises ValueError for a bad row."""
    text, row_options, copied = read_row(row)
    return copied, _read_row(text, **options | row_options | gateway_options(row, text))


def _read_row(
    text: str,
    *,
    reads_calls: bool = True,
    stop_sequence: str | bool = False,
    spelled: Sequence[int] = (),
    **options: Any,
) -> Parsed:
    if not reads_calls and options["format"] is not None:
        options["format"] = without_tools(get_format(options["format"]))
    parsed = _read_spelled(text, spelled, options) if spelled else read(text, options)
    if stop_sequence:
        end_at_stop_sequence(parsed.turn, None if stop_sequence is True else stop_sequence)
    return parsed


def _read_spelled(text: str, offsets: Sequence[int], options: dict[str, Any]) -> Parsed:
    """The markers at these offsets were ordinary tokens, and so are text."""
    options, choice = choose(text, options)
    masks = Masks(text[offset] for offset in offsets)
    turn = parse(masks.mask(text, offsets), **options)
    masks.unmask_turn(turn)
    return Parsed(text, options, turn, choice)


def _also(formats: Sequence[Format]) -> str:
    names = ", ".join(format.name for format in formats[:_MAX_NAMES])
    more = f" and {len(formats) - _MAX_NAMES} more" if len(formats) > _MAX_NAMES else ""
    return f" (also fits: {names}{more})" if formats else ""
