"""The `toolwire` command."""

import sys

import click

from .._core.errors import ToolwireError
from .formats import formats
from .parse import parse
from .terminal import complain


@click.group(commands=[formats, parse], context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="toolwire")
def toolwire() -> None:
    """Turn the raw output of language models into reasoning, content and tool calls."""


def main() -> None:
    """Run the command. A mistake ends in one line and a non-zero exit."""
    try:
        status = toolwire.main(sys.argv[1:] or ["--help"], "toolwire", standalone_mode=False)
    except click.ClickException as error:
        complain(error.format_message())
        status = error.exit_code
    except (ToolwireError, OSError) as error:
        complain(str(error))
        status = 1
    except click.Abort:
        status = 130
    sys.exit(status)
