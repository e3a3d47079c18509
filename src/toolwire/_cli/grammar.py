"""`toolwire grammar`."""

import io
from typing import Any

import click

from .._core.text_files import name_of
from .._core.tools import read_tools
from .._grammar.build import build_grammar
from .format_option import FORMAT_HELP, read_format
from .inputs import FILE, check_distinct, read_json, read_tools_file
from .terminal import complain, print_json

_REASONING = {"closed": False, "open": True, "optional": None}


@click.command()
@click.option("-f", "--format", required=True, metavar="NAME", help=FORMAT_HELP)
@click.option(
    "-t", "--tools", type=FILE, help="JSON: a list of tools, one tool, or a request body."
)
@click.option(
    "-d",
    "--dialect",
    type=click.Choice(["structural_tag", "gbnf", "lark"]),
    default="structural_tag",
    show_default=True,
    help="For xgrammar, llama.cpp or llguidance.",
)
@click.option(
    "--tool-choice",
    type=click.Choice(["auto", "required", "none"]),
    default="auto",
    show_default=True,
    help="Whether a call may, must or must not be made.",
)
@click.option("--only", multiple=True, metavar="TOOL", help="Allow only this tool. Repeatable.")
@click.option(
    "--parallel-tool-calls/--no-parallel-tool-calls",
    default=True,
    help="Whether a turn may hold several calls.",
)
@click.option(
    "--reasoning",
    type=click.Choice(list(_REASONING)),
    default="closed",
    show_default=True,
    help="Start after the reasoning, inside it, or where the model may open it.",
)
@click.option("--answer-schema", type=FILE, help="A JSON Schema for the answer.")
@click.option("--max-text-chars", type=int, metavar="N", help="Cap the text beside a forced call.")
def grammar(
    format: str,
    tools: io.BufferedReader | None,
    dialect: str,
    tool_choice: str,
    only: tuple[str, ...],
    reasoning: str,
    answer_schema: io.BufferedReader | None,
    **options: Any,
) -> None:
    """Print a grammar for constrained decoding.

    Schema keywords that it does not enforce are listed on standard error.
    """
    if tools is None and answer_schema is None:
        raise click.UsageError("give --tools, --answer-schema or both")
    check_distinct(tools, answer_schema)
    declared = tools and read_tools_file(tools)
    if tools is not None and not read_tools(declared or ()) and answer_schema is None:
        raise click.ClickException(f"{name_of(tools)} holds no tools")
    if answer_schema is not None:
        schema = read_json(answer_schema)
        if not isinstance(schema, dict):
            raise click.ClickException(f"{name_of(answer_schema)} is not a JSON Schema object")
        options["response_format"] = {"type": "json_schema", "schema": schema}
    choice: object = tool_choice
    if only and tool_choice != "none":
        choice = {"type": "allowed_tools", "mode": choice, "tools": [{"name": n} for n in only]}
    built = build_grammar(
        read_format(format),
        declared,
        tool_choice=choice,
        in_reasoning=_REASONING[reasoning],
        **options,
    )
    if dialect == "structural_tag":
        print_json(built.structural_tag(), indent=2)
    else:
        click.echo((built.gbnf() if dialect == "gbnf" else built.lark()).encode(), nl=False)
    for note in built.unenforced(dialect):
        complain(f"not enforced: {note}")
