"""The options that `serve` and `doctor` share. Nothing here needs the extra until it is run."""

import io
import math
import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import urlsplit

import click

from .._core.description import Format
from .._core.errors import ToolwireError
from .format_option import FORMAT_HELP, read_format
from .inputs import FILE, name_of, read_json
from .terminal import complain

if TYPE_CHECKING:
    from .._chat_template import ChatTemplate
    from .._gateway.generation import Generator

Command = TypeVar("Command", bound=Callable[..., None])

_OPTIONS = (
    click.option("-f", "--format", required=True, metavar="NAME", help=FORMAT_HELP),
    click.option(
        "--backend",
        required=True,
        type=click.Choice(["vllm", "sglang", "trtllm", "llamacpp"]),
        help="The kind of server that runs the model.",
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


def build_generator(
    format: str,
    backend: str,
    upstream: str,
    chat_template: io.BufferedReader | None,
    timeout: float,
    **policies: Any,
) -> "Generator":
    try:
        from .._gateway import server, workers  # noqa: F401 - they need every package of the extra
    except ImportError as error:
        raise click.ClickException(
            f"this command needs the gateway extra ({error}): pip install 'toolwire[gateway]'"
        ) from None
    from .._gateway.backends import BACKENDS
    from .._gateway.generation import Generator
    from .._gateway.upstream import Upstream

    if not 0 < timeout < math.inf:
        raise click.UsageError("--timeout must be a positive number of seconds")
    if chat_template is None and not BACKENDS[backend].renders:
        raise click.UsageError(f"{backend} cannot render prompts: give --chat-template")
    key = secret("TOOLWIRE_UPSTREAM_API_KEY")
    address = Upstream(_url(upstream), timeout=timeout, api_key=key)
    described = read_format(format)
    template = _read_template(chat_template, described) if chat_template else None
    return Generator(BACKENDS[backend](address, described), template, **policies)


def secret(variable: str) -> str | None:
    """An empty key is refused: it is more likely a mistake than a wish for no key."""
    if variable not in os.environ:
        return None
    key = os.environ[variable].strip()
    if not (key and key.isascii() and key.isprintable()):
        raise click.ClickException(f"{variable} must be printable ASCII, and not empty")
    return key


def _url(text: str) -> str:
    url = text.strip() if "://" in text else f"http://{text.strip()}"
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid or not url.isprintable():
        raise click.UsageError("--upstream must be a URL such as http://127.0.0.1:8000")
    return url


def _read_template(file: io.BufferedReader, format: Format) -> "ChatTemplate":
    from .._chat_template import ChatTemplate

    path = Path(name_of(file))
    config = source = None
    if path.suffix.lower() == ".json":
        config = _read_config(file)
        source = _template_in(config)
        if source is None:
            raise click.ClickException(f"{path} has no chat_template; give chat_template.jinja")
    else:
        try:  # not `read_text`, which would drop final newlines that belong to the prompt
            source = file.read().decode("utf-8-sig")
        except UnicodeDecodeError as error:
            message = f"{path} is not UTF-8 ({error.reason}); save it as UTF-8"
            raise click.ClickException(message) from None
    beside = path.with_name("tokenizer_config.json")
    if beside != path and beside.is_file():
        with beside.open("rb") as other:
            config = _read_config(other)
    try:
        template = ChatTemplate(source, config, format.stops)
    except ToolwireError as error:
        raise click.ClickException(f"{path}: {error}") from None
    if template.assumed:
        names = " and ".join(sorted(template.assumed))
        complain(f"{path}: assuming {names}; to be exact, put tokenizer_config.json beside it")
    return template


def _read_config(file: io.BufferedReader) -> dict[str, Any]:
    config = read_json(file)
    if not isinstance(config, dict):
        raise click.ClickException(f"{name_of(file)} is not a JSON object")
    return config


def _template_in(config: dict[str, Any]) -> str | None:
    """Of several named templates, the one for tools."""
    templates = config.get("chat_template")
    if isinstance(templates, list):
        named = {t.get("name"): t.get("template") for t in templates if isinstance(t, dict)}
        templates = named.get("tool_use") or named.get("default")
    return templates if isinstance(templates, str) else None
