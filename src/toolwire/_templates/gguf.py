"""The metadata at the start of a GGUF file.

The `gguf` package reads the tensors' headers too, refuses types that are newer than itself, and
takes seconds for a vocabulary.
"""

import struct
from pathlib import Path
from typing import Any, BinaryIO

from .._core.errors import LearnError

_NUMBERS = {
    0: "B",
    1: "b",
    2: "H",
    3: "h",
    4: "I",
    5: "i",
    6: "f",
    7: "?",
    10: "Q",
    11: "q",
    12: "d",
}
_STRING, _ARRAY = 8, 9
_VERSIONS = (2, 3)
_MAX_BYTES = 2**27  # a damaged length must not load the weights


def read_metadata(path: Path) -> dict[str, Any]:
    with path.open("rb") as file:
        try:
            return _Reader(file).metadata()
        except (ValueError, RecursionError) as error:
            raise LearnError(f"{path} is a damaged or incomplete GGUF file: {error}") from None


class _Reader:
    def __init__(self, file: BinaryIO) -> None:
        self._file, self._left, self._order = file, _MAX_BYTES, "<"

    def metadata(self) -> dict[str, Any]:
        version = self._read(8).removeprefix(b"GGUF")
        self._order = "<" if version[0] else ">"
        if (number := struct.unpack(f"{self._order}I", version)[0]) not in _VERSIONS:
            raise ValueError(f"its version is {number}, and only 2 and 3 are known")
        _tensors, count = self._numbers("Q", 2)
        return {self._string(): self._value(*self._numbers("I")) for _ in range(count)}

    def _value(self, kind: int) -> Any:
        if kind in _NUMBERS:
            return self._numbers(_NUMBERS[kind])[0]
        if kind == _STRING:
            return self._string()
        if kind != _ARRAY:
            raise ValueError(f"a value has the unknown type {kind}")
        (kind,), (count,) = self._numbers("I"), self._numbers("Q")
        if kind in _NUMBERS:
            return [*self._numbers(_NUMBERS[kind], count)]
        return [self._value(kind) for _ in range(count)]

    def _string(self) -> str:
        return self._read(*self._numbers("Q")).decode(errors="replace")

    def _numbers(self, code: str, count: int = 1) -> tuple[Any, ...]:
        data = self._read(count * struct.calcsize(code))
        return struct.unpack(f"{self._order}{count}{code}", data)

    def _read(self, size: int) -> bytes:
        self._left -= size
        if self._left < 0:
            raise ValueError(f"its metadata is longer than {_MAX_BYTES:,} bytes")
        if len(data := self._file.read(size)) < size:
            raise ValueError("it ends inside its metadata")
        return data
