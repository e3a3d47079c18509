"""Mistakes of the caller. Model output never raises: it gives diagnostics."""


class ToolwireError(ValueError):
    """A mistake of the caller. The message names the cause."""


class UnknownFormatError(ToolwireError):
    """No format has this name or model id."""


class DescriptionError(ToolwireError):
    """A format's description is wrong."""


class ToolError(ToolwireError):
    """A tool definition is malformed."""


class TokenizerError(ToolwireError):
    """The tokenizer is missing, or does not fit the format or the ids."""


class RenderError(ToolwireError):
    """A message is malformed, or holds something that the format cannot carry unchanged."""


class GrammarError(ToolwireError):
    """No grammar can be built for this request."""


class LearnError(ToolwireError):
    """No format can be learned from this checkpoint or chat template."""
