"""An agent resends its history, so nothing in it may fail a turn or vanish in silence."""

import json

import pytest

from tests.support.checks import tool
from tests.support.gateway.running import HELLO, ROUTES, events_of

PNG = "data:image/png;base64,AAAA"
IMAGE = {"type": "image", "source": {"type": "url", "url": PNG}}
HALF = "a\ud83d \\ud83d 🙂"


def said(role, content, **fields):
    return {"role": role, "content": content, **fields}


def called(*arguments, content="", **fields):
    calls = [
        {"id": f"id{n}", "type": "function", "function": {"name": "f", "arguments": text}}
        for n, text in enumerate(arguments)
    ]
    return said("assistant", content, tool_calls=calls, **fields)


def result(n, content="R"):
    return said("tool", content, tool_call_id=f"id{n}")


def use(input):
    return said("assistant", [{"type": "tool_use", "id": "a", "name": "f", "input": input}])


def item(kind, **fields):
    return {"type": kind, "call_id": "a", **fields}


NO_ARGUMENTS, NO_IMAGE, MENDED = '"arguments": "{}"', "an image was left out", "a\\ufffd \\\\ud83d"
NO_MEDIA = "images and other media were left out"

# The protocol, the history, what the model is shown, and what the client is told.
ODD = [
    ("chat", said("user", [{"type": "image_url", "image_url": {"url": PNG}}]), NO_IMAGE, NO_MEDIA),
    ("chat", said("user", [{"type": "file", "file": {}}]), "'file' was left out", "'file'"),
    ("chat", said("assistant", "So.", audio={"id": "a"}), "So.", "audio was left out"),
    ("chat", called('{"q": "t'), NO_ARGUMENTS, "not a JSON object"),
    ("chat", called("[" * 5000), NO_ARGUMENTS, "not a JSON object"),
    ("chat", called('{"q": NaN}'), NO_ARGUMENTS, "not a JSON object"),
    ("chat", called('{"q": "\\ud83d"}'), "\\ufffd", "surrogate"),
    ("chat", said("assistant", "", tool_calls=[{"id": "", "function": {}}]), "unknown", "no name"),
    ("chat", said("user", HALF), MENDED, "surrogate"),
    ("messages", said("user", HALF), MENDED, "surrogate"),
    ("messages", said("user", [IMAGE]), NO_IMAGE, NO_MEDIA),
    (
        "messages",
        said("user", [{"type": "tool_result", "tool_use_id": "a", "content": [IMAGE]}]),
        NO_IMAGE,
        NO_MEDIA,
    ),
    ("messages", use('{"q": "t'), NO_ARGUMENTS, "not a JSON object"),
    ("messages", said("assistant", [{"type": "redacted_thinking"}]), "Hi", "'redacted_thinking'"),
    ("responses", said("user", HALF), MENDED, "surrogate"),
    ("responses", item("function_call", name="f", arguments="{"), NO_ARGUMENTS, "not a JSON"),
    (
        "responses",
        item("function_call_output", output=[{"type": "input_image"}]),
        NO_IMAGE,
        NO_IMAGE,
    ),
    (
        "responses",
        item("reasoning", summary=[{"text": "Plan."}], encrypted_content="x"),
        "Plan.",
        "encr",
    ),
    ("responses", item("web_search_call"), "Hi", "'web_search_call' was left out"),
]


def warnings_of(response, stream):
    for body in events_of(response.text) if stream else [response.json()]:
        holder = body.get("toolwire") or body.get("response") or body
        yield from holder.get("warnings", ())


def test_what_the_model_cannot_be_shown_is_served_and_told(start, stream):
    backend, client = start("llamacpp")
    for protocol, entry, shown, told in ODD:
        body = {
            "input" if protocol == "responses" else "messages": [*HELLO, entry],
            "stream": stream,
        }
        response = client.http.post(ROUTES[protocol], content=json.dumps(body))
        assert response.is_success, entry
        assert shown in backend.prompt(), entry
        assert PNG not in backend.prompt()
        (warning,) = warnings_of(response, stream)
        assert told in warning


def test_a_hosted_tool_is_skipped_and_told(start, protocol, stream):
    backend, client = start("llamacpp")
    body = {"messages": HELLO, "input": "Hi", "tools": [{"type": "web_search", "name": "search"}]}
    response = client.http.post(ROUTES[protocol], json=body | {"stream": stream})
    (warning,) = warnings_of(response, stream)
    assert warning.startswith("tools[0]: the tool of type 'web_search' was skipped")
    assert "tools" not in backend.body("/apply-template")


def test_a_long_list_of_warnings_is_cut_short(start):
    _, client = start()
    warnings = client.ask(messages=[said("user", [{"type": "file"}])] * 100).warnings
    assert (len(warnings), warnings[-1]) == (21, "and 80 more")


def template(rule):
    """Writes each message on a line, after a rule that may refuse or skip it."""
    calls = "{% for c in m.tool_calls %}({{ c.function.arguments.a }}){% endfor %}"
    line = "{{ m.role[0] }}:{{ m.reasoning_content }}{{ m.content }}" + calls + "|"
    return "{% for m in messages %}" + rule + line + "{% endfor %}"


def refuses(condition):
    return template(f"{{{{ raise_exception('No.') if {condition} }}}}")


def skips(condition):
    return template(f"{{% if {condition} %}}{{% continue %}}{{% endif %}}")


LATE = "m.role == 'system' and not loop.first"
AFTER = "not loop.first and loop.previtem.role"
S, U, A = said("system", "S"), said("user", "U"), said("assistant", "A")
AS_USER = "u:<system>\nS\n</system>|"
ONE, TWO = '{"a": 1}', '{"a": 2}'

SHAPES = {
    "a template that takes all": (template(""), [S, S, U, S], "s:S|s:S|u:U|s:S|"),
    "a late system, refused": (refuses(LATE), [S, U, A, S], f"s:S|u:U|a:A|{AS_USER}"),
    "a late system, dropped": (skips(LATE), [S, U, A, S], f"s:S|u:U|a:A|{AS_USER}"),
    "a system amid a call": (
        skips(LATE),
        [U, called(ONE), S, result(0)],
        f"u:U|a:(1)|t:R|{AS_USER}",
    ),
    "two systems": (refuses(LATE), [S, said("developer", "D"), U], "s:S\n\nD|u:U|"),
    "a developer": (skips("m.role == 'developer'"), [said("developer", "D"), U], "s:D|u:U|"),
    "no system at all": (refuses("m.role == 'system'"), [S, U], f"{AS_USER}u:U|"),
    "a system only before a user": (
        skips("m.role == 'system' and messages[-1].role != 'user'"),
        [S, U, called(ONE), result(0)],
        f"{AS_USER}u:U|a:(1)|t:R|",
    ),
    "a result without its call": (
        skips(f"m.role == 'tool' and {AFTER} == 'user'"),
        [U, result(0)],
        "u:U|u:<tool>\nR\n</tool>|",
    ),
    "no user first": (refuses("loop.first and m.role != 'user'"), [A, U], "u:Begin.|a:A|u:U|"),
    "roles alternate": (refuses(f"{AFTER} == m.role"), [U, U, A, A, U], "u:U\n\nU|a:A\n\nA|u:U|"),
    "one call at a time": (
        refuses("m.tool_calls | length > 1"),
        [U, called(ONE, TWO), result(0), result(1, "Q")],
        "u:U|a:(1)|t:R|a:(2)|t:Q|",
    ),
    "reasoning or content": (
        refuses("m.tool_calls and m.content and m.reasoning_content"),
        [U, called(ONE, content="C", reasoning_content="P"), result(0)],
        "u:U|a:P\n\nC(1)|t:R|",
    ),
    "calls or content": (
        template("{% set m = dict(m, tool_calls=[]) if m.content else m %}"),
        [U, called(ONE, content="C"), result(0)],
        "u:U|a:C|a:(1)|t:R|",
    ),
    "no user after a result": (
        refuses(f"m.role == 'user' and {AFTER} == 'tool'"),
        [U, called(ONE), result(0), U],
        "u:U|a:(1)|t:R|a:...|u:U|",
    ),
}


@pytest.mark.parametrize("case", SHAPES)
def test_a_conversation_takes_the_shape_that_its_template_does(start, case):
    source, messages, prompt = SHAPES[case]
    backend, client = start("trtllm", template=source)
    for _ in range(2):  # the second time from memory
        assert client.post(messages=messages).is_success
        assert backend.prompt() == prompt


@pytest.mark.parametrize("kind", ["vllm", "sglang", "llamacpp"])
def test_a_backends_template_is_probed_once(start, kind):
    backend, client = start(kind)
    backend.render = lambda body: "|".join(
        m["content"] for n, m in enumerate(body["messages"]) if not (n and m["role"] == "system")
    )
    for renders in (2, 1):
        backend.requests.clear()
        client.post(messages=[U, A, S])
        assert backend.prompt() == "U|A|<system>\nS\n</system>"
        assert sum("messages" in (body or ()) for _, body in backend.requests) == renders


def test_a_tool_gets_the_description_that_a_template_needs(start):
    backend, client = start(
        template="{{ messages[0].content }}{% for t in tools or () %}"
        "{{ '/' + t.function.description }}{% endfor %}"
    )
    assert client.post(tools=[tool("f")]).is_success
    assert backend.prompt() == "Hi/"


@pytest.mark.parametrize(("asked", "used"), [("low", "low"), ("high", "xhigh"), ("odd", "")])
def test_an_effort_that_the_template_refuses_becomes_the_nearest(start, asked, used):
    known = "reasoning_effort is undefined or reasoning_effort in ('low', 'medium', 'xhigh')"
    backend, client = start(template=refuses(f"not ({known})") + "{{ reasoning_effort }}")
    completion = client.post(reasoning_effort=asked).json()
    assert backend.prompt() == f"u:Hi|{used}"
    assert ("warnings" in completion) == (asked != used)


def test_a_history_that_is_refused_all_the_same_is_shown_as_one_message(start):
    backend, client = start(template=refuses("m.role == 'assistant' and 'odd' in m.content"))
    (warning,) = client.ask(messages=[S, U, called(ONE, content="odd"), result(0)]).warnings
    assert "as one message" in warning
    parts = [
        "<user>\nU\n</user>",
        f"<assistant>\nodd\nf({ONE})\n</assistant>",
        "<tool>\nR\n</tool>",
    ]
    assert backend.prompt() == "s:S|u:" + "\n\n".join(parts) + "|"
