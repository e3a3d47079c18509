"""The options that `serve` and `doctor` share. Nothing here needs the extra until it is run."""

import io
import math
import os
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import urlsplit

import click

from .format_option import FORMAT_HELP, read_format
from .inputs import FILE

if TYPE_CHECKING:
    from .._gateway.setup import Setup

Command = TypeVar("Command", bound=Callable[..., None])

_OPTIONS = (
    click.option("-f", "--format", metavar="NAME", help=FORMAT_HELP),
    click.option(
        "--backend",
        type=click.Choice(["vllm", "sglang", "trtllm", "llamacpp", "ollama", "chat"]),
        help="The kind of server that runs the model. Without it, the server is asked.",
    ),
    click.option("--upstream", required=True, metavar="URL", help="That server's address."),
    click.option(
        "--chat-template",
        type=FILE,
        help="Render prompts from this Jinja file or tokenizer_config.json, not in the backend.",
    ),
    click.option(
        "--timeout",
        type=float,
        default=600,
        metavar="SECONDS",
        show_default=True,
        help="How long the backend may be silent.",
    ),
)


def backend_options(command: Command) -> Command:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def set_up(
    format: str | None,
    backend: str | None,
    upstream: str,
    chat_template: io.BufferedReader | None,
    timeout: float,
    model: str | None = None,
    **policies: Any,
) -> "Setup":
    try:
        from .._gateway.http import server, workers  # noqa: F401 - they need all of the extra
        from .._gateway.setup import FlagError, assemble
    except ImportError as error:
        raise click.ClickException(
            f"this command needs the gateway extra ({error}): pip install 'toolwire[gateway]'"
        ) from None
    from .._gateway.turn.resources import Policies
    from .._gateway.upstream import Upstream
    from .._templates.checkpoints import read_template

    if not 0 < timeout < math.inf:
        raise click.UsageError("--timeout must be a positive number of seconds")
    key = secret("TOOLWIRE_UPSTREAM_API_KEY")
    connect = partial(Upstream, _url(upstream, key), timeout=timeout, api_key=key)
    try:
        return assemble(
            connect,
            Policies(**policies),
            backend=backend,
            format=None if format is None else read_format(format),
            template=read_template(chat_template) if chat_template else None,
            model=model,
        )
    except FlagError as error:
        raise click.UsageError(str(error)) from None


def secret(variable: str) -> str | None:
    """An empty key is refused: it is more likely a mistake than a wish for no key."""
    if variable not in os.environ:
        return None
    key = os.environ[variable].strip()
    if not (key and key.isascii() and key.isprintable()):
        raise click.ClickException(f"{variable} must be printable ASCII, and not empty")
    return key


def _url(text: str, key: str | None) -> str:
    url = text.strip() if "://" in text else f"http://{text.strip()}"
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid or not url.isprintable():
        raise click.UsageError("--upstream must be a URL such as http://127.0.0.1:8000")
    if "?" in url or "#" in url:  # routes are appended to it
        raise click.UsageError("--upstream must be a URL with no query or fragment")
    if key and "@" in parts.netloc:  # both would be the Authorization header
        raise click.UsageError("give a user in --upstream or TOOLWIRE_UPSTREAM_API_KEY, not both")
    return url
