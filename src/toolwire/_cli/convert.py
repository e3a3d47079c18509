"""`toolwire convert`."""

import io

import click

from .._parser import parse
from .._parsing import Recovery
from .._render import render
from .format_option import read_format
from .inputs import FILE, check_distinct, read_text, read_tools_file, recovery_option
from .render import print_raw
from .terminal import complain


@click.command()
@click.argument("file", type=FILE, default="-")
@click.option("--from", "source", required=True, metavar="NAME", help="The format of FILE.")
@click.option("--to", "target", required=True, metavar="NAME", help="The format to write.")
@click.option("-t", "--tools", type=FILE, help="The tools. Many formats need them to type values.")
@click.option(
    "--in-reasoning/--no-in-reasoning", default=None, help="Whether FILE starts inside reasoning."
)
@click.option("--drop-reasoning", is_flag=True, help="Leave the reasoning out.")
@recovery_option
def convert(
    file: io.BufferedReader,
    source: str,
    target: str,
    tools: io.BufferedReader | None,
    in_reasoning: bool | None,
    drop_reasoning: bool,
    recovery: Recovery,
) -> None:
    """Rewrite a model's raw output, from FILE or standard input, as another model's."""
    check_distinct(file, tools)
    formats = read_format(source), read_format(target)
    declared = read_tools_file(tools) if tools else None
    turn = parse(
        read_text(file), formats[0], tools=declared, in_reasoning=in_reasoning, recovery=recovery
    )
    for diagnostic in turn.diagnostics:
        complain(f"{diagnostic.code} at {diagnostic.start}: {diagnostic.message}")
    if drop_reasoning:
        turn.reasoning = None
    elif turn.reasoning and not formats[1].reasoning:
        raise click.ClickException(f"{formats[1].name} has no reasoning; add --drop-reasoning")
    print_raw(render(turn, formats[1], tools=declared))
