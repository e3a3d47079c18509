"""From a checkpoint to its encoders."""

from cachetools import LRUCache

from .._core.description import Format
from .._core.errors import LearnError, TokenizerError, ToolwireError
from .._formats.common import THINK, THINK_TOKENS
from .._formats.registry import get_format
from .._learning.api import learn_checkpoint
from .._templates import JsonObject
from .._templates.checkpoints import Checkpoint, read_checkpoint, read_tokenizer
from .encoder import Encoder
from .messages import read_variables
from .template import MarkedTemplate
from .tokenizer import MarkedTokenizer


class Model:
    """All that does not depend on the tools, and takes a second to load."""

    def __init__(
        self,
        checkpoint: object,
        format: str | Format | None,
        template: str | None,
        variables: JsonObject,
    ) -> None:
        found, self._tokenizer = _read(checkpoint)
        if template is not None:
            if not isinstance(template, str):
                raise LearnError(f"template must be a template's source, not {template!r}")
            found = found._replace(template=template.removeprefix("\ufeff"), default_template=None)
        found.require_template()
        if "messages" in variables or "add_generation_prompt" in variables:
            raise ToolwireError("give messages and add_generation_prompt to encode()")
        self._checkpoint, self._variables = found, read_variables(variables)
        self._encoders: LRUCache[tuple[bool, str], Encoder] = LRUCache(16)
        self.why_no_calls = ""
        """Why no format could be learned. Encoding needs none, but reading calls does."""
        self.format = self._learn() if format is None else get_format(format)
        self.pad_id = self._tokenizer.controls.get(found.special_tokens.get("pad_token", ""))

    def encoder(self, *, has_tools: bool, variables: JsonObject | None = None) -> Encoder:
        """`variables` are added to the model's own."""
        key = has_tools, repr(variables or {})
        if key not in self._encoders:
            found, tokenizer = self._checkpoint, self._tokenizer
            source = (not has_tools and found.default_template) or found.template or ""
            variables = self._variables | (variables or {})
            template = MarkedTemplate(source, found.special_tokens, variables, tokenizer)
            stops = (*self.format.stops, *found.stops)
            self._encoders[key] = Encoder(template, tokenizer, self.format, stops, has_tools)
        return self._encoders[key]

    def _learn(self) -> Format:
        controls = frozenset(self._tokenizer.controls)
        try:
            return learn_checkpoint(self._checkpoint._replace(tokens=controls)).format
        except LearnError as error:
            self.why_no_calls = str(error)
        if controls.issuperset(THINK_TOKENS):
            return Format(name="plain", reasoning=THINK, controls=THINK_TOKENS)
        return Format(name="plain")


def _read(checkpoint: object) -> tuple[Checkpoint, MarkedTokenizer]:
    try:
        found = read_checkpoint(checkpoint)
        spec = read_tokenizer(checkpoint)
    except OSError as error:
        raise LearnError(f"cannot read the checkpoint: {error}") from None
    if not spec:
        raise TokenizerError(
            f"{found.name or 'the tokenizer'} has no tokenizer.json: give a checkpoint's folder, "
            "a hub id or a fast transformers tokenizer"
        )
    try:
        return found, MarkedTokenizer(spec)
    except Exception as error:  # noqa: BLE001 - tokenizers 0.x raises `Exception` itself
        raise TokenizerError(f"the tokenizer of {found.name} cannot be loaded: {error}") from None
