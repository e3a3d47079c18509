"""Grammars for constrained decoding, from the same descriptions as the parser."""

import json
import re
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any, Literal, NamedTuple

from .._core.description import Format
from .._core.errors import GrammarError
from .._core.request import read_choice, read_parameters, read_response_format
from .._core.schema import Schema
from .._formats.registry import get_format
from .._parsing import parse
from .budget import MAX_COUNT, Budget
from .dialects.gbnf import Gbnf
from .dialects.lark import Lark
from .dialects.structural_tag import StructuralTag
from .dialects.structure_info import StructureInfo, structure_info
from .nodes import Node, Unenforced
from .schema.document import Document
from .wire.raw import report_hidden_scalars
from .wire.turn import Request, turn

Coverage = Literal["final_output_only", "from_token_zero"]
DIALECTS = ("structural_tag", "gbnf", "lark")

_NAMEABLE_TOKEN = re.compile(r"<[^<>\s\[]+>")


class Options(NamedTuple):
    """All that a grammar depends on besides its format, as plain data."""

    schemas: dict[str, Schema]
    """Of the tools that may be called."""
    must_call: bool
    parallel: bool
    answer: Schema | None
    in_reasoning: bool | None
    max_text_chars: int | None
    calls_end_reasoning: bool = False

    @property
    def coverage(self) -> Coverage:
        return "final_output_only" if self.in_reasoning is False else "from_token_zero"


class Grammar:
    """What a model may write in one turn. Made by `build_grammar`."""

    def __init__(
        self, format: Format, root: Node, coverage: Coverage, unenforced: list[Unenforced]
    ) -> None:
        self._format, self._root, self._unenforced = format, root, unenforced
        self.coverage = coverage
        """`final_output_only` starts after the reasoning; `from_token_zero` includes it."""

    def __repr__(self) -> str:
        return f"<Grammar {self._format.name} {self.coverage}>"

    def structural_tag(self) -> dict[str, Any]:
        """xgrammar's structural tag, as plain dicts: for vLLM, SGLang and TensorRT-LLM."""
        return self._tag.formats()

    @cached_property
    def _tag(self) -> StructuralTag:
        return StructuralTag(self._root)

    def gbnf(self) -> str:
        """GBNF, for llama.cpp."""
        return self._gbnf.text

    @cached_property
    def _gbnf(self) -> Gbnf:
        return Gbnf(self._root)

    def lark(self, *, added_tokens: Mapping[str, int] | None = None) -> str:
        """Lark, for llguidance, in which a string never matches an added token.

        Args:
            added_tokens: The tokenizer's added tokens and their ids. The markers among them are
                written by id. Without it, the format's control tokens are written by name if they
                look like `<this>`.
        """
        markers = (*self._format.controls, *self._format.stops)
        if added_tokens is None:
            return Lark(self._root, {m: m for m in markers if _NAMEABLE_TOKEN.fullmatch(m)}).text
        tokens = {
            text: f"<[{id}]>"
            for text, id in added_tokens.items()
            if text in markers or (text.startswith("<") and text.endswith(">"))
        }
        return Lark(self._root, tokens).text

    def unenforced(self, dialect: str) -> list[Unenforced]:
        """The schema keywords that this dialect does not follow.

        Args:
            dialect: `"structural_tag"`, `"gbnf"` or `"lark"`.
        """
        if dialect not in DIALECTS:
            raise GrammarError(f"dialect must be one of {', '.join(DIALECTS)}, not {dialect!r}")
        own = (
            [] if dialect == "lark" else (self._gbnf if dialect == "gbnf" else self._tag).unenforced
        )
        return list(dict.fromkeys(self._unenforced + own))

    def structure_info(self, name: str) -> StructureInfo:
        """The `begin`, `end` and `trigger` of the older structural tag, which holds JSON.

        Args:
            name: The tool's name.

        Raises:
            GrammarError: The format does not write arguments as one JSON object.
        """
        return structure_info(self._format, name)


def build_grammar(
    format: str | Format,
    tools: Iterable[object] | None,
    *,
    tool_choice: object = "auto",
    parallel_tool_calls: bool = True,
    in_reasoning: bool | None = False,
    response_format: object = None,
    max_text_chars: int | None = None,
) -> Grammar:
    """The grammar of one turn. `parse` reads what it allows as the same calls, with exceptions.

    The grammar does not count nesting, so a value can pass the parser's limit. It lets prose hold a
    misspelt marker, or quote the call with `>`. And in formats such as Llama 3's, a JSON answer
    that has a call's shape is parsed as a call.

    Args:
        format: A format, its name, an engine's name for it, or a model id.
        tools: The request's tools, in OpenAI chat, OpenAI Responses or Anthropic shape.
        tool_choice: `"auto"`, `"required"`, `"none"`, a named tool or `allowed_tools`, in the shape
            of any of those APIs.
        parallel_tool_calls: If false, a turn has one call at most.
        in_reasoning: False to start after the reasoning, True if the prompt has opened it, and
            None if the model may open it.
        response_format: A `json_object` or `json_schema` format, to which the answer is held.
        max_text_chars: The most text that may stand beside a forced call. None sets no limit.

    Raises:
        GrammarError: No turn satisfies the request, or a schema is faulty or too large.
        ToolError: A tool definition is malformed.
    """
    format = get_format(format)
    options = read_options(
        tools, tool_choice, parallel_tool_calls, in_reasoning, response_format, max_text_chars
    )
    return grammar_for(format, options)


def read_options(
    tools: Iterable[object] | None,
    tool_choice: object,
    parallel_tool_calls: bool,
    in_reasoning: bool | None,
    response_format: object,
    max_text_chars: int | None,
) -> Options:
    schemas = read_parameters(() if tools is None else tools)
    choice = read_choice(tool_choice, schemas)
    if max_text_chars is not None and not (
        type(max_text_chars) is int and 0 <= max_text_chars <= MAX_COUNT
    ):
        raise GrammarError(f"max_text_chars must be from 0 to {MAX_COUNT}, not {max_text_chars!r}")
    return Options(
        schemas={name: schemas[name] for name in choice.names},
        must_call=choice.mode == "required",
        parallel=parallel_tool_calls is not False and not choice.forbids_parallel,
        answer=read_response_format(response_format),
        in_reasoning=in_reasoning,
        max_text_chars=max_text_chars,
    )


def grammar_for(format: Format, options: Options) -> Grammar:
    if options.schemas and not format.calls:
        raise GrammarError(f"{format.name} has no tool calls")
    budget = Budget()
    request = Request(
        tools=[Document(name, schema, budget) for name, schema in options.schemas.items()],
        must_call=options.must_call,
        parallel=options.parallel,
        answer=None if options.answer is None else Document(None, options.answer, budget),
        in_reasoning=options.in_reasoning,
        max_text_chars=options.max_text_chars,
        calls_end_reasoning=options.calls_end_reasoning,
    )
    root = turn(format, request, _read_calls)
    documents = [*request.tools, *([request.answer] if request.answer else [])]
    for document in documents:
        document.finish_reports()
        report_hidden_scalars(document)
    notes = [note for document in documents for note in document.unenforced]
    return Grammar(format, root, options.coverage, notes)


def _read_calls(text: str, format: Format, name: str, schema: Schema) -> list[tuple[str, Any]]:
    read = parse(text, format, tools=[{"name": name, "parameters": schema}], in_reasoning=False)
    calls = [] if read.diagnostics else read.tool_calls
    return [(call.name, json.loads(call.arguments)) for call in calls]
