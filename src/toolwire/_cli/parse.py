"""`toolwire parse`."""

import io
from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

import click

from .._core.events import Event, as_result
from .._core.text_files import name_of
from .._parsing import Parser
from .inputs import read_deltas, read_text
from .raw_text import choose, input_options, read, read_options, read_rows, wrong_format_hint
from .terminal import complain, print_json


@click.command(short_help="Parse a model's raw output, and print JSON.")
@input_options
@click.option("--stream", is_flag=True, help="Print events, one to a line, as the input arrives.")
@click.option(
    "--reasoning-field",
    default="reasoning_content",
    metavar="NAME",
    show_default=True,
    help="The message's field for reasoning.",
)
def parse(
    file: io.BufferedReader, reasoning_field: str, stream: bool, jsonl: bool, **options: Any
) -> None:
    """Parse a model's raw output, from FILE or standard input, and print JSON."""
    if stream and jsonl:
        raise click.UsageError("--stream and --jsonl cannot be used together")
    options = read_options(file, options)
    if jsonl:
        _parse_rows(file, options, reasoning_field)
    elif stream:
        _parse_stream(file, options, reasoning_field)
    else:
        _, options, turn, choice = read(read_text(file), options)
        _say(choice and choice.words)
        print_json(as_result(turn, reasoning_field), indent=2)
        _say(wrong_format_hint(turn, options["format"]))


def _say(note: str | None, where: str = "") -> None:
    if note:
        complain(where + note)


def _parse_stream(file: io.BufferedReader, options: dict[str, Any], reasoning_field: str) -> None:
    def show(events: list[Event]) -> None:
        for event in events:
            print_json({"event": type(event).__name__, **asdict(event)})

    deltas: Iterable[str] = read_deltas(file)
    if options["format"] is None:
        # The very last marker can change what the first word was, and no event is taken back.
        if not file.seekable():
            complain("without --format, events wait for the end of the input")
        deltas = list(deltas)
        options, choice = choose("".join(deltas), options)
        _say(choice and choice.words)
    finish_reason = options.pop("finish_reason")
    parser = Parser(**options)
    for delta in deltas:
        show(parser.feed(delta))
    show(parser.finish(finish_reason))
    print_json({"event": "Turn", **as_result(parser.turn, reasoning_field)})
    _say(wrong_format_hint(parser.turn, options["format"]))


def _parse_rows(file: io.BufferedReader, options: dict[str, Any], reasoning_field: str) -> None:
    detected = Counter[str]()
    try:
        for number, copied, parsed in read_rows(file, options):
            where = f"{name_of(file)}, line {number}: "
            if choice := parsed.choice:
                copied |= {"format": choice.name, "in_reasoning": parsed.options["in_reasoning"]}
                detected[choice.name or "no markup"] += 1
                _say(None if choice.is_sure else choice.words, where)
            print_json({"line": number, **copied, **as_result(parsed.turn, reasoning_field)})
            _say(wrong_format_hint(parsed.turn, parsed.options["format"]), where)
    finally:
        counts = ", ".join(f"{name} {count}" for name, count in detected.most_common())
        _say(counts, "rows by detected format: ")
