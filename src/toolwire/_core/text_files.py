"""Bytes to text, for every file that a user gives."""

import codecs
import io
import json
from collections.abc import Iterator

from .errors import ToolwireError


def name_of(file: io.BufferedReader) -> str:
    return str(getattr(file, "name", "<stdin>"))


def decode(file: io.BufferedReader, errors: str = "strict") -> Iterator[str]:
    """The text as it arrives, from UTF-8, -16 or -32, with no BOM and with `\\n` for line ends."""
    data = file.read1()
    encoding = json.detect_encoding(data)
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(errors), True)
    try:
        while data:
            yield decoder.decode(data)
            data = file.read1()
        yield decoder.decode(b"", final=True)
    except UnicodeDecodeError as error:
        fault = "is not UTF-8" if error.encoding == "utf-8" else f"is damaged {encoding.upper()}"
        raise ToolwireError(f"{name_of(file)} {fault} ({error.reason}); save it as UTF-8") from None
