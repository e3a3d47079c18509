"""What a request demands of the output: as a grammar, and as a check that the grammar held."""

import json

from .._build_grammar import Grammar, build_grammar
from .._core.description import Format
from .._core.errors import GrammarError
from .._core.events import ToolCall, Turn
from .._parsing.prompt import start_of
from .._parsing.reader import Start
from .._validation import InvalidValue, violation
from .errors import GatewayError
from .task import JsonObject, Task

_IN_REASONING = {Start.OPEN: True, Start.CLOSED: False, Start.UNDECIDED: None}


class Constraint:
    """`always` asks for a grammar wherever there are tools, though the client is promised none."""

    def __init__(self, task: Task, *, always: bool) -> None:
        self._task = task
        functions = [tool["function"] for tool in task.tools]
        self._strict = {
            function["name"]: function.get("parameters", {})
            for function in functions
            if function.get("strict")
        }
        self.mode, chosen = read_choice(task.tool_choice)
        self._allowed = {function["name"] for function in functions} if chosen is None else chosen
        self._limits_calls = bool(task.tools) and bool(
            task.tool_choice != "auto" or self._strict or not task.parallel_tool_calls
        )
        self.needs_grammar = bool(
            self._limits_calls or task.response_format or (always and task.tools)
        )

    def grammar(self, format: Format, prompt: str) -> Grammar:
        """It holds from the first token of the output."""
        task = self._task
        try:
            return build_grammar(
                format,
                task.tools,
                tool_choice=task.tool_choice if task.tools else "none",
                parallel_tool_calls=task.parallel_tool_calls,
                in_reasoning=_IN_REASONING[start_of(format, prompt, None, None)],
                response_format=task.response_format,
                # A model that may not stop, and does not want to call, would talk to its limit.
                max_text_chars=0 if self.mode == "required" else None,
            )
        except GrammarError as error:
            raise GatewayError(400, "invalid_request", str(error)) from None

    def fault_of_start(self, index: int, name: str) -> str | None:
        if not self._limits_calls:
            return None
        if name not in self._allowed:
            return f"it calls {name!r}, which tools and tool_choice do not allow"
        if index and not self._task.parallel_tool_calls:
            return "it makes a second call, and parallel_tool_calls is false"
        return None

    def fault_of_call(self, call: ToolCall) -> str | None:
        if call.name in self._strict and (why := _misfit(call.arguments, self._strict[call.name])):
            return f"the arguments of the strict tool {call.name!r} are wrong {why}"
        return None

    def fault_of_turn(self, turn: Turn) -> str | None:
        """For a turn that the model ended by itself."""
        if turn.tool_calls:
            return None
        if self.mode == "required":
            return "it makes no call, and tool_choice requires one"
        if (response_format := self._task.response_format) is None:
            return None
        try:
            json.loads(turn.content or "", parse_constant=int)  # int refuses NaN and Infinity
        except (ValueError, RecursionError):
            return "the answer is not JSON, as response_format requires"
        schema = response_format.get("json_schema", {}).get("schema", {"type": "object"})
        why = _misfit(turn.content or "", schema)
        return why and f"the answer does not fit response_format {why}"


def read_choice(choice: str | JsonObject) -> tuple[str, set[str] | None]:
    """A `tool_choice` as `auto`, `required` or `none`, and the tools that it names, if any."""
    if isinstance(choice, str):
        return choice, None
    chosen = choice.get("allowed_tools", {"mode": "required", "tools": [choice]})
    return chosen["mode"], {tool["function"]["name"] for tool in chosen["tools"]}


def _misfit(text: str, schema: JsonObject) -> str | None:
    """A schema that Python cannot apply, as with `\\p{L}` in a pattern, is no fault of the text."""
    fault = violation(text, schema)
    return str(fault) if isinstance(fault, InvalidValue) else None
