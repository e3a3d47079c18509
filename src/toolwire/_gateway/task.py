"""What a client asks for, whichever protocol it speaks."""

from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

from .._protocols.encoder import Alias
from .errors import Notice

JsonObject: TypeAlias = dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class Task:
    """One assistant turn to generate. The shapes are OpenAI chat's, which templates expect."""

    model: str
    messages: list[JsonObject]
    """Each has text as its `content`, or parts if it has media, and perhaps reasoning."""

    continues: bool = False
    """The last message is the start of this turn, and the client gets only the rest."""

    stream: bool = False
    tools: list[JsonObject] = field(default_factory=list)
    """All are functions. `aliases` has, by name, those that the client knows as something else."""

    aliases: dict[str, Alias] = field(default_factory=dict)
    tool_choice: str | JsonObject = "auto"
    parallel_tool_calls: bool = True
    answer_schema: JsonObject | None = None
    """None for free text."""

    reasons: bool | None = None
    """Whether the model is to reason. None leaves that to the template."""

    reasoning_effort: str | None = None
    reasoning_budget: int | None = None
    """The tokens after which the reasoning is closed."""

    reasoning_fields: JsonObject = field(default_factory=dict)
    """Providers' own, such as `thinking`, as the client sent them. Only a chat route gets them."""

    past_reasoning: dict[int, JsonObject] = field(default_factory=dict)
    """The same for messages, by their position: `reasoning_details`, or an empty reasoning."""

    template_variables: JsonObject = field(default_factory=dict)
    max_tokens: int | None = None
    sampling: JsonObject = field(default_factory=dict)
    """Only the fields that the client set, so that the backend's defaults hold for the rest."""

    chat_fields: JsonObject = field(default_factory=dict)
    """Fields that only a chat route takes, such as `n`. They are sent as they are."""

    extras: JsonObject = field(default_factory=dict)
    """Fields that the gateway does not know. The backend may."""

    warnings: tuple[str, ...] = ()
    """What the model is not shown as the client sent it."""

    breaks: tuple[str, ...] = ()
    """Each invisible character that was put into a marker in its text, with the one before it."""

    size: int = 0
    """The bytes of the request, which bound the work that it causes."""

    @property
    def wants_logprobs(self) -> bool:
        return not self.chat_fields.keys().isdisjoint(("logprobs", "top_logprobs", "n_probs"))

    @property
    def wants_ids(self) -> bool:
        return "return_token_ids" in self.chat_fields

    def variables(self) -> JsonObject:
        """All that a template is given besides messages and tools."""
        if not (effort := self.reasoning_effort):
            return self.template_variables
        implied = {"reasoning_effort": effort, "enable_thinking": effort != "none"}
        return implied | self.template_variables

    def with_lower_limit(self, room: int, assumed: int = 0) -> tuple["Task", str] | None:
        """The task with `room` tokens of output, and a warning. None unless that lowers its limit.

        Agents ask for more than many contexts hold. `assumed` is the limit of a task that has none.
        """
        if not 0 < room < (self.max_tokens or assumed):
            return None
        warning = Notice(
            "limit_lowered", f"the limit on output was lowered to {room} tokens, to fit the context"
        )
        return replace(self, max_tokens=room), warning
