"""`toolwire doctor`."""

from typing import Any

import click

from .backend_options import backend_options, set_up
from .terminal import complain, visible

_COLOURS = {"ok": "green", "failed": "red", "skipped": "yellow"}


@click.command(short_help="Check that a backend is fit for `toolwire serve`.")
@backend_options
@click.option("--model", metavar="NAME", help="Which of the backend's models, if not its first.")
def doctor(model: str | None, **options: Any) -> None:
    """Check that a backend is fit for `toolwire serve`, and say how to fix what is not."""
    generator, backend, choices = set_up(model=model, **options)
    for choice in choices:
        complain(choice)
    import asyncio

    from .._gateway.doctor import examine

    async def report() -> bool:
        fit = True
        async for name, finding in examine(generator, backend, model):
            verdict = click.style(f"{finding.verdict:8}", fg=_COLOURS[finding.verdict])
            click.echo(f"{verdict}{name}: {visible(finding.detail)}")
            if finding.verdict == "failed":
                click.echo(f"{'':8}Fix: {finding.fix}")
                fit = False
        await generator.upstream.close()
        return fit

    if not asyncio.run(report()):
        raise click.exceptions.Exit(1)
