"""`toolwire learn`."""

import sys
import textwrap
from io import BufferedReader
from typing import cast

import click

from .._core.text_files import decode
from .._learning import Learned, api
from .._learning.source import write_source
from .terminal import visible


@click.command(short_help="Learn a model's format from its chat template.")
@click.argument("checkpoint")
@click.option(
    "--chat-template", metavar="FILE", help="A template to use in the place of the checkpoint's."
)
@click.option("--stop", "stops", multiple=True, metavar="TOKEN", help="A stop token. Repeatable.")
def learn(checkpoint: str, chat_template: str | None, stops: tuple[str, ...]) -> None:
    """Learn a model's format from its chat template, and print it as Python.

    CHECKPOINT is a folder, a GGUF file, a hub id, a template's file, or - for a template on
    standard input. Saved to a file, the output can be given to any --format.
    """
    if checkpoint == "-":
        if chat_template is not None:
            raise click.UsageError("give a template on standard input or --chat-template, not both")
        learned = api.learn(None, "".join(decode(cast(BufferedReader, sys.stdin.buffer))), stops)
    else:
        template = None if chat_template is None else api.template_in(chat_template)
        learned = api.learn(checkpoint, template, stops)
    click.echo(f"{_report(learned)}\n\n{write_source(learned.format)}".encode(), nl=False)


def _report(learned: Learned) -> str:
    paragraphs = [f"This is {learned.summary}.", f"Read back: {'; '.join(learned.passed)}."]
    if learned.unwritten:
        paragraphs.append(f"Written otherwise: {'; '.join(learned.unwritten)}.")
    by_reason: dict[str, list[str]] = {}
    for name, reason in learned.samples.skipped.items():
        by_reason.setdefault(reason, []).append(name)
    paragraphs += [f"Not probed, as {why}: {'; '.join(names)}." for why, names in by_reason.items()]
    if names := learned.samples.variables:
        paragraphs.append(f"The template needs variables that you must set: {', '.join(names)}.")
    if not learned.format.stops:
        paragraphs.append("The template does not spell its stop token: give --stop.")
    return "\n".join(
        textwrap.fill(visible(text), 96, initial_indent="# ", subsequent_indent="#   ")
        for text in paragraphs
    )
