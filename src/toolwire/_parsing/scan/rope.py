"""Text that grows by small pieces."""


class Rope:
    """Appends in constant time without keeping an object, 60 bytes, for every token."""

    __slots__ = ("_length", "_parts", "tail")

    def __init__(self, text: str = "") -> None:
        self._parts: list[str] | None = None
        self._length = 0
        self.tail = text
        """The newest text; empty only if the rope is."""

    def add(self, text: str) -> None:
        if len(self.tail) < 1024:
            self.tail += text
        elif text:
            self._parts = self._parts or []
            self._parts.append(self.tail)
            self._length += len(self.tail)
            self.tail = text

    def length(self) -> int:
        return self._length + len(self.tail)

    def text(self) -> str:
        if self._parts:
            self.tail = "".join([*self._parts, self.tail])
            self._parts, self._length = None, 0
        return self.tail

    def since(self, start: int) -> str:
        """The text from `start` on, without joining the rest."""
        if start >= self._length:
            return self.tail[start - self._length :]
        pieces, position = [self.tail], self._length
        for part in reversed(self._parts or ()):
            position -= len(part)
            pieces.append(part[max(start - position, 0) :])
            if position <= start:
                break
        return "".join(reversed(pieces))

    def last(self, length: int) -> str:
        if len(self.tail) >= length or not self._parts:
            return self.tail[-length:]
        return self.since(max(self.length() - length, 0))

    def take(self) -> str:
        text = self.text() if self._parts else self.tail
        self.tail = ""
        return text
