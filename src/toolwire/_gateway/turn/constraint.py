"""What a request demands of the output, and the grammar that makes the model keep to it."""

import marshal
from contextlib import suppress
from typing import NamedTuple

from cachetools import LRUCache

from ..._core.description import Format
from ..._core.errors import GrammarError
from ..._core.request import read_choice
from ..._grammar.build import Grammar, build_grammar
from ..._parsing import Start, start_of
from ..errors import GatewayError
from ..json_bytes import Raw, dump
from ..offload import HelperPool
from ..task import JsonObject, Task

_CACHE_BYTES, _CACHE_ENTRIES = 64 << 20, 1024
_IN_REASONING = {Start.OPEN: True, Start.CLOSED: False, Start.UNDECIDED: None}


class Constraint:
    def __init__(self, task: Task) -> None:
        self.task = task
        functions = {tool["function"]["name"]: tool["function"] for tool in task.tools}
        self.choice = read_choice(task.tool_choice, functions)
        self.offered = [] if self.choice.mode == "none" else task.tools
        self.schemas = {name: each.get("parameters", {}) for name, each in functions.items()}
        self.strict = {
            name: function.get("parameters", {})
            for name, function in functions.items()
            if function.get("strict") and self.offered
        }
        """The schemas of the strict tools, by name."""
        self.shapes_output = bool(
            self.choice.mode == "required" or self.strict or task.answer_schema is not None
        )
        """Without a grammar the output would seldom pass."""
        self.limits_calls = bool(self.offered) and bool(
            task.tool_choice != "auto" or self.strict or not task.parallel_tool_calls
        )
        """Not if none is allowed: a grammar would stop the model in the middle of a marker."""

    def grammar_options(self, format: Format, prompt: str) -> JsonObject:
        """For a grammar that holds from the first token of the output."""
        task, schema = self.task, self.task.answer_schema
        return {
            "tools": task.tools,
            "tool_choice": task.tool_choice if task.tools else "none",
            "parallel_tool_calls": task.parallel_tool_calls,
            "in_reasoning": _IN_REASONING[start_of(format, prompt, None, None)],
            "response_format": None
            if schema is None
            else {"type": "json_schema", "schema": schema},
            # A model that may not stop, and does not want to call, would talk to its limit.
            "max_text_chars": 0 if self.choice.mode == "required" else None,
        }

    def forced_call_options(self) -> JsonObject:
        """For a grammar that holds from where a call begins."""
        return {
            "tools": self.allowed_tools(),
            "tool_choice": "required",
            "parallel_tool_calls": self.task.parallel_tool_calls,
            "in_reasoning": False,
            "max_text_chars": 0,
        }

    def allowed_tools(self) -> list[JsonObject]:
        names = set(self.choice.names)
        return [tool for tool in self.task.tools if tool["function"]["name"] in names]


class PrintedGrammar(NamedTuple):
    json: bytes
    """The value of the backend's field, ready to send."""
    unenforced: list[str]


class Grammars:
    """Grammars in one backend's dialect. An agent needs the same one for every request."""

    def __init__(self, format: Format, dialect: str, helpers: HelperPool) -> None:
        self._format, self._dialect, self._helpers = format, dialect, helpers
        self._cache: LRUCache[bytes, tuple[bytes, PrintedGrammar]]
        self._cache = LRUCache(_CACHE_BYTES, getsizeof=_size_of)

    async def get(self, options: JsonObject) -> tuple[Raw, list[str]]:
        """The grammar, and the schema keywords that it leaves out."""
        key = marshal.dumps(options, 2)  # later versions depend on objects' identity
        _, printed = self._cache.get(key, (key, None))
        if printed is None:
            printed = await self._helpers.run(False, _build, self._format, self._dialect, key)
            with suppress(ValueError):  # it is larger than the cache
                self._cache[key] = key, printed
        return Raw(printed.json), printed.unenforced


def _size_of(entry: tuple[bytes, PrintedGrammar]) -> int:
    key, printed = entry
    size = len(key) + len(printed.json) + sum(map(len, printed.unenforced))
    return max(size, _CACHE_BYTES // _CACHE_ENTRIES)


def _build(format: Format, dialect: str, options: bytes) -> PrintedGrammar:
    try:
        return print_grammar(build_grammar(format, **marshal.loads(options)), dialect)
    except GrammarError as error:
        raise GatewayError(400, "invalid_request", str(error)) from None


def print_grammar(grammar: Grammar, dialect: str) -> PrintedGrammar:
    printed = grammar.gbnf() if dialect == "gbnf" else grammar.structural_tag()
    return PrintedGrammar(dump(printed), [*map(str, grammar.unenforced(dialect))])
