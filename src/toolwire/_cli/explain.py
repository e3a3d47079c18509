"""`toolwire explain`."""

import io
from collections.abc import Iterator
from functools import partial
from typing import Any

import click
from rich.console import Console

from .._core.text_files import name_of
from .._core.tools import read_tools
from .._formats.registry import get_format
from .._parsing import Policy, Start, TurnParser, start_of
from .inputs import read_text
from .listing import Listing, legend, styled
from .raw_text import (
    Parsed,
    describe,
    input_options,
    read,
    read_options,
    read_rows,
    wrong_format_hint,
)
from .terminal import visible

_MAX_SHOWN = 200
"""Characters of a call's arguments in the summary. The listing has them all."""


@click.command(short_help="Show how a model's raw output is read, and its faults.")
@input_options
def explain(file: io.BufferedReader, jsonl: bool, **options: Any) -> None:
    """Show what each part of a model's raw output is, and point at what is wrong with it."""
    options = read_options(file, options)
    if not jsonl:
        _show(name_of(file), read(read_text(file), options))
        return
    for number, _, parsed in read_rows(file, options):
        _show(f"{name_of(file)}[{number}]", parsed)
        click.echo()


def _show(source: str, parsed: Parsed) -> None:
    console = Console()
    colour = console.color_system is not None and not console.no_color
    lines = _lines(visible(source), parsed, console.width, colour)
    click.echo("\n".join(lines).encode())


def _lines(source: str, parsed: Parsed, width: int, colour: bool) -> Iterator[str]:
    text, options, turn = parsed.text, parsed.options, parsed.turn
    paint = partial(styled, colour=colour)
    format, tools = get_format(options["format"]), options["tools"]
    if tools is None and (options["validate"] or options["drop_unknown_tools"]):
        tools = ()
    start = start_of(format, options["prompt"], options["in_reasoning"], None)
    schemas, policy = (
        None if tools is None else read_tools(tools),
        Policy(recovery=options["recovery"]),
    )
    parser = TurnParser(format, start, schemas, policy, keeps_roles=True)
    parser.finish("length" if turn.finish_reason == "length" else "stop", text)
    listing = Listing(text, parser.spans(text), width=width, colour=colour)

    words = parsed.choice.words if parsed.choice else describe(format, start is Start.OPEN)
    yield f"{paint(source, 'heading')}: {words}"
    yield legend(colour=colour)
    yield ""
    yield from listing.lines()
    for diagnostic in turn.diagnostics:
        place = paint(f"{source}:{listing.place(diagnostic.start)}:", "heading")
        yield f"\n{place} {paint(f'{diagnostic.code}:', 'fault')} {visible(diagnostic.message)}"
        yield from listing.excerpt(diagnostic.start, diagnostic.end)
    yield ""
    for call in turn.tool_calls:
        arguments = visible(call.arguments[:_MAX_SHOWN]) + "…" * (len(call.arguments) > _MAX_SHOWN)
        yield f"call {paint(visible(call.name), 'name')} {arguments}"
    yield f"finish reason: {turn.finish_reason}"
    if hint := wrong_format_hint(turn, format):
        yield f"{paint('hint:', 'fault')} {hint}"
