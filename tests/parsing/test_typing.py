"""Where the wire has no types, they come from the whole schema, at every depth."""

import pytest

import toolwire
from tests.support.checks import codes, parse, tool_with
from tests.support.samples import m3

INTEGER, STRING, NULL = {"type": "integer"}, {"type": "string"}, {"type": "null"}
DEFS = {
    "n": INTEGER,
    "a/b c": INTEGER,
    "a~1b": {"type": "boolean"},
    "maybe": {"anyOf": [{"$ref": "#/$defs/maybe"}, INTEGER]},
    "ping": {"$ref": "#/$defs/pong"},
    "pong": {"$ref": "#/$defs/ping"},
}


def of(*types):
    return {"type": list(types) if len(types) > 1 else types[0]}


# The schema, the raw text, and the JSON that it must become.
FITS = [
    *[(STRING, text, f'"{text}"') for text in ("1", "null", "true", "[1]", "{}", " a ", "")],
    (STRING, '"a"', r'"\"a\""'),
    (INTEGER, "-0", "-0"),
    (INTEGER, " 2 ", "2"),
    (INTEGER, "2.0", "2.0"),
    (INTEGER, "1e2", "1e2"),
    (of("number"), "1e-2", "1e-2"),
    (of("string", "integer"), "1e-2", '"1e-2"'),
    (INTEGER, "1" + "0" * 30, "1" + "0" * 30),
    (of("number"), "0.10", "0.10"),
    (of("number"), "1E+2", "1E+2"),
    (of("number"), "1e999", "1e999"),
    (of("boolean"), "False", "false"),
    (NULL, "null", "null"),
    (of("array"), "[1.0, 1e2]", "[1.0, 1e2]"),
    (of("object"), '{"a": "1"}', '{"a": "1"}'),
    # In a union with string, only the other type's exact literal is that type.
    (of("string", "integer"), "12", "12"),
    (of("string", "integer"), "007", '"007"'),
    (of("string", "integer"), "1.5", '"1.5"'),
    (of("string", "integer"), " 12", '" 12"'),
    (of("string", "integer"), "1234567 Main St", '"1234567 Main St"'),
    (of("string", "null"), "null", "null"),
    (of("string", "null"), "None", '"None"'),
    (of("string", "null"), "nullable", '"nullable"'),
    (of("string", "boolean"), "false", "false"),
    (of("string", "boolean"), "True", '"True"'),
    (of("string", "boolean"), "1", '"1"'),
    (of("string", "array"), "[1]", "[1]"),
    (of("string", "array"), "[a] b", '"[a] b"'),
    (of("string", "array"), "{}", '"{}"'),
    ({"anyOf": [STRING, INTEGER]}, "2", "2"),
    ({"oneOf": [{"anyOf": [NULL, INTEGER]}, of("boolean")]}, "2", "2"),
    ({"allOf": [of("string", "integer"), STRING]}, "2", '"2"'),
    ({"allOf": [of("number"), INTEGER]}, "2", "2"),
    ({"anyOf": [{"properties": {}}, NULL]}, "{}", "{}"),
    ({"anyOf": [{"items": INTEGER}, STRING]}, "[1]", "[1]"),
    ({"properties": {}, "anyOf": [of("object"), NULL]}, "null", "null"),
    ({"type": "integer", "nullable": True}, "null", "null"),
    ({"enum": [1, 2]}, "2", "2"),
    ({"enum": ["1", "2"]}, "2", '"2"'),
    ({"enum": ["1", 2]}, "1", '"1"'),
    ({"enum": ["1", 2]}, "2", "2"),
    ({"enum": ["a", None]}, "null", "null"),
    ({"const": True}, "true", "true"),
    ({"const": "true"}, "true", '"true"'),
    ({"$ref": "#/$defs/n"}, "2", "2"),
    ({"$ref": "#/definitions/n"}, "2", "2"),
    ({"$ref": "#/$defs/a~1b%20c"}, "2", "2"),
    ({"$ref": "#/$defs/a~01b"}, "true", "true"),
    ({"$ref": "#/$defs/maybe"}, "2", "2"),
    ({"$ref": "#/$defs/maybe/anyOf/1"}, "2", "2"),
    ({"allOf": [INTEGER, of("boolean")]}, "2", "2"),
    ({"allOf": [{"items": INTEGER}, {"properties": {}}]}, "{}", "{}"),
    ({"allOf": [{"items": INTEGER}, STRING]}, "[1]", '"[1]"'),
    ({"allOf": [{"allOf": [STRING, STRING]}, {"items": INTEGER}]}, "[1]", '"[1]"'),
    ({"allOf": [{"anyOf": [{"items": INTEGER}, NULL]}, of("null", "string")]}, "null", "null"),
    ({"anyOf": [{"additionalProperties": INTEGER}, NULL]}, "{}", "{}"),
    ({"anyOf": [{"prefixItems": [INTEGER]}, NULL]}, "[]", "[]"),
    ({"anyOf": [{"enum": ["1"]}, {"const": "2"}, INTEGER]}, "2", '"2"'),
    ({"enum": [[1], {"a": 1}, 1.5]}, "[1]", "[1]"),
    ({"enum": [{"a": 1}]}, "{}", "{}"),
    ({"type": "string", "nullable": False}, "null", '"null"'),
    ({"type": ["Integer", "quantity"]}, "2", "2"),
    (of("INT"), "2", "2"),
    (of("boolean"), "0", "false"),
    (of("boolean", "integer"), "1", "1"),
    (of("integer", "null"), "None", "null"),
    (of("array"), " [1] ", "[1]"),
    (of("string", "array"), "[1] ", '"[1] "'),
    (of("string", "integer"), "1234567", "1234567"),
    # Where the schema does not say, a value is a string.
    ({}, "2", '"2"'),
    (True, "2", '"2"'),
    (of("quantity"), "2", '"2"'),
    ({"$ref": "#/$defs/ping"}, "2", '"2"'),
    ({"nullable": True}, "null", '"null"'),
    ({"$ref": "#/$defs/maybe/anyOf/2"}, "2", '"2"'),
    ({"$ref": "#/$defs/maybe/anyOf/01"}, "2", '"2"'),
    ({"$ref": "#/$defs/n/type/x"}, "2", '"2"'),
    ({"$ref": "other.json#/$defs/n"}, "2", '"2"'),
    ({"type": 3, "anyOf": "x", "enum": {}, "$ref": []}, "2", '"2"'),
]

MISFITS = [
    *[(INTEGER, text) for text in ("007", "1.5", "+1", "1_000", "0x10", "٣", "two", "true", "")],
    (INTEGER, "1e-2"),
    *[(of("number"), text) for text in ("NaN", "Infinity", "-Infinity", ".5", "1,5")],
    (of("boolean"), "yes"),
    (of("boolean"), "2"),
    (of("boolean"), "falsely"),
    (NULL, "1"),
    (of("array"), "[NaN]"),
    (of("array"), "[1"),
    (of("array"), "[1] x"),
    (of("object"), "[1]"),
    (of("object"), "{'a': 1}"),
]


def elements(**children):
    return "".join(f"§<{name}>{inside}§</{name}>" for name, inside in children.items())


def nested_call(body):
    return m3(f'§<tool_call>\n§<invoke name="f">{body}§</invoke>\n§</tool_call>')


def flat_call(text):
    return (
        f'<dots_function_call>\n<invoke name="f">\n<parameter name="v">\n{text}\n</parameter>\n'
        "</invoke>\n</dots_function_call>"
    )


def members(**properties):
    return {"type": "object", "properties": properties}


def flat(parameters):
    return lambda schema, text: ("dots", parameters(schema), flat_call(text), '{"v": %s}')


def deep(parameters, body, result):
    def place(schema, text):
        call = nested_call(elements(v=body(text)))
        return "minimax_m3", members(v=parameters(schema)), call, f'{{"v": {result}}}'

    return place


# Each puts a schema and a text at one place in a call.
PLACES = {
    "argument": flat(lambda s: members(v=s)),
    "additional argument": flat(lambda s: {"additionalProperties": s}),
    "patterned argument": flat(lambda s: {"patternProperties": {"^v": s}}),
    "additional argument of an option": flat(
        lambda s: {"anyOf": [members(w=STRING), {"additionalProperties": s}]}
    ),
    "top anyOf": flat(lambda s: {"anyOf": [members(w=STRING), members(v=s)]}),
    "top oneOf": flat(lambda s: {"type": "object", "oneOf": [members(v=s), members(w=STRING)]}),
    "top allOf": flat(lambda s: {"allOf": [members(w=STRING), members(v=s)]}),
    "top $ref": flat(lambda s: {"$ref": "#/real", "real": members(v=s)}),
    "element": deep(lambda s: s, str, "%s"),
    "member": deep(lambda s: members(a=s), lambda t: elements(a=t), '{"a": %s}'),
    "additional member": deep(
        lambda s: {"additionalProperties": s}, lambda t: elements(a=t), '{"a": %s}'
    ),
    "item": deep(lambda s: {"items": s}, lambda t: elements(item=t), "[%s]"),
    "prefix item": deep(
        lambda s: {"prefixItems": [STRING, s], "items": INTEGER},
        lambda t: elements(item=1) + elements(item=t) + elements(item=3),
        '["1", %s, 3]',
    ),
    "item of an old tuple": deep(
        lambda s: {"items": [STRING], "additionalItems": s},
        lambda t: elements(item=1) + elements(item=t),
        '["1", %s]',
    ),
    "member of an item of an option": deep(
        lambda s: {"anyOf": [NULL, {"type": "array", "items": {"allOf": [members(a=s)]}}]},
        lambda t: elements(item=elements(a=t)),
        '[{"a": %s}]',
    ),
    "through a cycle": deep(
        lambda s: members(next={"$ref": "#/properties/v"}, a=s),
        lambda t: elements(next=elements(next=elements(a=t))),
        '{"next": {"next": {"a": %s}}}',
    ),
}


def read(place, schema, text):
    """The turn, whole and a character at a time, and the arguments with `%s` for the value."""
    format, parameters, raw, result = PLACES[place](schema, text)
    tools = [tool_with("f", parameters | {"$defs": DEFS, "definitions": DEFS})]
    run = parse if place in ("argument", "element") else toolwire.parse
    return run(raw, format, tools=tools), result


@pytest.mark.parametrize("place", PLACES)
def test_values_that_fit(place):
    for schema, text, expected in FITS:
        turn, result = read(place, schema, text)
        got = [call.arguments for call in turn.tool_calls], codes(turn)
        assert got == ([result % expected], []), (schema, text)


@pytest.mark.parametrize("place", PLACES)
def test_values_that_do_not_fit_stay_strings(place):
    for schema, text in MISFITS:
        turn, result = read(place, schema, text)
        got = [call.arguments for call in turn.tool_calls], codes(turn)
        assert got == ([result % f'"{text}"'], ["type_mismatch"]), (schema, text)


def test_the_limit_is_on_depth_and_not_on_the_number_of_brackets():
    value = "[[], " + "[" * 127 + "]" * 128
    turn, result = read("argument", of("array"), value)
    assert ([call.arguments for call in turn.tool_calls], codes(turn)) == ([result % value], [])


def test_an_integer_keeps_more_digits_than_python_would_convert():
    turn, result = read("item", INTEGER, "9" * 5000)
    assert turn.tool_calls[0].arguments == result % ("9" * 5000)


def test_a_schema_that_branches_at_every_step_is_not_expanded():
    steps = {f"s{n}": {"anyOf": [{"$ref": f"#/$defs/s{n + 1}"}] * 2} for n in range(60)}
    parameters = members(v={"$ref": "#/$defs/s0"}) | {"$defs": steps | {"s60": INTEGER}}
    turn = toolwire.parse(flat_call("2"), "dots", tools=[tool_with("f", parameters)])
    assert turn.tool_calls[0].arguments == '{"v": 2}'


@pytest.mark.parametrize("count", [2, 3, 5])
def test_every_branch_that_names_a_key_counts(count):
    branches = [*[members(v=NULL) for _ in range(count - 1)], members(v=INTEGER)]
    turn = toolwire.parse(flat_call("2"), "dots", tools=[tool_with("f", {"anyOf": branches})])
    assert (turn.tool_calls[0].arguments, codes(turn)) == ('{"v": 2}', [])


@pytest.mark.parametrize(("depth", "value"), [(128, "2"), (129, '"2"'), (3000, '"2"')])
@pytest.mark.parametrize("keyword", ["allOf", "anyOf"])
def test_a_schema_is_followed_only_so_deep(keyword, depth, value):
    schema = INTEGER
    for _ in range(depth):
        schema = {keyword: [schema]}
    turn = toolwire.parse(flat_call("2"), "dots", tools=[tool_with("f", members(v=schema))])
    assert turn.tool_calls[0].arguments == f'{{"v": {value}}}'


@pytest.mark.parametrize("place", ["argument", "member", "item"])
def test_json_in_a_raw_value_shares_the_limit_on_depth(place):
    room = 128 if place == "argument" else 127
    for depth, expected in (room, []), (room + 1, ["limit_exceeded"]):
        assert codes(read(place, of("array"), "[" * depth + "]" * depth)[0]) == expected


def test_brackets_in_a_string_are_no_depth():
    value = '["\\"' + "[" * 200 + '"]'
    turn, result = read("item", of("array"), value)
    assert ([call.arguments for call in turn.tool_calls], codes(turn)) == ([result % value], [])


@pytest.mark.parametrize("key", ["n", "default"])
@pytest.mark.parametrize("listed", ["int", {"type": "int, optional"}, {"type": "Optional[int]"}])
def test_arguments_listed_in_parameters_have_the_types_that_data_sets_spell(key, listed):
    tools = [{"name": "f", "parameters": {"q": {"type": "str"}, key: listed}}]
    text = f"<tool_call>f<arg_key>{key}</arg_key><arg_value>2</arg_value></tool_call>"
    turn = toolwire.parse(text, "glm47", tools=tools, in_reasoning=False, validate=True)
    assert (turn.tool_calls[0].arguments, turn.diagnostics) == (f'{{"{key}": 2}}', [])


@pytest.mark.parametrize("key", ["n", "properties"])
def test_an_argument_listed_in_parameters_may_be_called_properties(key):
    parameters = {"n": {"type": "integer"}, "properties": {"type": "integer"}}
    tools = [{"type": "function", "function": {"name": "f", "parameters": parameters}}]
    text = f"<tool_call>f<arg_key>{key}</arg_key><arg_value>2</arg_value></tool_call>"
    turn = toolwire.parse(text, "glm47", tools=tools, in_reasoning=False)
    assert turn.tool_calls[0].arguments == f'{{"{key}": 2}}'


def test_properties_that_are_named_like_keywords_are_still_properties():
    properties = {"description": {"type": "string"}, "n": {"type": "integer"}}
    parameters = {"type": ["object", "null"], "properties": properties, "format": "object"}
    text = "<tool_call>f<arg_key>n</arg_key><arg_value>2</arg_value></tool_call>"
    turn = toolwire.parse(text, "glm47", tools=[{"name": "f", "parameters": parameters}])
    assert turn.tool_calls[0].arguments == '{"n": 2}'
