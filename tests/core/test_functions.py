"""Python functions as tools."""

import pytest

import toolwire
from tests.support.python_tools import tide_table
from toolwire._core.functions import as_definition


def test_a_function_types_the_values_of_its_calls():
    text = (
        "</think><tool_call>tide_table<arg_key>days</arg_key><arg_value>2</arg_value></tool_call>"
    )
    turn = toolwire.parse(text, "glm47", tools=[tide_table], validate=True)
    assert turn.tool_calls[0].arguments == '{"days": 2}'
    assert ["port" in found.message for found in turn.diagnostics] == [True]
    assert "tide_table" in toolwire.build_grammar("hermes", [tide_table]).gbnf()


def test_the_docstring_describes_the_arguments():
    function = as_definition(tide_table)["function"]
    properties = function["parameters"]["properties"]
    assert function["description"] == "Times of high and low water.\n\nThey are local."
    assert properties["port"] == {"type": "string", "description": "Its name, such as: Brest."}
    assert properties["style"]["enum"] == ["short", "long"]


def with_class(a: Exception): ...


def with_any_names(**a: int): ...


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda a: a, "a has no type hint"),
        (with_class, "not a JSON type"),
        (with_any_names, "name"),
    ],
)
def test_a_function_that_no_schema_describes(function, cause):
    with pytest.raises(toolwire.ToolError, match=cause):
        toolwire.parse("", "hermes", tools=[function])
