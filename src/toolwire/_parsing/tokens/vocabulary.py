"""What a format needs to know of a tokenizer. It is found once, and shared by parsers."""

import re
from functools import partial
from typing import Any

from ..._core.description import Format
from ..._core.errors import TokenizerError
from .masks import Masks

_MAX_VOCABULARIES = 8
_MAX_TEXTS = 65_536


class Vocabulary:
    def __init__(self, format: Format, tokenizer: Any) -> None:
        self._tokenizer = tokenizer  # so that no other object takes its id()
        if not hasattr(tokenizer, "decode") and hasattr(tokenizer, "compile"):
            tokenizer = tokenizer.compile()  # from tokenizers 1.0 on, only the result decodes
        options = {"skip_special_tokens": False}
        if getattr(tokenizer, "clean_up_tokenization_spaces", False):
            options["clean_up_tokenization_spaces"] = False
        if not hasattr(tokenizer, "decode"):
            raise TokenizerError(
                f"{type(tokenizer).__name__} is not a tokenizer: it has no decode()"
            )
        self.decode = partial(tokenizer.decode, **options)
        self.controls = self._find_controls(format, tokenizer)
        self._stop_added_spaces(tokenizer)
        spellings = list(self.controls.values())
        last_chars = [f"{re.escape(text[-1])}(?<={re.escape(text)})" for text in spellings]
        self.spelled = re.compile("|".join(last_chars) or "(?!)")
        """Finds the last character of each control in text."""
        self.reach = max(map(len, spellings), default=1)
        self.masks = Masks(text[-1] for text in spellings)
        self.ends_no_control = frozenset(self.masks.of).isdisjoint
        self.texts: dict[int, str] = {}
        """The text of ordinary tokens that have been seen to be whole characters."""

    def remember(self, id: int, text: str) -> None:
        if len(self.texts) < _MAX_TEXTS:
            self.texts[id] = text

    def _find_controls(self, format: Format, tokenizer: Any) -> dict[int, str]:
        find = getattr(tokenizer, "token_to_id", None) or getattr(
            tokenizer, "convert_tokens_to_ids", None
        )
        if find is None:
            raise TokenizerError("the tokenizer needs token_to_id() or convert_tokens_to_ids()")
        ids = {text: find(text) for text in (*format.controls, *format.stops)}
        # For a token that it lacks, a tokenizer may answer with the id of its unknown token.
        found = {id: text for text, id in ids.items() if id is not None and self._is(id, text)}
        if missing := [text for text in format.controls if text not in found.values()]:
            raise TokenizerError(
                f"the tokenizer lacks these markers of {format.name}: {', '.join(missing)}"
            )
        return found

    def _is(self, id: int, text: str) -> bool:
        # SentencePiece decoders turn ▁ into a space, in markers too.
        return self.decode([id]).strip() in (text.strip(), text.replace("▁", " ").strip())

    def _stop_added_spaces(self, tokenizer: Any) -> None:
        """transformers 4's pure-Python tokenizers put spaces round added tokens by default."""
        id = next(iter(self.controls), None)
        if id is None or not hasattr(tokenizer, "clean_up_tokenization_spaces"):
            return
        if self.decode([id, id]) != self.decode([id]) * 2:
            self.decode = partial(self.decode, spaces_between_special_tokens=False)


_vocabularies: dict[tuple[Format, int], Vocabulary] = {}


def vocabulary_for(format: Format, tokenizer: Any) -> Vocabulary:
    key = format, id(tokenizer)
    vocabulary = _vocabularies.get(key)
    if vocabulary is None:
        if len(_vocabularies) >= _MAX_VOCABULARIES:
            _vocabularies.clear()
        vocabulary = _vocabularies[key] = Vocabulary(format, tokenizer)
    return vocabulary
