"""Chat templates: loading one, running it, and finding the messages that it takes.

`checkpoints` is the one loader. From a folder, a file, a hub id or a tokenizer it reads a
`Checkpoint`: the template's source, and the tokens that go with it. A `ChatTemplate` compiles that
source, and renders messages that are in OpenAI chat's shape.

Templates differ in where they look for an assistant's reasoning, content and arguments, and none
says so. `shapes.ShapeProbe` finds out: it renders a turn of known texts in each `Shape`, and sees
which texts come out. `ChatTemplate.render` and `Turn.to_template` both follow its answer, so the
gateway, the learner and a training loop show a model the same history.

A template is a program, and may come from anyone. `sandbox` runs a `ChatTemplate` in a process
whose time and memory are bounded. Only `chat_template` and that process need Jinja.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

from .._core.errors import ToolwireError

JsonObject: TypeAlias = dict[str, Any]

Render: TypeAlias = Callable[[list[JsonObject], list[JsonObject], JsonObject, bool], str]
"""Writes messages and tools, with the template's variables, and perhaps the generation prompt."""

SPECIAL_TOKENS = ("bos_token", "eos_token", "pad_token", "unk_token")


class TemplateError(ToolwireError):
    """The template refused these messages, or failed on them."""
