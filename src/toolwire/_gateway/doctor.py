"""Checks of a live backend, for the faults that would otherwise fail silently."""

import json
import os
from collections.abc import AsyncIterator
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Literal

from .._core.description import Format
from .._formats.registry import list_formats
from .._grammar.build import Grammar, build_grammar
from .._parsing import parse
from .errors import GatewayError, backend_failed
from .json_bytes import Raw
from .raw.dialects import BACKENDS
from .raw.generator import RawGenerator
from .router import Router
from .task import JsonObject, Task
from .turn.constraint import print_grammar
from .turn.generator import Generator
from .turn.markers import output_markers

_QUESTION, _RESULT = "What is the weather in Oslo?", "Sleet at dusk."
_NAME, _ARGUMENTS = "get_weather", {"city": "Oslo"}
_SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
TOOL = {
    "type": "function",
    "function": {"name": _NAME, "description": "Get a city's weather.", "parameters": _SCHEMA},
}
_FUNCTION = {"name": _NAME, "arguments": json.dumps(_ARGUMENTS)}
_CALL = {"id": "call00001", "type": "function", "function": _FUNCTION}
CALL_HISTORY: list[JsonObject] = [
    {"role": "user", "content": _QUESTION},
    {"role": "assistant", "content": "", "tool_calls": [_CALL]},
    {"role": "tool", "content": _RESULT, "tool_call_id": _CALL["id"]},
]

_GRAMMAR_FIXES = {
    "vllm": "Start vLLM without --reasoning-parser, which holds a grammar back until reasoning "
    "ends, and with xgrammar as its structured outputs backend.",
    "sglang": "Start SGLang with --grammar-backend xgrammar.",
    "trtllm": "Put `guided_decoding_backend: xgrammar` in the file of --extra_llm_api_options.",
    "llamacpp": "llama-server ignores a grammar that it cannot read. Look for `error parsing "
    "grammar` in its log, and update it.",
}
_KEEP_FIX = (
    "Check that --backend names this server, and that no proxy drops `skip_special_tokens` or "
    "`preserved_tokens` from requests."
)
_SPACES_FIX = (
    "SGLang's completions route cannot turn that off. Use toolwire's plug-in on its chat route, "
    'and send `"chat_template_kwargs": {"spaces_between_special_tokens": false}`.'
)
_UNSERVED = ("not_found", "backend_timeout", "backend_unreachable", "backend_busy")
_UNSERVED_FIX = "Check that --backend names this server, and that it is ready for completions."
_CALLS_FIX = (
    "Name a model that takes tools with --model. If it writes markup, give --format, or serve "
    "with --recovery eager."
)
_FORMAT_FIX = "Give --format or --chat-template, or use the chat route with --backend chat."
_NO_CALLS = "the format has no tool calls"


@dataclass(frozen=True)
class Finding:
    verdict: Literal["ok", "failed", "skipped"]
    detail: str
    fix: str = ""
    """What to do if it failed."""


async def examine(
    generator: Router, backend: str | None, model: str | None
) -> AsyncIterator[tuple[str, Finding]]:
    """Each check's name and finding. Without a `model`, the backend's first is examined."""
    upstream = generator.upstream
    try:
        match await upstream.models():
            case [{"id": str() as first}, *_]:
                model = model or first
            case _:
                raise backend_failed("lists no model")
        generator = await generator.for_model(model)
    except GatewayError as error:
        yield "backend", Finding("failed", str(error), "Start it, and give its URL as --upstream.")
        return
    yield "backend", Finding("ok", f"it serves {model!r}")
    task = Task(model=model, messages=CALL_HISTORY[:1], sampling={"temperature": 0})
    if generator.raw is None:
        if backend in BACKENDS:
            yield "format", Finding("failed", "none was found, so no grammar is sent", _FORMAT_FIX)
        yield "calls", await _calls(generator, task)
        return
    kind = next(name for name, each in BACKENDS.items() if type(generator.raw.backend) is each)
    checks = (
        ("template", _template, "Give the model's template for tool use with --chat-template."),
        ("markers", _markers, _KEEP_FIX),
        ("grammar", _grammar, _GRAMMAR_FIXES[kind]),
    )
    for name, check, fix in checks:
        try:
            finding = await check(generator.raw, task)
        except GatewayError as error:
            is_unserved = check is not _template and error.code in _UNSERVED
            finding = Finding("failed", str(error), _UNSERVED_FIX if is_unserved else "")
        yield name, replace(finding, fix=finding.fix or fix)


async def _calls(generator: Generator, task: Task) -> Finding:
    """All that can be asked of a chat route: the model is shown a tool, and calls it."""
    asked = [{"role": "user", "content": f"Call the tool {_NAME} for the city Oslo."}]
    task = replace(task, messages=asked, tools=[TOOL], max_tokens=2000)
    try:
        with closing(await generator.start(task)) as generation:
            turn = (await generation.run())[1].turn
    except GatewayError as error:
        return Finding("failed", str(error), _CALLS_FIX)
    if any(call.name == _NAME for call in turn.tool_calls):
        return Finding("ok", "the model calls a tool, and the call arrives")
    said = turn.content or turn.reasoning or ""
    return Finding("failed", f"the model called no tool, and wrote {said[:300]!r}", _CALLS_FIX)


async def _template(generator: RawGenerator, task: Task) -> Finding:
    """The format must read back a call that the template has written."""
    if not generator.backend.format.calls:
        return Finding("skipped", _NO_CALLS)
    task = replace(task, tools=[TOOL])
    asked = await generator.prompts.text(task)
    if _NAME not in asked:
        return Finding("failed", "the template does not show the tools to the model")
    whole = await generator.prompts.text(replace(task, messages=CALL_HISTORY))
    opening, written = _after_question(asked, whole)
    name = generator.backend.format.name
    if _reads(generator.backend.format, opening, written):
        return Finding("ok", f"{name} reads the calls that the template writes")
    names = ", ".join(format.name for format in fitting_formats(asked, whole))
    fix = names and f"Use --format with the model's id, or with one that fits: {names}."
    return Finding("failed", f"{name} does not read the template's call: {written[:300]!r}", fix)


def fitting_formats(asked: str, whole: str) -> list[Format]:
    """Those that read the call, given the prompts for the start of `CALL_HISTORY` and for all."""
    opening, written = _after_question(asked, whole)
    fitting = [format for format in list_formats() if _reads(format, opening, written)]
    return [format for format in fitting if format.turn and format.turn in opening] or fitting


def _after_question(asked: str, whole: str) -> tuple[str, str]:
    return asked.rpartition(_QUESTION)[2], whole.rpartition(_QUESTION)[2].partition(_RESULT)[0]


def _reads(format: Format, opening: str, written: str) -> bool:
    """Both texts follow the question: up to the end of the prompt, and up to the tool's result."""
    # The turn begins somewhere in what they share: the prompt may go on to open the reasoning.
    for start in range(len(opening) + 1):
        if not written.startswith(opening[:start]):
            break
        text = written[start:]
        for stop in format.stops:
            text = text.partition(stop)[0]
        turn = parse(text, format, tools=[TOOL], in_reasoning=False)
        calls = [(call.name, json.loads(call.arguments)) for call in turn.tool_calls]
        recovered = any(note.code.startswith("missing") for note in turn.diagnostics)
        if calls == [(_NAME, _ARGUMENTS)] and not recovered:
            return True
    return False


async def _markers(generator: RawGenerator, task: Task) -> Finding:
    """Make the model write each marker's token twice, and see what text arrives."""
    format, backend = generator.backend.format, generator.backend
    tokens = {}
    for marker in output_markers(format):
        ids = (await backend.encode(task.model, marker)).source
        if isinstance(ids, str):
            return Finding("skipped", "the backend has no /tokenize to find the markers' tokens")
        # A marker in several tokens is plain text, which no backend drops.
        match json.loads(bytes(ids)):
            case [id] if marker not in format.stops:
                tokens[marker] = id
    intact = []
    for marker, id in tokens.items():
        sampling = task.sampling | {"logit_bias": {str(id): 100}}
        text, stopped = await _generate(generator, replace(task, max_tokens=2, sampling=sampling))
        if stopped:  # to this backend the token ends a turn, so it has no text
            continue
        if marker not in text and text != text[: len(text) // 2] * 2:  # not one token, twice
            return Finding("skipped", "the backend ignores logit_bias, so no marker can be forced")
        if marker not in text:
            return Finding("failed", f"{marker!r} arrives as {text!r}")
        if text.count(marker) == 2 and marker * 2 not in text:
            return Finding(
                "failed", f"the backend puts spaces around markers: {text!r}", _SPACES_FIX
            )
        intact.append(marker)
    if not intact:
        return Finding("ok", f"no marker of {format.name} is a token that could be dropped")
    return Finding("ok", f"these arrive intact: {' '.join(intact)}")


async def _grammar(generator: RawGenerator, task: Task) -> Finding:
    """Force a call that the prompt does not mention, and that no model could guess."""
    if not generator.backend.format.calls:
        return Finding("skipped", _NO_CALLS)
    name, format = f"tool_{os.urandom(3).hex()}", generator.backend.format
    parameters = {"type": "object", "properties": {"n": {"const": 7}}, "required": ["n"]}
    tools = [{"type": "function", "function": {"name": name, "parameters": parameters}}]
    # The grammar leaves no room for reasoning, so it must hold from the first token.
    options: JsonObject = {
        "tool_choice": "required",
        "parallel_tool_calls": False,
        "max_text_chars": 0,
    }
    grammar = build_grammar(format, tools, **options)
    text, _ = await _generate(generator, replace(task, max_tokens=200), grammar)
    if name not in text:
        return Finding("failed", f"the model escaped a grammar, and wrote {text[:100]!r}")
    turn = parse(text, format, tools=tools, in_reasoning=False)
    if not turn.tool_calls or turn.diagnostics:
        return Finding("failed", f"a forced call arrives damaged: {text[:300]!r}", _KEEP_FIX)
    return Finding("ok", "a forced call is written and read back")


async def _generate(
    generator: RawGenerator, task: Task, grammar: Grammar | None = None
) -> tuple[str, bool]:
    """The raw text, and whether the model stopped by itself."""
    printed = Raw(print_grammar(grammar, generator.backend.dialect).json) if grammar else None
    chunks = await generator.complete(task, await generator.prompts.render(task), printed)
    return "".join(chunk.text for chunk in chunks), any(p.ending == "stop" for p in chunks)
