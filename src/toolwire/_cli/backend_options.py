"""The options that `serve` and `doctor` share. Nothing here needs the extra until it is run."""

import io
import math
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar
from urllib.parse import urlsplit

import click

from .._core.description import Format
from .._core.errors import LearnError, ToolwireError
from .format_option import FORMAT_HELP, read_format
from .inputs import FILE, name_of, read_json
from .terminal import complain

if TYPE_CHECKING:
    from .._gateway.turn.generation import Generator
    from .._templates.chat_template import ChatTemplate

Command = TypeVar("Command", bound=Callable[..., None])

_OPTIONS = (
    click.option("-f", "--format", metavar="NAME", help=FORMAT_HELP),
    click.option(
        "--backend",
        type=click.Choice(["vllm", "sglang", "trtllm", "llamacpp", "chat"]),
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


class Setup(NamedTuple):
    generator: "Generator"
    backend: str
    choices: list[str]
    """What no flag has said, and why it was chosen."""


def set_up(
    format: str | None,
    backend: str | None,
    upstream: str,
    chat_template: io.BufferedReader | None,
    timeout: float,
    model: str | None = None,
    **policies: Any,
) -> Setup:
    try:
        from .._gateway.http import (
            server,  # noqa: F401 - they need every package of the extra
            workers,  # noqa: F401 - they need every package of the extra
        )
    except ImportError as error:
        raise click.ClickException(
            f"this command needs the gateway extra ({error}): pip install 'toolwire[gateway]'"
        ) from None
    from .._gateway.chat.generator import ChatGenerator
    from .._gateway.discovery import discovering, format_of_template
    from .._gateway.raw.backends import BACKENDS
    from .._gateway.raw.generator import RawGenerator
    from .._gateway.turn.generation import Policies
    from .._gateway.upstream import Upstream

    if not 0 < timeout < math.inf:
        raise click.UsageError("--timeout must be a positive number of seconds")
    key = secret("TOOLWIRE_UPSTREAM_API_KEY")
    connect = partial(Upstream, _url(upstream, key), timeout=timeout, api_key=key)
    described = None if format is None else read_format(format)
    source = _read_source(chat_template) if chat_template else None
    choices = []
    with discovering(connect, model) as discovery:
        if backend is None:
            backend, why = discovery.kind()
            choices.append(f"the backend is {backend}, {why}")
        if backend == "chat":
            if source or policies.get("always_constrain"):
                flag = "--chat-template" if source else "--always-constrain"
                raise click.UsageError(
                    f"{flag} needs raw completions: name the engine in --backend"
                )
            choices += (
                []
                if described
                else ["the format is found for each turn, from the model's id or its text"]
            )
            return Setup(
                ChatGenerator(connect(), described, Policies(**policies)), backend, choices
            )
        if source is None and not BACKENDS[backend].renders:
            raise click.UsageError(f"{backend} cannot render prompts: give --chat-template")
        if described is None and source:
            try:
                described, why = format_of_template(source.text, source.config or {})
            except LearnError as error:
                raise click.ClickException(f"{source.path}: {error}; give --format") from None
            choices.append(f"{source.path} uses {why}")
        elif described is None:
            described, why = discovery.format(backend)
            choices.append(f"{discovery.model} uses {why}")
    template = _template(source, described) if source else None
    generator = RawGenerator(
        BACKENDS[backend](connect(), described), template, Policies(**policies)
    )
    return Setup(generator, backend, choices)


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


class _Source(NamedTuple):
    path: Path
    text: str
    config: dict[str, Any] | None


def _read_source(file: io.BufferedReader) -> _Source:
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
    return _Source(path, source, config)


def _template(source: _Source, format: Format) -> "ChatTemplate":
    from .._templates.chat_template import ChatTemplate

    path = source.path
    try:
        template = ChatTemplate(source.text, source.config, format.stops)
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
