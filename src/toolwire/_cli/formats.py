"""`toolwire formats`."""

import click

from .._formats.evidence import evidence_for
from .._formats.registry import list_formats, variants_of


@click.command(short_help="List the formats, with their aliases and models.")
def formats() -> None:
    """List the formats, with the names and model ids that select them.

    The evidence is what a format was checked against. docs/formats.md explains each kind.
    """
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    columns = [Column(title, overflow="fold") for title in ("Also named", "Models", "Evidence")]
    table = Table(Column("Format", style="bold", no_wrap=True), *columns, box=None, pad_edge=False)
    for format in list_formats():
        variants = variants_of(format)
        aliases = dict.fromkeys(alias for variant in variants for alias in variant.aliases)
        models = dict.fromkeys(model for variant in variants for model in variant.models)
        evidence = evidence_for(format.name)
        label = evidence.label if evidence else "not built in"
        table.add_row(*map(Text, (format.name, "\n".join(aliases), "\n".join(models), label)))
    # A name that is folded cannot be copied or searched for, so only a screen sets a limit.
    console = Console()
    (console if console.is_terminal else Console(width=1000)).print(table)
