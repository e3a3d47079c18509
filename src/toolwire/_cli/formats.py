"""`toolwire formats`."""

import click

from .._registry import list_formats


@click.command()
def formats() -> None:
    """List the formats, with the other names and model ids that select them."""
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    columns = [Column(title, overflow="fold") for title in ("Also named", "Models")]
    table = Table(Column("Format", style="bold", no_wrap=True), *columns, box=None, pad_edge=False)
    for format in list_formats():
        cells = (format.name, "\n".join(format.aliases), "\n".join(format.models))
        table.add_row(*map(Text, cells))
    Console().print(table)
