"""What a client asks for, whichever protocol it speaks."""

from dataclasses import dataclass, field
from typing import Any, TypeAlias

JsonObject: TypeAlias = dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class Task:
    """One assistant turn to generate. The shapes are OpenAI chat's, which templates expect."""

    model: str
    messages: list[JsonObject]
    """Each has text as its `content`, and perhaps `reasoning_content`."""

    tools: list[JsonObject] = field(default_factory=list)
    tool_choice: str | JsonObject = "auto"
    parallel_tool_calls: bool = True
    response_format: JsonObject | None = None
    """None for free text."""

    reasoning_effort: str | None = None
    template_variables: JsonObject = field(default_factory=dict)
    max_tokens: int | None = None
    sampling: JsonObject = field(default_factory=dict)
    """Only the fields that the client set, so that the backend's defaults hold for the rest."""
