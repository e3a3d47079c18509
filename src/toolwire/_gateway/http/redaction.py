"""Taking the backend's key out of what is passed on. Backends quote it, mostly in errors."""

import re
from base64 import b64encode
from urllib.parse import unquote, urlsplit

_MARK = b"[key]"
_SHORT = 8
"""A shorter key, such as `EMPTY` or `1`, also occurs by chance in an answer or inside a word."""
_SHORTEST_PIECE = 4


class Redactor:
    def __init__(self, url: str, api_key: str | None) -> None:
        """A password in the backend's URL is a key too."""
        keys, parts = [api_key or ""], urlsplit(url)
        if parts.username is not None:
            user, password = unquote(parts.username), unquote(parts.password or "")
            keys += [b64encode(f"{user}:{password}".encode()).decode(), password or user]
        self._patterns = {key: _pattern(key) for key in keys if key}

    def body(self, data: bytes, *, is_error: bool = False) -> bytes:
        """Whole lines of a backend's response."""
        for key, pattern in self._patterns.items():
            if len(key) >= _SHORT or is_error or b'"error"' in data:
                data = pattern.sub(_MARK, data)
        return data

    def message(self, text: str) -> str:
        """One of the gateway's, which may quote the backend's and cut that inside the key."""
        data = self.body(text.encode(errors="surrogatepass"), is_error=True)
        for key in self._patterns:
            pieces = (key[:end].encode() for end in range(len(key) - 1, _SHORTEST_PIECE - 1, -1))
            if piece := next(filter(data.endswith, pieces), None):
                data = data.removesuffix(piece) + _MARK
        return data.decode(errors="surrogatepass")


def _pattern(key: str) -> re.Pattern[bytes]:
    """The key as it is, or as JSON, Python, HTML or a URL escapes its punctuation."""
    source = "".join(char if char.isalnum() else _spellings(char) for char in key)
    if len(key) < _SHORT:
        source = f"(?<![A-Za-z0-9]){source}(?![A-Za-z0-9])"
    return re.compile(source.encode())


def _spellings(char: str) -> str:
    code = ord(char)
    return rf"(?i:\\{{0,3}}{re.escape(char)}|\\{{1,2}}u{code:04x}|%{code:02x}|&#?\w{{2,4}};)"
