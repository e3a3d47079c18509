"""Which markers are tokens of a model, as its backend's tokenizer tells.

Many texts are asked about at once, with a token between them that the tokenizer never merges.
The answers are kept, so a request asks only about candidates that no other has held.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from cachetools import LRUCache

from ..._encoding import secret
from ..errors import backend_failed
from ..json_bytes import Raw, dump, load
from ..turn.brackets import brackets_in, brackets_of
from ..turn.markers import known_markers, likely_markers, output_markers
from .backends import Backend, Prompt

BREAK = secret()
"""Digits, which tokenizers keep apart from what is around them. So their ids can be taken out."""

_MAX_ASKED, _REMEMBERED = 2**12, 2**14

# No ordinary token has punctuation on both sides of a word.
_CONTROL_LIKE = re.compile(r"[^\w\s]\S*\w\S*[^\w\s]")


class Vocabulary:
    """Until `learn` has succeeded it knows only the format."""

    def __init__(self, backend: Backend, model: str) -> None:
        self._backend, self._model = backend, model
        self.can_tokenize = False
        self.known = known_markers(backend.format)
        """What to look for in text, besides the shapes of markers."""
        self.brackets = brackets_of(backend.format)
        self.controls: dict[int, str] = {}
        """The tokens that bear on how a turn is read."""
        self._separator: str | None = None
        self._separator_id = -1
        self._ids: LRUCache[str, int | None] = LRUCache(_REMEMBERED)
        self._break_ids = b""

    async def learn(self) -> None:
        format = self._backend.format
        markers = [*dict.fromkeys([*format.stops, *output_markers(format)])]
        for text in [*format.stops[:1], *output_markers(format)[:1]] or ["Any text."]:
            if (ids := await self._tokenize(text)) is None:
                return
            self.can_tokenize = True
            if len(ids) == 1:
                self._separator, self._separator_id = text, ids[0]
                tokens = await self._tokens_among(markers)
                self.controls = {id: marker for marker, id in tokens.items() if id >= 0}
                self.known = self.known.union(tokens)
                return

    @property
    def tells_tokens(self) -> bool:
        return self._separator is not None

    async def learn_from(self, prompt: str) -> None:
        """Note the controls that a template writes, whatever their shape, and its brackets."""
        if self.tells_tokens:
            self.known = self.known.union(await self._controls_in(prompt))
        self.brackets = brackets_in(prompt, self.known)

    async def _controls_in(self, prompt: str) -> list[str]:
        assert self._separator is not None
        ids = sorted(set(await self._tokenize(prompt) or ()) - {self._separator_id})
        apart = [each for id in ids for each in (self._separator_id, id)]
        text = await self._backend.text_of(self._model, Raw(dump(apart)))
        pieces = map(str.strip, text.split(self._separator))
        return [*filter(_CONTROL_LIKE.fullmatch, pieces)]

    async def markers_among(self, candidates: set[str]) -> frozenset[str]:
        if not (candidates and self.tells_tokens):
            return likely_markers(candidates, self.known)
        return frozenset(await self._tokens_among(sorted(candidates)))

    async def without_breaks(self, prompt: Prompt, count: int) -> Prompt | None:
        """The prompt as ids, without those of its `count` breaks. None if some are not found."""
        if isinstance(prompt.source, str):
            encoded = self._backend.encode(self._model, prompt.source, lacks_bos=prompt.lacks_bos)
            prompt = replace(await encoded, tail=prompt.tail)
        if not self._break_ids:
            before = await self._tokenize("<") or []
            around = await self._tokenize(f"<{BREAK}<") or []
            self._break_ids = b"," + dump(around[len(before) : -1])[1:-1] + b","
        if isinstance(prompt.source, str):
            return None
        pieces = b"".join(bytes(prompt.source).split()).split(self._break_ids)
        if len(pieces) != count + 1:
            return None
        ids = b",".join(pieces)
        return replace(prompt, source=Raw(ids), length=ids.count(b",") + 1)

    async def _tokens_among(self, texts: Sequence[str]) -> dict[str, int]:
        """Those that are one token, with its id. One that cannot be asked about counts, with -1."""
        separator = self._separator
        assert separator is not None
        ids = {text: self._ids[text] for text in texts if text in self._ids}
        ids |= {text: None for text in texts if separator in text}
        ids[separator] = self._separator_id
        if asked := [text for text in texts if text not in ids][:_MAX_ASKED]:
            runs: list[list[int]] = []
            for id in await self._tokenize(separator + separator.join(asked)) or ():
                if id == self._separator_id:
                    runs.append([])
                elif runs:
                    runs[-1].append(id)
            with suppress(ValueError):  # the runs cannot be matched with the texts
                found = {t: r[0] if len(r) == 1 else None for t, r in zip(asked, runs, strict=True)}
                self._ids.update(found)
                ids |= found
        return {text: own for text in texts if (own := ids.get(text, -1)) is not None}

    async def _tokenize(self, text: str) -> list[int] | None:
        """None if the backend has no route for that."""
        source = (await self._backend.encode(self._model, text)).source
        if isinstance(source, str):
            return None
        ids = load(bytes(source))
        if not all(type(id) is int for id in ids):
            raise backend_failed("sent tokens that are not ids")
        return list(ids)
