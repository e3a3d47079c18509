"""Encoding as callers see it."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from .._core.description import Format
from .._core.errors import LearnError
from .._templates.sandbox import require

if TYPE_CHECKING:
    from .encoder import Encoded
    from .rollout import Rollout


class ChatTokenizer:
    """Turns conversations into a model's token ids, with its own chat template and tokenizer.

    Text in messages and tools is never a control token, whatever it spells. Loading takes a second
    or two, so keep the object. It needs the `learn` extra.

    Args:
        checkpoint: A folder, a hub id or a transformers tokenizer.
        tools: The tools of every conversation, as `Parser` takes them.
        format: The model's format. By default it is learned from the template.
        template: A chat template's source, in the place of the checkpoint's.
        **template_variables: Such as `enable_thinking=False`. Each is JSON data or a function.

    Raises:
        LearnError: The checkpoint cannot be read, or has no chat template.
        TokenizerError: It has no `tokenizer.json`, or no token that ends a turn.
    """

    def __init__(
        self,
        checkpoint: object,
        *,
        tools: Iterable[object] | None = None,
        format: str | Format | None = None,
        template: str | None = None,
        **template_variables: Any,
    ) -> None:
        require_extra()
        from .continuation import Continuer
        from .loading import Model
        from .messages import chat_tools

        self._tools = chat_tools(tools)
        self._model = Model(checkpoint, format, template, template_variables)
        self._encoder = self._model.encoder(has_tools=bool(self._tools))
        self._continuer = Continuer(self._encoder, self._tools)
        self.format: Format = self._model.format
        """For a template that shows no calls, one that has none."""
        self.stop_ids: list[int] = list(self._encoder.stop_ids)
        """The ids at which to stop sampling."""

    def encode(
        self, messages: Iterable[object], *, add_generation_prompt: bool = False
    ) -> "Encoded":
        """A whole conversation, as three lists of equal length.

        `ids` are those of transformers' `apply_chat_template`. `mask` is 1 for each id that the
        model would have sampled, its stop token included. `message_indices` has the message whose
        text or turn each id holds, or -1 for the template's own text.

        Raises:
            RenderError: The template refuses the messages, or the mask would be a guess.
        """
        from .messages import read_messages

        encoder, given = self._encoder, read_messages(messages)
        return encoder.encode(encoder.conversation(given, self._tools, add_generation_prompt))

    def rollout(self, messages: Iterable[object]) -> "Rollout":
        """Begin an episode with these messages and the generation prompt."""
        from .rollout import Rollout

        if self._tools and not self.format.calls:
            cause = self._model.why_no_calls or f"{self.format.name} has none"
            raise LearnError(f"calls cannot be read without format=: {cause}")
        return Rollout(self._continuer, self._model.pad_id, messages)


def require_extra() -> None:
    """`from toolwire import *` must work without it, so its modules are loaded on use."""
    for module in ("jinja2", "tokenizers"):
        require(module, "encoding a conversation")
