"""The process that runs a template: a line of JSON in for each request, and one out."""

import json
import sys
from contextlib import suppress
from typing import Any

from .._core.errors import ToolwireError
from .._learning.probes import CONTENT, QUESTION, REASONING, JsonObject
from .chat_template import ChatTemplate, TemplateError
from .sandbox import MAX_CPU_SECONDS, MAX_MEMORY, MAX_SOURCE


class _Template:
    """Gives reasoning to the template in the shape that it reads."""

    def __init__(self, source: str, special_tokens: JsonObject) -> None:
        self._template = ChatTemplate(source, special_tokens, mutable=True)
        self._shape = _in_fields
        # A template that knows no parts prints their `repr`, in which a line break is escaped.
        reasoning = f"{REASONING}\n{REASONING}"
        turn = {"role": "assistant", "content": CONTENT, "reasoning_content": reasoning}
        for shape in (_in_fields, _in_parts, _in_blocks):
            with suppress(TemplateError):
                messages = [{"role": "user", "content": QUESTION}, shape(turn)]
                if reasoning in self._template.render(messages, prompts=False):
                    self._shape = shape
                    break

    def render(
        self, messages: list[JsonObject], tools: Any, options: JsonObject, prompts: bool
    ) -> str:
        messages = [self._shape(m) if "reasoning_content" in m else m for m in messages]
        return self._template.render(messages, tools, options, prompts=prompts)


def _in_fields(message: JsonObject) -> JsonObject:
    return message | {"tool_plan": message["reasoning_content"]}


def _in_parts(message: JsonObject) -> JsonObject:
    parts = [{"type": "thinking", "thinking": message["reasoning_content"]}]
    parts += [{"type": "text", "text": message["content"]}] * bool(message["content"])
    return message | {"content": parts}


def _in_blocks(message: JsonObject) -> JsonObject:
    blocks = [{"type": "thoughts", "text": message["reasoning_content"]}]
    blocks += [{"type": "response", "text": message["content"]}] * bool(message["content"])
    return message | {"content": {"blocks": blocks}}


def _limit_resources() -> None:
    """Where the system allows it. Elsewhere only the parent's clock bounds the template."""
    with suppress(ImportError, ValueError, OSError):
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_CPU, (MAX_CPU_SECONDS, MAX_CPU_SECONDS + 1))
        resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY, MAX_MEMORY))


def main() -> None:
    _limit_resources()
    template = None
    for line in sys.stdin.buffer:
        try:
            if template is None:
                template, reply = _Template(*json.loads(line)), ("text", "")
            else:
                reply = "text", template.render(*json.loads(line))
        except TemplateError as error:
            reply = "refused", str(error)
        except (ToolwireError, MemoryError, RecursionError, SyntaxError) as error:
            reply = "failed", f"cannot read the template: {str(error) or 'it is too large'}"
        if len(reply[1]) > MAX_SOURCE:
            reply = "failed", f"the template writes more than {MAX_SOURCE:,} characters"
        print(json.dumps(reply), flush=True)


if __name__ == "__main__":
    main()
