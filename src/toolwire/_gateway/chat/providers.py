"""What differs between chat routes, as two tables.

`PROVIDERS` has what must be known before a request is sent. `WORKAROUNDS` has what a refusal
tells, and so holds for a provider behind any proxy too.
"""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from ..errors import Notice
from ..task import JsonObject, Task

CONTINUE = {"continue_final_message": True, "add_generation_prompt": False}
ABOUT_REASONING = re.compile(r"think|reasoning", re.I)

_OF_ENGINES = ("chat_template_kwargs", "reasoning_effort")
_OF_ANY = (*_OF_ENGINES, "thinking", "reasoning", "reasoning_split")


class Provider(NamedTuple):
    name: str = ""
    """An engine's is its `--backend`. Empty if it is not known."""

    switches: tuple[str, ...] = _OF_ANY
    """The fields that set its reasoning. One that is not known is sent them all."""

    max_tokens: int | None = None
    """For a request with no limit, if the backend's own default is too low."""

    takes_markup: bool = True
    """Reasoning that it left in the content goes back there."""


def engine(kind: str) -> Provider:
    return Provider(kind, _OF_ENGINES, takes_markup=False)


PROVIDERS = {
    r"^api\.deepseek\.com ": Provider("deepseek", ("thinking",)),
    r"^api\.moonshot\.(ai|cn) ": Provider("moonshot", ("thinking",)),
    r"^openrouter\.ai ": Provider("openrouter", ("reasoning",)),
    r"(?i)mlx|-macOS-": Provider("mlx-lm", max_tokens=32_768),  # mlx-lm stops after 512
}
"""By a pattern for the backend's host, the model's id and the backend's `system_fingerprint`."""


def provider_of(host: str, model: str, fingerprint: str) -> Provider:
    signs = f"{host} {model[:256]} {fingerprint}"
    return next((row for sign, row in PROVIDERS.items() if re.search(sign, signs)), Provider())


class Workaround(NamedTuple):
    words: str
    """A pattern for the refusal."""

    apply: Callable[[Task], Task]
    warning: str = ""
    """If anything is lost."""


def _with(**fields: object) -> Callable[[Task], Task]:
    """None leaves a field out."""
    return lambda task: replace(task, chat_fields=task.chat_fields | fields)


def _with_past_reasoning(filler: str, task: Task) -> Task:
    past = dict(task.past_reasoning)
    for position, message in enumerate(task.messages):
        if message["role"] == "assistant" and (not filler or "tool_calls" in message):
            text = message.get("reasoning_content") or filler
            past[position] = past.get(position, {}) | {"reasoning_content": text}
    return replace(task, past_reasoning=past)


def _without_reasoning(task: Task) -> Task:
    messages = [{k: v for k, v in m.items() if k != "reasoning_content"} for m in task.messages]
    plain = replace(task, reasons=None, reasoning_effort=None, reasoning_fields={})
    return replace(plain, messages=messages, past_reasoning={})


def _with_any_object(task: Task) -> Task:
    if task.answer_schema != {"type": "object"}:
        return task
    return replace(task, answer_schema={"type": "object", "additionalProperties": True})


_DEEPSEEK_MISSES = r"must be passed back|Missing `reasoning_content`"
_MISSES = rf"{_DEEPSEEK_MISSES}|reasoning_content is missing"
_REFUSES = rf"(?s)^(?!.*(?:{_MISSES})).*"

WORKAROUNDS = (
    # vLLM, started without a parser. It still shows the tools, and calls come as markup.
    Workaround("--tool-call-parser", _with(tool_choice="none", skip_special_tokens=False)),
    # llama-server
    Workaround(r"not supported with tools \+ stream", _with(stream=False, stream_options=None)),
    # A server that does not know these fields may continue a last message by itself.
    Workaround("|".join(CONTINUE), _with(**dict.fromkeys(CONTINUE))),
    # LM Studio. It is shown only the tools that may be called.
    Workaround("Invalid tool_choice type", _with(tool_choice="required")),
    Workaround("'response_format.type' must be", _with_any_object),
    # Moonshot. The call is still checked for.
    Workaround("tool_choice .* incompatible with thinking", _with(tool_choice=None)),
    # DeepSeek wants the key in every past turn. Moonshot takes an empty one for none.
    Workaround(_DEEPSEEK_MISSES, partial(_with_past_reasoning, "")),
    Workaround(_MISSES, partial(_with_past_reasoning, " ")),
    *[
        Workaround(
            rf"{_REFUSES}\b{name}\b",
            _with(**{name: None}),
            Notice("field_left_out", f"the backend refuses the field {name}, so it is not sent"),
        )
        for name in _OF_ANY
    ],
    Workaround(
        rf"{_REFUSES}(?i:{ABOUT_REASONING.pattern})",
        _without_reasoning,
        Notice(
            "field_left_out", "the backend refuses the fields for reasoning, so they were left out"
        ),
    ),
)
"""In the order in which they are tried. Each is used at most once for a request."""


def reasoning_fields(task: Task, provider: Provider) -> JsonObject:
    """The client's own objects where the provider takes them, else their meaning in its fields."""
    switches, reasons, effort = provider.switches, task.reasons, task.reasoning_effort
    if effort == "none" and "reasoning_effort" not in switches:
        reasons = False
    own = {name: value for name, value in task.reasoning_fields.items() if name in switches}
    spelled: JsonObject = {}
    if reasons is not None:
        spelled["chat_template_kwargs"] = {"enable_thinking": reasons}
        if own.keys().isdisjoint(("thinking", "reasoning")):
            spelled["thinking"] = {"type": "enabled" if reasons else "disabled"}
            spelled["reasoning"] = {"enabled": reasons}
    if reasons is False:
        spelled["reasoning_effort"], effort = "none", None
    fields = {name: value for name, value in spelled.items() if name in switches} | own
    if variables := task.template_variables:
        fields["chat_template_kwargs"] = fields.get("chat_template_kwargs", {}) | variables
    if effort and "reasoning" in fields and "reasoning_effort" not in switches:
        fields["reasoning"] = {"effort": effort} | fields["reasoning"]
    elif effort:
        fields["reasoning_effort"] = effort
    return fields
