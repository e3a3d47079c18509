"""The results for degenerate output and awkward schemas. A benchmark times them."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.request import ProxyHandler, build_opener

import pytest

import toolwire
from tests.support.checks import calls, codes, essence, split, stream, tool, tool_with
from tests.support.extent import by_extent
from tests.support.kinds import TRIED_WITH_CALLS, TYPICAL, kind_of
from tests.support.parsing.degenerate_cases import (
    FILLERS,
    TOOLS,
    half_closer_of,
    opener_of,
    outputs,
    schemas,
    with_keys,
    with_nesting,
    with_number,
    with_string,
    written,
)
from toolwire import Envelope, Json, Keywords
from toolwire._core.template import each

NAMES = [format.name for format in toolwire.list_formats() if format.calls]
every_format = pytest.mark.parametrize("name", TRIED_WITH_CALLS)
every_kind = pytest.mark.parametrize("name", TYPICAL.values(), ids=TYPICAL)
TYPED_BY_SCHEMA = TYPICAL["elements"]
MANY = by_extent(quick=300, full=2000)


def parse(text, name, tools=TOOLS, **options):
    """The turn, which must be the same when the text is streamed."""
    options |= {"tools": tools, "in_reasoning": False}
    turn = toolwire.parse(text, name, **options)
    assert all(0 <= d.start <= d.end <= len(text) for d in turn.diagnostics)
    streamed, _ = stream(split(text, range(0, len(text), 61)), name, **options)
    assert essence(streamed) == essence(turn)
    return turn


def test_every_kind_has_a_typical_format():
    assert {kind_of(toolwire.get_format(name)) for name in NAMES} == set(TYPICAL)
    assert [kind_of(toolwire.get_format(name)) for name in TYPICAL.values()] == list(TYPICAL)


@every_kind
@pytest.mark.parametrize("finish_reason", ["stop", "length"])
def test_every_case_keeps_the_rules(name, finish_reason):
    cases = [*outputs(name).items()]
    for case, build in by_extent(quick=cases[finish_reason == "length" :: 2], full=cases):
        turn = parse(build(1500), name, finish_reason=finish_reason)
        assert (turn.finish_reason == "length") == (finish_reason == "length"), case


@every_format
def test_a_run_in_a_string_is_kept_exactly(name):
    for filler in FILLERS.values():
        turn = parse(with_string(name, filler * 1500), name)
        assert calls(turn) == [("find", {"text": filler * 1500, "count": 1})]


@every_format
def test_a_run_in_the_answer_is_kept_exactly(name):
    for filler in FILLERS.values():
        content = f"a{filler * 1500}b"
        turn = parse(written(name, content="HOLE").replace("HOLE", content), name)
        assert (turn.content, turn.diagnostics) == (content, [])


@every_kind
def test_half_closers_are_part_of_a_string(name):
    value = f"{half_closer_of(name)} " * 500
    turn = parse(with_string(name, value), name)
    assert calls(turn) == [("find", {"text": value, "count": 1})]


@every_kind
def test_unclosed_calls_come_back_verbatim(name):
    text = opener_of(name) * 500
    turn = parse(text, name)
    assert (turn.content, turn.tool_calls) == (text, [])
    assert "malformed_call" in codes(turn)


@every_kind
def test_many_calls(name):
    arguments = [{"count": n} for n in range(MANY)]
    turn = parse(written(name, *arguments), name)
    assert (calls(turn), turn.diagnostics) == ([("find", members) for members in arguments], [])
    assert len({call.id for call in turn.tool_calls}) == MANY


@every_kind
def test_many_keys(name):
    turn = parse(with_keys(name, MANY), name)
    assert (calls(turn), turn.diagnostics) == ([("find", {f"k{n}": n for n in range(MANY)})], [])


@every_kind
def test_nesting_within_the_limit(name):
    [(_, arguments)] = calls(parse(with_nesting(name, 127), name))
    assert json.dumps(arguments).replace('"777"', "777") == f'{{"rows": {"[" * 127}777{"]" * 127}}}'


@every_kind
@pytest.mark.parametrize("closed", [True, False])
def test_nesting_past_the_limit_is_refused(name, closed):
    text = with_nesting(name, 2000, closed=closed)
    turn = parse(text, name)
    assert (turn.content, turn.tool_calls, codes(turn)) == (text, [], ["limit_exceeded"])


@every_kind
def test_a_number_of_200_000_digits_keeps_them_all(name):
    digits = "1234567890" * 20_000
    turn = parse(with_number(name, digits), name)
    assert [call.arguments for call in turn.tool_calls] == [f'{{"count": {digits}}}']
    assert turn.diagnostics == []


@every_format
@pytest.mark.parametrize("word", ["NaN", "-Infinity"])
def test_nan_breaks_json_and_python_and_is_a_string_elsewhere(name, word):
    turn = parse(with_number(name, word), name)
    if isinstance(each(toolwire.get_format(name).calls)[0].bodies[0], Json | Envelope | Keywords):
        assert (turn.tool_calls, codes(turn)) == ([], ["malformed_call"])
        assert word in turn.content
    else:
        assert (calls(turn), codes(turn)) == ([("find", {"count": word})], ["type_mismatch"])


@every_kind
def test_an_endless_name_is_text(name):
    text = with_string(name, "tea").replace("find", "f" * 20_000)
    turn = parse(text, name)
    assert (turn.content, turn.tool_calls) == (text, [])


@pytest.mark.parametrize("case", schemas(1))
def test_an_awkward_schema_still_gives_the_types(case):
    size = 1_000 if case == "many branches" else by_extent(quick=1_000, full=10_000)
    schema, arguments = schemas(size)[case]
    turn = parse(written(TYPED_BY_SCHEMA, *arguments), TYPED_BY_SCHEMA, [tool_with("find", schema)])
    assert (calls(turn), turn.diagnostics) == ([("find", members) for members in arguments], [])


@pytest.mark.parametrize("case", schemas(1))
def test_validation_with_an_awkward_schema_still_delivers(case):
    schema, arguments = schemas(1_000)[case]
    text, tools = written(TYPED_BY_SCHEMA, *arguments), [tool_with("find", schema)]
    turn = toolwire.parse(text, TYPED_BY_SCHEMA, tools=tools, validate=True)
    assert calls(turn) == [("find", members) for members in arguments]
    # A loop cannot be applied, the leaf is unmet, and no value fits just one of two equal branches.
    is_invalid = case in ("a $ref to itself", "exponential anyOf", "exponential oneOf")
    assert codes(turn) == ["invalid_arguments"] * len(arguments) * is_invalid


@pytest.fixture
def schema_server():
    """The URL of a schema for integers, and the requests that were made for it."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b'{"type": "integer"}')

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{server.server_port}/", requests
        server.shutdown()


@pytest.mark.parametrize("validate", [False, True])
def test_a_ref_to_a_url_is_never_fetched(schema_server, validate):
    url, requests = schema_server
    relative = {"$id": url, "properties": {"count": {"$ref": "count.json"}}}
    for definition in (
        tool("find", count={"$ref": f"{url}count.json"}),
        tool("find", count={"$dynamicRef": f"{url}count.json"}),
        tool_with("find", relative),
        tool_with("find", {"$schema": f"{url}meta.json", **relative}),
    ):
        text = with_number(TYPED_BY_SCHEMA, "7")
        turn = parse(text, TYPED_BY_SCHEMA, [definition], validate=validate)
        assert calls(turn) == [("find", {"count": "7"})]
        assert codes(turn) == ["invalid_arguments"] * validate
    with build_opener(ProxyHandler({})).open(f"{url}by-the-test") as response:
        assert json.load(response) == {"type": "integer"}
    assert requests == ["/by-the-test"]
