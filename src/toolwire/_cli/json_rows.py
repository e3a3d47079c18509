"""The rows of a file, as text: its lines, or the items of the one array that it holds."""

import io
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain

from .._core.errors import ToolwireError
from .._core.text_files import load_json, name_of
from .inputs import read_chunks

_BETWEEN_ITEMS = re.compile(r"[\s,]*")


def numbered_rows(file: io.BufferedReader) -> Iterator[tuple[int, str]]:
    """Each with the line on which it starts."""
    lines = _lines(file)
    first = next(((n, line) for n, line in lines if not _is_blank(line)), None)
    if first is None:
        return
    number, line = first
    if line.lstrip().startswith("[") or line.strip() == "{":
        rest = list(lines)
        lines, text = iter(rest), "\n".join([line, *[line for _, line in rest]])
        try:
            document = load_json(text)
        except ValueError as error:
            if not any(map(_is_row, [line, *[line for _, line in rest[:1]]])):
                raise ToolwireError(f"{name_of(file)} is not valid JSON: {error}") from None
        else:
            yield from _items(text, number) if isinstance(document, list) else [(number, text)]
            return
    yield from ((n, line) for n, line in chain([first], lines) if not _is_blank(line))


def _lines(file: io.BufferedReader) -> Iterator[tuple[int, str]]:
    """Bytes that are not UTF-8 are kept as surrogates, so that they fail only their own row."""
    line: list[str] = []
    number = 1
    for text in read_chunks(file, errors="surrogateescape"):
        *ends, rest = text.split("\n")
        for end in ends:
            yield number, "".join([*line, end])
            line, number = [], number + 1
        line.append(rest)
    yield number, "".join(line)


def _is_blank(line: str) -> bool:
    return not line.strip("\ufeff \t")


def _is_row(line: str) -> bool:
    with suppress(ValueError):
        return isinstance(load_json(line), dict | list)
    return False


def _items(array: str, number: int) -> Iterator[tuple[int, str]]:
    counted, end, scan = 0, array.index("[") + 1, json.JSONDecoder().raw_decode
    while (gap := _BETWEEN_ITEMS.match(array, end)) and array[start := gap.end()] != "]":
        end = scan(array, start)[1]
        number, counted = number + array.count("\n", counted, start), start
        yield number, array[start:end]
