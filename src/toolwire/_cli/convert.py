"""`toolwire convert`."""

import io
from contextlib import suppress
from typing import Any

import click

from .._core.text_files import load_json
from .._parsing import Recovery
from .conversion import Conversion
from .datasets import is_conversation
from .exact_turn import notes_of, parse_exactly
from .format_option import read_format
from .inputs import FILE, check_distinct, jsonl_option, read_text, read_tools_file, recovery_option
from .recordings import read_row
from .render import Row, check_not_rows, print_one, print_rows

_OF_THE_OLD_TEXT = (
    "line", "text", "completion", "choices", "format", "prompt", "in_reasoning", "finish_reason",
)  # fmt: skip


@click.command(short_help="Rewrite a model's raw output as another model's.")
@click.argument("file", type=FILE, default="-")
@click.option("--from", "source", metavar="NAME", help="The format of the raw text in FILE.")
@click.option("--to", "target", required=True, metavar="NAME", help="The format to write.")
@click.option("-t", "--tools", type=FILE, help="The tools. Many formats need them to type values.")
@click.option(
    "--in-reasoning/--no-in-reasoning", default=None, help="Whether FILE starts inside reasoning."
)
@click.option("--drop-reasoning", is_flag=True, help="Leave the reasoning out.")
@recovery_option
@jsonl_option('Read and write one {"text": ...}, or one conversation, to a line.')
def convert(
    file: io.BufferedReader,
    source: str | None,
    target: str,
    tools: io.BufferedReader | None,
    in_reasoning: bool | None,
    drop_reasoning: bool,
    recovery: Recovery,
    jsonl: bool,
) -> None:
    """Rewrite a model's raw output, or a conversation's assistant turns, as another model's.

    What cannot be converted exactly is reported, and not written.
    """
    check_distinct(file, tools)
    options: dict[str, Any] = {
        "format": source and read_format(source),
        "in_reasoning": in_reasoning,
        "recovery": recovery,
    }
    conversion = Conversion(read_format(target), drop_reasoning)
    options["tools"] = tools and read_tools_file(tools)
    if jsonl:
        print_rows(file, "Converting", lambda row: _converted_row(row, conversion, options))
        return
    text, document = read_text(file), None
    with suppress(ValueError):
        document = load_json(text)
    check_not_rows(file, document)
    if is_conversation(document):
        print_one(lambda: conversion.conversation(document, options))
    else:
        print_one(lambda: _converted(text, conversion, options)[:2])


def _converted(
    text: str, conversion: Conversion, options: dict[str, Any]
) -> tuple[str, list[str], bool]:
    """The new text, what to say of the old, and whether that was cut."""
    if options["format"] is None:
        raise ValueError("this is not a conversation, so give its format with --from")
    turn = parse_exactly(text, options)
    return conversion.text(turn, options["tools"]), notes_of(turn), turn.finish_reason == "length"


def _converted_row(row: Any, conversion: Conversion, options: dict[str, Any]) -> Row:
    if isinstance(row, list) or (
        is_conversation(row) and not (options["format"] and "text" in row)
    ):
        return conversion.conversation(row, options)
    text, row_options, _ = read_row(row)
    columns = row if isinstance(row, dict) else {}
    result = {key: value for key, value in columns.items() if key not in _OF_THE_OLD_TEXT}
    result["text"], notes, is_cut = _converted(text, conversion, options | row_options)
    if is_cut:  # the new text does not show it
        result["finish_reason"] = "length"
    return result, notes
