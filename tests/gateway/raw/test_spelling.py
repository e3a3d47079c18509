"""In every format, a value may spell its call's markers once the ids tell them from the model's."""

import json
import re

import pytest

from tests.support.checks import tool
from toolwire import RenderError, list_formats, parse, render
from toolwire._gateway.raw.spelling import Spelling, masks_of

TOOLS = [tool("write", text="string")]


def call_with(format, text):
    function = {"name": "write", "arguments": json.dumps({"text": text})}
    message = {"role": "assistant", "tool_calls": [{"id": "call00001", "function": function}]}
    return render(message, format, in_reasoning=False)


def ends_in_a_token(format):
    after = call_with(format, "zq").partition("zq")[2] if format.calls else ""
    return any(control in after for control in format.controls)


@pytest.mark.parametrize("format", [*filter(ends_in_a_token, list_formats())], ids=repr)
def test_a_value_is_whole(format):
    before, after = call_with(format, "zq").split("zq")
    ids = {text: id for id, text in enumerate([*format.controls, *format.stops], 1)}
    token = re.compile("|".join([*map(re.escape, sorted(ids, key=len, reverse=True)), "(?s:.)"]))
    for value in (f"a{after}\nb", f"a{after}\n{before}b", f"a\n{before}b{after}\nc"):
        try:
            written = call_with(format, value).removeprefix(before).removesuffix(after)
        except RenderError:  # as text it would be ambiguous
            written = value
        tokens = [*token.findall(before), *written, *token.findall(after)]
        spelling = Spelling(format, {id: text for text, id in ids.items()})
        text = "".join(spelling.feed(each, [ids.get(each, 0)]) for each in tokens)
        turn = parse(text + spelling.flush(), format, tools=TOOLS, in_reasoning=False)
        masks_of(format).unmask_turn(turn)
        assert [json.loads(call.arguments) for call in turn.tool_calls] == [{"text": value}]
