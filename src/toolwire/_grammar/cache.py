"""Grammars for servers, to which an agent sends the same tools with every request.

The cache holds only printed text and tuples. So its size is known, and no caller can change it.
"""

import json
import marshal
import sys
import threading
from collections.abc import Callable, Hashable, Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from operator import itemgetter
from typing import Any, TypeVar

from cachetools import LRUCache

from .._core.description import Format
from .._formats.registry import get_format
from .build import Grammar, Options, grammar_for, read_options
from .nodes import Unenforced

T = TypeVar("T", str, tuple[Unenforced, ...])

_WITHOUT_SHARING = 2
"""The last version of `marshal` whose bytes depend on values alone, not on objects' identity."""


class Cache:
    """Drops what was used longest ago, once it has too many entries or too many bytes."""

    def __init__(self, max_entries: int, max_bytes: int) -> None:
        self._least_size = max_bytes // max_entries
        self._entries: LRUCache[Hashable, tuple[Any, int]] = LRUCache(max_bytes, itemgetter(1))
        self._lock = threading.Lock()

    def find(self, key: Hashable) -> Any:
        """The value, or None."""
        with self._lock:
            return self._entries.get(key, (None, 0))[0]

    def keep(self, key: Hashable, value: object, size: int) -> None:
        with self._lock, suppress(ValueError):  # it is larger than the whole cache
            self._entries[key] = value, max(size, self._least_size)

    def get(self, key: Hashable, key_bytes: int, make: Callable[[], T]) -> T:
        """`make` runs outside the lock: a large grammar must not hold up others' look-ups."""
        value: T | None = self.find(key)
        if value is None:
            value = make()
            text = value if isinstance(value, str) else repr(value)
            self.keep(key, value, key_bytes + sys.getsizeof(text))
        return value


_cache = Cache(max_entries=1024, max_bytes=64 << 20)


class CachedGrammar(Grammar):
    """A grammar that is built only if what is asked of it is not in the cache."""

    def __init__(self, format: Format, options: Options) -> None:
        self._format, self.coverage = format, options.coverage
        self._key: bytes | None
        try:
            # Unlike `==` and JSON, this tells key orders apart, 1 from True, and a key 1 from "1".
            self._key = marshal.dumps(tuple(options), _WITHOUT_SHARING)
        except ValueError:  # a schema holds something other than plain data
            self._key, self._built = None, grammar_for(format, options)

    @cached_property
    def _built(self) -> Grammar:
        """From the key, since the caller may have changed its schemas meanwhile."""
        assert self._key is not None
        return grammar_for(self._format, Options(*marshal.loads(self._key)))

    def _kept(self, what: Hashable, make: Callable[[], T], extra_bytes: int = 0) -> T:
        if self._key is None:
            return make()
        return _cache.get((self._format, self._key, what), len(self._key) + extra_bytes, make)

    def structural_tag_json(self) -> str:
        """The structural tag as JSON text, which is what xgrammar compiles."""
        return self._kept("structural_tag", lambda: json.dumps(self._built.structural_tag()))

    def structural_tag(self) -> dict[str, Any]:
        tag: dict[str, Any] = json.loads(self.structural_tag_json())
        return tag

    def gbnf(self) -> str:
        return self._kept("gbnf", lambda: self._built.gbnf())

    def lark(self, *, added_tokens: Mapping[str, int] | None = None) -> str:
        tokens = repr(added_tokens if added_tokens is None else dict(added_tokens))
        return self._kept(
            ("lark", tokens), lambda: self._built.lark(added_tokens=added_tokens), len(tokens)
        )

    def unenforced(self, dialect: str) -> list[Unenforced]:
        what = "unenforced", dialect
        return list(self._kept(what, lambda: tuple(self._built.unenforced(dialect))))


def cached_grammar(
    format: str | Format,
    tools: Iterable[object] | None,
    *,
    tool_choice: object = "auto",
    parallel_tool_calls: bool = True,
    in_reasoning: bool | None = False,
    response_format: object = None,
    max_text_chars: int | None = None,
    calls_end_reasoning: bool = False,
) -> CachedGrammar:
    """What `build_grammar` gives and raises, at the cost of a look-up from the second time on.

    With `calls_end_reasoning`, calls may follow reasoning that is not closed, where the parser
    reads them so. A turn that needs neither a call nor JSON may then also end in its reasoning.
    """
    format = get_format(format)
    options = read_options(
        tools, tool_choice, parallel_tool_calls, in_reasoning, response_format, max_text_chars
    )
    grammar = CachedGrammar(format, options._replace(calls_end_reasoning=calls_end_reasoning))
    grammar.unenforced("structural_tag")  # only a sound request has this, so a faulty one raises
    return grammar
