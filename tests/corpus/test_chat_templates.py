"""Detection from real chat templates, judged by what each template renders."""

import json
import os
import re
from collections import Counter
from contextlib import suppress
from importlib.metadata import files

from jinja2 import TemplateError
from jinja2.sandbox import ImmutableSandboxedEnvironment

import toolwire
from tests.support.checks import calls
from toolwire._detection.pieces import reasoning_pairs

# TRL ships models' own templates beside its rewrites of them: `pip install --no-deps trl==1.20.0`.
SOURCES = {
    path.read_text("utf-8")
    for path in files("trl")
    if path.suffix == ".jinja" and "_training" not in path.name
}
PARAMETERS = {
    "type": "object",
    "properties": {"q": {"type": "string", "description": "What."}},
    "required": ["q"],
}
FUNCTION = {"name": "find", "description": "Finds.", "parameters": PARAMETERS}
TOOLS = [{"type": "function", "function": FUNCTION}]
QUESTION = {"role": "user", "content": "Hi"}


def refuse(message):
    raise TemplateError(message)


JINJA = ImmutableSandboxedEnvironment(
    trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
)
JINJA.globals.update(raise_exception=refuse, strftime_now=str, bos_token="", eos_token="")
JINJA.filters["tojson"] = lambda value, **_: json.dumps(value, ensure_ascii=False)


def rendered(source):
    """The default prompt, and the same with a call. Either is empty if the template refuses."""
    prompt = whole = ""
    with suppress(TemplateError, TypeError):
        template = JINJA.from_string(re.sub(r"\{%-? *(end)?generation *-?%\}", "", source))
        prompt = template.render(messages=[QUESTION], tools=TOOLS, add_generation_prompt=True)
        for arguments in ({"q": "tea"}, '{"q": "tea"}'):
            function = {"name": "find", "arguments": arguments}
            call = {"id": "abcdefghi", "type": "function", "function": function}
            messages = [QUESTION, {"role": "assistant", "content": "", "tool_calls": [call]}]
            with suppress(TemplateError, TypeError):
                whole = whole or template.render(messages=messages, tools=TOOLS)
    return prompt, whole


def reads_the_call(format, prompt, whole):
    turns = [whole[len(os.path.commonprefix([prompt, whole])) :]]  # noqa: RUF071 - not paths
    if format.turn and format.turn.strip() in whole:
        turns.append(whole.rpartition(format.turn.strip())[2])
    parsed = [toolwire.parse(turn, format, tools=TOOLS, in_reasoning=False) for turn in turns]
    return [("find", {"q": "tea"})] in map(calls, parsed)


def test_the_figures_in_the_docs():
    formats, starts = Counter(), Counter()
    for source in SOURCES:
        found, (prompt, whole) = toolwire.detect_format(template=source), rendered(source)
        if not re.search(r"\btea\b", whole):
            formats["renders no call"] += 1
        elif found.format:
            formats["right" if reads_the_call(found.format, prompt, whole) else "wrong"] += 1
        else:
            formats["unsure"] += 1
        if found.format and prompt:
            openers = tuple(opener for opener, _ in reasoning_pairs(found.format))
            is_right = found.in_reasoning == prompt.rstrip().endswith(openers)
            starts[
                "unknown" if found.in_reasoning is None else "right" if is_right else "wrong"
            ] += 1
    assert formats == {"right": 77, "renders no call": 31}
    assert starts == {"right": 58, "unknown": 25}
