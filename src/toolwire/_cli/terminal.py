"""Printing, such that text from a model or a user cannot act on the terminal."""

import json
import re

import click

# Controls that JSON leaves alone, direction overrides, and lone surrogates, which UTF-8 lacks.
_UNSAFE = r"\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff"
_UNSAFE_IN_JSON = re.compile(f"[{_UNSAFE}]")
_UNSAFE_IN_TEXT = re.compile(rf"[\0-\x1f{_UNSAFE}]")


def visible(text: str) -> str:
    """The text with its control characters spelled out."""
    return _UNSAFE_IN_TEXT.sub(lambda char: ascii(char[0])[1:-1], text)


def print_json(value: object, *, indent: int | None = None) -> None:
    text = json.dumps(value, ensure_ascii=False, indent=indent)
    click.echo(_UNSAFE_IN_JSON.sub(lambda char: f"\\u{ord(char[0]):04x}", text).encode())


def complain(message: str) -> None:
    click.echo(f"toolwire: {visible(message)}", err=True)
