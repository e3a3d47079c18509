"""What callers pass: tools in every shape, validation, and mistakes."""

import subprocess
import sys
from types import MappingProxyType
from typing import Literal

import openai
import pydantic
import pytest
from openai.types.chat import ChatCompletionFunctionTool
from openai.types.responses import FunctionTool

import toolwire
from tests.support.checks import calls, codes, parse, tool, tool_with

SCHEMA = {"type": "object", "properties": {"n": {"type": "integer"}}}
TEXT = (
    '<dots_function_call>\n<invoke name="f">\n<parameter name="n">\n2\n</parameter>\n</invoke>\n'
    "</dots_function_call>"
)


class Arguments(pydantic.BaseModel):
    n: Literal[1, 2] | None


class AnthropicTool(pydantic.BaseModel):
    name: str
    input_schema: dict


SHAPES = {
    "chat": [tool_with("f", SCHEMA)],
    "responses": [{"type": "function", "name": "f", "parameters": SCHEMA}],
    "legacy function": [{"name": "f", "parameters": SCHEMA}],
    "anthropic": [{"name": "f", "input_schema": SCHEMA}],
    "anthropic custom": [{"type": "custom", "name": "f", "input_schema": SCHEMA}],
    "mcp": [{"name": "f", "inputSchema": SCHEMA}],
    "chat model": [ChatCompletionFunctionTool(**tool_with("f", SCHEMA))],
    "responses model": [FunctionTool(type="function", name="f", parameters=SCHEMA, strict=True)],
    "anthropic model": [AnthropicTool(name="f", input_schema=SCHEMA)],
    "from a pydantic class": [openai.pydantic_function_tool(Arguments, name="f")],
    "beside a hosted tool": [{"type": "web_search"}, tool_with("f", SCHEMA)],
    "beside one without parameters": [{"name": "g"}, tool_with("h", None), tool_with("f", SCHEMA)],
    "a mapping": [MappingProxyType({"name": "f", "parameters": SCHEMA})],
    "listed twice": [tool_with("f", SCHEMA)] * 2,
}


@pytest.mark.parametrize("tools", SHAPES.values(), ids=SHAPES)
def test_tool_shapes(tools):
    turn = toolwire.parse(TEXT, "dots", tools=iter(tools), validate=True)
    assert (calls(turn), codes(turn)) == ([("f", {"n": 2})], [])


@pytest.mark.parametrize(
    ("tools", "message"),
    [
        ("[]", "must be a list of tool definitions, not str"),
        (tool("f"), "must be a list of tool definitions, not dict"),
        (3, "not int"),
        ([tool("f"), {}], r"tools\[1\] has no name"),
        (["f"], r"tools\[0\] has no name"),
        ([None], r"tools\[0\] has no name"),
        ([SCHEMA], r"tools\[0\] has no name"),
        ([{"type": "function", "function": {"name": 3}}], "has no name"),
        ([tool("")], "has no name"),
        ([{"type": "web_search", "name": ""}], "has no name"),
        ([{"type": 3}], "has no name"),
        ([tool_with("f", "{}")], "parameters of tool 'f' must be a JSON Schema object, not str"),
        ([tool("f"), tool("f", n="integer")], "'f' is defined twice"),
    ],
)
def test_malformed_tools(tools, message):
    with pytest.raises(toolwire.ToolError, match=message):
        toolwire.Parser("dots", tools=tools)


@pytest.mark.parametrize(
    ("schema", "message"),
    [
        ({"required": ["q"]}, "'q' is a required property"),
        ({"properties": {"n": {"type": "integer", "maximum": 1}}}, "at '$.n': 2 is greater"),
        ({"additionalProperties": False}, "'n' was unexpected"),
        ({"$ref": "#/$defs/x", "$defs": {"x": {"maxProperties": 0}}}, "arguments of 'f'"),
        ({"$ref": "other.json"}, "could not be applied"),
        ({"required": 3}, "could not be applied"),
    ],
)
def test_validation_reports_and_still_delivers(schema, message):
    tools = [tool_with("f", schema)]
    turn = parse(TEXT, "dots", tools=tools, validate=True)
    assert (len(turn.tool_calls), codes(turn)) == (1, ["invalid_arguments"])
    assert message in turn.diagnostics[0].message
    assert codes(toolwire.parse(TEXT, "dots", tools=tools)) == []


def test_validation_of_an_undeclared_tool_says_only_that():
    assert codes(toolwire.parse(TEXT, "dots", tools=[], validate=True)) == ["unknown_tool"]


def test_validation_of_an_integer_too_long_for_python_does_not_raise():
    text = TEXT.replace("\n2\n", f"\n{'9' * 5000}\n")
    turn = toolwire.parse(text, "dots", tools=SHAPES["chat"], validate=True)
    assert "could not be applied" in turn.diagnostics[0].message


@pytest.mark.parametrize(
    ("given", "name"),
    [
        ("kimi_k3", "kimi_k3"),
        ("minimax-m3", "minimax_m3"),
        ("deepseekv32", "deepseek_v32"),
        ("MiniMaxAI/MiniMax-M3", "minimax_m3"),
        ("moonshotai/kimi-k2-instruct", "kimi_k2"),
        (toolwire.get_format("dots"), "dots"),
    ],
)
def test_ways_to_name_a_format(given, name):
    assert toolwire.get_format(given).name == name


@pytest.mark.parametrize(
    ("name", "message"), [("kimi_k33", "did you mean 'kimi_k3'"), ("", "unknown"), (None, "string")]
)
def test_unknown_format(name, message):
    with pytest.raises(toolwire.UnknownFormatError, match=message):
        toolwire.parse("", name)


def test_a_parser_reads_one_turn():
    parser = toolwire.Parser("dots")
    parser.feed("Ok")
    with pytest.raises(toolwire.ToolwireError, match=r"call finish\(\) first"):
        _ = parser.turn
    parser.finish()
    for again in (lambda: parser.feed("x"), lambda: parser.feed(""), parser.finish):
        with pytest.raises(toolwire.ToolwireError, match="has finished"):
            again()
    assert parser.turn.content == "Ok"


def test_a_mistake_loses_nothing():
    parser = toolwire.Parser("dots")
    parser.feed("a <")
    with pytest.raises(toolwire.ToolwireError, match="not 'eos'"):
        parser.finish("eos")
    for delta in (b"x", None):
        with pytest.raises(TypeError, match=f"not {type(delta).__name__}"):
            parser.feed(delta)
    parser.finish()
    assert parser.turn.content == "a <"


def test_messages_are_not_a_prompt():
    with pytest.raises(toolwire.ToolwireError, match="a prompt is text"):
        toolwire.Parser("dots", prompt=[{"role": "user", "content": "Hi"}])


def test_empty_output_is_an_empty_turn():
    for format in toolwire.list_formats():
        assert toolwire.parse("", format) == toolwire.Turn()


def test_parsing_loads_only_the_standard_library():
    script = (
        "import sys; before = set(sys.modules); import toolwire; toolwire.parse('', 'dots');"
        "print(*{name.split('.')[0] for name in set(sys.modules) - before}"
        " - sys.stdlib_module_names)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "toolwire\n"
