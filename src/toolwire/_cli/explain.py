"""`toolwire explain`."""

import io
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import click
from rich.cells import cell_len
from rich.console import Console

from .._core.text_files import name_of
from .inputs import read_text
from .listing import Listing, legend, styled
from .page import page_of
from .raw_text import input_options, parse_row, read, read_options
from .recordings import each_row
from .summary import Report, Summary
from .terminal import visible

_MAX_SHOWN = 200
"""Characters of a call's arguments in the summary. The listing has them all."""


@click.command(short_help="Show how a model's raw output is read, and its faults.")
@input_options
@click.option("--id", metavar="ID", help="Show only the row of this request.")
@click.option("--all", "shows_all", is_flag=True, help="Also show the rows that did not fail.")
@click.option(
    "--html",
    type=click.Path(dir_okay=False, readable=False),
    metavar="PAGE",
    help="Write the turns as one web page.",
)
def explain(
    file: io.BufferedReader,
    jsonl: bool,
    id: str | None,
    shows_all: bool,
    html: str | None,
    **options: Any,
) -> None:
    """Show what each part of a model's raw output is, and point at what is wrong with it.

    With --jsonl, sum up the rows, and show those with an error or a diagnostic.
    """
    if id is not None and not jsonl:
        raise click.UsageError("--id needs --jsonl")
    if html is not None and _is_same(file, html):
        raise click.UsageError("--html would overwrite the file that is read")
    options = read_options(file, options) | {"spans": True}
    has_table = jsonl and id is None
    summary = Summary(name_of(file), shows_all or not has_table)
    try:
        if jsonl:
            _add_rows(summary, file, options, id)
        else:
            summary.add(Report(name_of(file), read(read_text(file), options)))
    except click.exceptions.Exit:  # for a bad row, which has been named
        _show(summary, has_table, html)
        raise
    if id is not None and not summary.shown:
        raise click.ClickException(f"{name_of(file)} has no row with the id {id!r}")
    _show(summary, has_table, html)


def _is_same(file: io.BufferedReader, path: str) -> bool:
    with suppress(OSError):
        return os.path.samestat(os.fstat(file.fileno()), os.stat(path))
    return False


def _add_rows(
    summary: Summary, file: io.BufferedReader, options: dict[str, Any], id: str | None
) -> None:
    def handle(row: Any) -> Report | None:
        fields = row if isinstance(row, dict) else {}
        if id is not None and ("id" not in fields or str(fields["id"]) != id.strip()):
            return None
        return Report("", parse_row(row, options)[1], fields)

    for number, report in each_row(file, "Parsing", handle):
        if report:
            report.source = f"{name_of(file)}[{number}]"
            summary.add(report)


def _show(summary: Summary, has_table: bool, html: str | None) -> None:
    if not summary.counts:
        return
    console = Console()
    colour = console.color_system is not None and not console.no_color
    if has_table:
        _print(_table(summary, colour))
    if html is not None:
        page = page_of(summary).encode()
        # As private as the recording whose text it holds.
        with open(html, "wb", opener=partial(os.open, mode=0o600)) as output:
            output.write(page)
        _print([f"Wrote {visible(html)}"])
        return
    for position, report in enumerate(summary.shown):
        if position or has_table:
            click.echo()
        _print(_lines(report, console.width, colour))


def _print(lines: Iterable[str]) -> None:
    click.echo("\n".join(lines).encode())


def _table(summary: Summary, colour: bool) -> Iterator[str]:
    rows = [["turns", "model", "outcome", "diagnostics"]]
    for group, count in summary.table():
        rows.append([f"{count:>5}", *(visible(cell) or "-" for cell in group)])
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    yield f"{styled(visible(summary.source), 'heading', colour=colour)}: {summary.totals}\n"
    for row in rows:
        cells = [cell + " " * (w - cell_len(cell)) for cell, w in zip(row, widths, strict=True)]
        yield styled("  ".join(cells).rstrip(), "heading", colour=colour and row is rows[0])
    if summary.hidden:
        yield f"\n{summary.hidden}"


def _lines(report: Report, width: int, colour: bool) -> Iterator[str]:
    paint = partial(styled, colour=colour)
    reading = report.reading if report.has_output else "no output"
    yield f"{paint(visible(report.source), 'heading')}: {reading}"
    if facts := [*filter(None, [report.note("id"), *report.facts])]:
        yield visible("  ".join(facts))
    if report.has_output:
        yield from _output(report, width, colour)
    for text in report.notes("discarded"):
        yield f"discarded: {_shortened(text)}"
    for warning in report.notes("warnings"):
        yield f"warning: {visible(warning)}"
    yield visible(report.ending)
    if error := report.note("error"):
        yield f"{paint('error:', 'fault')} {visible(error)}"
    if report.hint:
        yield f"{paint('hint:', 'fault')} {report.hint}"


def _output(report: Report, width: int, colour: bool) -> Iterator[str]:
    turn, paint = report.parsed.turn, partial(styled, colour=colour)
    listing = Listing(report.parsed.text, turn.spans or [], width=width, colour=colour)
    yield legend(colour=colour)
    yield ""
    yield from listing.lines()
    for diagnostic in report.diagnostics:
        place = paint(f"{visible(report.source)}:{listing.place(diagnostic.start)}:", "heading")
        yield f"\n{place} {paint(f'{diagnostic.code}:', 'fault')} {visible(diagnostic.message)}"
        yield from listing.excerpt(diagnostic.start, diagnostic.end)
    yield ""
    for call in turn.tool_calls:
        yield f"call {paint(visible(call.name), 'name')} {_shortened(call.arguments)}"


def _shortened(text: str) -> str:
    return visible(text[:_MAX_SHOWN]) + "…" * (len(text) > _MAX_SHOWN)
