"""Bytes to text, and text to JSON, for every file that a user gives."""

import codecs
import io
import json
import re
from collections.abc import Iterator
from typing import Any

from .errors import ToolwireError

_FENCE = re.compile(r"^[ \t]*```", re.MULTILINE)


def name_of(file: io.BufferedReader) -> str:
    return str(getattr(file, "name", "<stdin>"))


def decode(
    file: io.BufferedReader, errors: str = "strict", *, keeps_line_ends: bool = False
) -> Iterator[str]:
    """The text as it arrives, from UTF-8, -16 or -32, with no BOM and with `\\n` for line ends.

    A CRLF that is kept is never split between two pieces.
    """
    data = file.read1()
    encoding = json.detect_encoding(data)
    characters = codecs.getincrementaldecoder(encoding)(errors)
    decoder = io.IncrementalNewlineDecoder(characters, translate=not keeps_line_ends)
    try:
        while data:
            yield decoder.decode(data)
            data = file.read1()
        yield decoder.decode(b"", final=True)
    except UnicodeDecodeError as error:
        fault = "is not UTF-8" if error.encoding == "utf-8" else f"is damaged {encoding.upper()}"
        raise ToolwireError(f"{name_of(file)} {fault} ({error.reason}); save it as UTF-8") from None


def load_json(text: str) -> Any:
    """Raises ValueError with a message of one line."""
    try:
        return json.loads(text)
    except RecursionError:
        raise ValueError("nested too deeply") from None
    except json.JSONDecodeError as error:
        if cause := _usual_cause(error):
            raise ValueError(cause) from None
        raise


def _usual_cause(error: json.JSONDecodeError) -> str | None:
    """What Python's own message, such as "Expecting value", does not tell."""
    if not error.doc.strip():
        return "it is empty"
    if _FENCE.search(error.doc):
        return "it has a Markdown fence; remove the ``` lines and any text outside them"
    if error.doc.startswith(("//", "/*", "#"), error.pos):
        where = f" on line {error.lineno}" if "\n" in error.doc.strip() else ""
        return f"it has a comment{where}, which JSON does not allow"
    return None
