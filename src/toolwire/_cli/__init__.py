"""The `toolwire` command."""

import sys
from importlib import import_module

import click

from .._core.errors import ToolwireError
from .terminal import complain

_COMMANDS = (
    "parse", "explain", "formats", "learn", "render", "convert", "encode", "grammar", "replay",
    "serve", "doctor",
)  # fmt: skip


class _Commands(click.Group):
    """Each command lives in the module of its name, which is loaded only when needed."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        command: click.Command = getattr(import_module(f".{cmd_name}", __name__), cmd_name)
        return command


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="toolwire")
def toolwire() -> None:
    """Turn the raw output of language models into reasoning, content and tool calls."""


def main() -> None:
    """Run the command. A mistake ends in one line and a non-zero exit."""
    try:
        status = toolwire.main(sys.argv[1:] or ["--help"], "toolwire", standalone_mode=False)
    except click.ClickException as error:
        complain(error.format_message().replace("\n\t", " "))
        status = error.exit_code
    except (ToolwireError, OSError) as error:
        complain(str(error))
        status = 1
    except click.Abort:
        status = 130
    sys.exit(status)
