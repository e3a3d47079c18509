"""`toolwire serve`."""

import ipaddress
import logging
import os
import re
import socket
import tempfile
from typing import Any

import click
from click.core import ParameterSource

from .backend_options import backend_options, secret, set_up
from .inputs import recovery_option
from .terminal import complain

_ORIGIN = re.compile(r"\*|null|[a-z][a-z0-9+.-]*://([a-z0-9_.-]+|\[[0-9a-f:.]+\])(:\d+)?")
_DEFAULT_PORTS = {"http": ":80", "https": ":443"}


@click.command(short_help="Serve OpenAI's and Anthropic's APIs in front of a backend.")
@backend_options
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8400,
    metavar="N",
    show_default=True,
    help="0 takes a free one.",
)
@click.option("--no-key", is_flag=True, help="Serve other machines without TOOLWIRE_API_KEY.")
@click.option(
    "--allow-origin",
    multiple=True,
    metavar="ORIGIN",
    help="Admit web pages from here, such as https://chat.example.com. May be repeated.",
)
@click.option(
    "--workers",
    type=click.IntRange(1, 256),
    default=1,
    metavar="N",
    show_default=True,
    help="How many processes serve.",
)
@click.option(
    "--reasoning-field",
    type=click.Choice(["reasoning_content", "reasoning"]),
    default="reasoning_content",
    show_default=True,
    help="The message's field for reasoning.",
)
@recovery_option
@click.option("--always-constrain", is_flag=True, help="Hold every call to its tool's schema.")
@click.option(
    "--stream-arguments/--whole-calls",
    help="Send a call's arguments as they come, or by default only once it is whole and checked.",
)
@click.option("--refuse-markers", is_flag=True, help="Refuse text that spells a turn marker.")
@click.option(
    "--regenerate",
    type=click.IntRange(0, 10),
    default=1,
    metavar="N",
    show_default=True,
    help="How often in a turn to generate a failed call again.",
)
@click.option(
    "--record",
    type=click.Path(dir_okay=False, readable=False),
    metavar="FILE",
    help="Append each turn, for `toolwire parse --jsonl`.",
)
@click.option("--record-prompts", is_flag=True, help="Add the whole prompt to each recorded turn.")
def serve(
    host: str,
    port: int,
    no_key: bool,
    allow_origin: tuple[str, ...],
    workers: int,
    reasoning_field: str,
    record: str | None,
    record_prompts: bool,
    **options: Any,
) -> None:
    """Serve the chat, Responses and Anthropic Messages APIs in front of a backend.

    Clients must send the key in TOOLWIRE_API_KEY, if that is set. The backend is sent the key in
    TOOLWIRE_UPSTREAM_API_KEY.
    """
    source = click.get_current_context().get_parameter_source("regenerate")
    if options["stream_arguments"] and options["regenerate"] and source != ParameterSource.DEFAULT:
        raise click.UsageError("--regenerate needs whole calls: leave out --stream-arguments")
    if record_prompts and record is None:
        raise click.UsageError("--record-prompts needs --record FILE")
    api_key, origins = secret("TOOLWIRE_API_KEY"), tuple(map(_origin, allow_origin))
    if no_key and api_key is not None:
        raise click.UsageError("give --no-key or TOOLWIRE_API_KEY, not both")
    name, host = host.lower(), _address(host)
    is_loopback = ipaddress.ip_address(host).is_loopback
    if api_key is None and not (is_loopback or no_key):
        risk = f"anyone who can reach {host} could use the model"
        raise click.UsageError(f"{risk}; set TOOLWIRE_API_KEY, or give --no-key")
    if workers > 1:
        _prepare_workers()
    generator, _, choices = set_up(records=record is not None, **options)
    from .._gateway.http.access import Access
    from .._gateway.http.record import Recorder
    from .._gateway.http.server import build_app
    from .._gateway.http.workers import listen, run, run_workers

    try:
        recorder = None if record is None else Recorder(record, keeps_prompts=record_prompts)
    except OSError as error:
        raise click.ClickException(f"cannot record in {record}: {error.strerror}") from None
    access = Access(api_key=api_key, origins=origins, loopback_name=name if is_loopback else None)
    app = build_app(generator, access=access, reasoning_field=reasoning_field, recorder=recorder)
    try:
        listener = listen(host, port)
    except OSError as error:
        raise click.ClickException(f"cannot listen on port {port}: {error}") from None
    host, port = listener.getsockname()[:2]
    address = f"[{host}]" if ":" in host else host
    served = generator.format.name if generator.format else "the backend's models"
    click.echo(f"Serving {served} at http://{address}:{port}/v1")
    for choice in choices:
        complain(choice)
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("toolwire").setLevel(logging.INFO)
    if workers > 1:
        run_workers(app, listener, workers)
    else:
        run(app, listener)


def _address(host: str) -> str:
    """The address that listening on a name would take."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        found = socket.getaddrinfo(host or None, 0, family, flags=socket.AI_PASSIVE)
    except (OSError, UnicodeError) as error:
        raise click.ClickException(f"cannot listen on {host}: {error}") from None
    return str(found[0][4][0])


def _origin(text: str) -> str:
    """As a browser spells it."""
    origin = text.strip().lower().removesuffix("/")
    if not _ORIGIN.fullmatch(origin):
        example = "a scheme and a host, such as https://chat.example.com, or *"
        raise click.UsageError(f"--allow-origin must be {example}, not {text!r}")
    return origin.removesuffix(_DEFAULT_PORTS.get(origin.partition(":")[0], ""))


def _prepare_workers() -> None:
    """Give their metrics a folder. Prometheus's client reads its name when it is imported."""
    if not hasattr(os, "fork"):
        raise click.UsageError("--workers needs Linux or macOS")
    folder = tempfile.TemporaryDirectory(prefix="toolwire-metrics-")
    os.environ["PROMETHEUS_MULTIPROC_DIR"] = click.get_current_context().with_resource(folder)
