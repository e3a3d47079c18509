"""Chat templates: the files that users give, and how they are rendered."""

import json
import pickle

import pytest

from tests.support.checks import tool
from tests.support.gateway.running import HELLO
from toolwire import ToolwireError, get_format
from toolwire._gateway.setup import _compiled
from toolwire._templates.checkpoints import read_checkpoint, read_template

SOURCE = "{{ bos_token }}{% for m in messages %}\n  {% if m %}\né {{ m.content }}\n{% endif %}{% endfor %}\n\n\n"  # noqa: E501
CONFIG = {"bos_token": {"content": "<s>"}, "eos_token": "</s>", "pad_token": None}


def render(folder, files, choices=None, tools=None):
    for name, content in files.items():
        data = content if isinstance(content, bytes) else json.dumps(content).encode()
        (folder / name).write_bytes(data)
    with (path := folder / next(iter(files))).open("rb") as file:
        found = read_template(file)
    assert found[1:] == read_checkpoint(path)[1:]  # as `learn` reads it
    template = _compiled(found, get_format("hermes"), [] if choices is None else choices)
    return pickle.loads(pickle.dumps(template)).render(HELLO, tools)  # as a long request is


NAMED = [
    {"name": "default", "template": SOURCE},
    {"name": "tool_use", "template": "For tools: {{ messages[0].content }}"},
]
BESIDE = {"tokenizer_config.json": CONFIG}


@pytest.mark.parametrize(
    "files",
    [
        {"t.jinja": SOURCE.encode(), **BESIDE},
        {"t.jinja": SOURCE.replace("\n", "\r\n").encode("utf-8-sig"), **BESIDE},
        {"t.jinja": SOURCE.encode("utf-16"), **BESIDE},
        {"chat_template.json": {"chat_template": SOURCE}, **BESIDE},
        {"tokenizer_config.json": CONFIG | {"chat_template": SOURCE}},
        {"tokenizer_config.json": CONFIG | {"chat_template": NAMED}},
        {"t.jinja": SOURCE.encode(), "special_tokens_map.json": CONFIG},
        {
            "tokenizer_config.json": {"eos_token": "</s>", "chat_template": SOURCE},
            "special_tokens_map.json": CONFIG,
        },
    ],
)
def test_every_way_to_give_a_template(tmp_path, files):
    assert render(tmp_path, files) == "<s>é Hi\n\n"


def test_a_request_with_tools_gets_the_template_for_tools(tmp_path):
    files = {"tokenizer_config.json": CONFIG | {"chat_template": NAMED}}
    assert render(tmp_path, files, tools=[tool("f")]) == "For tools: Hi"


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"t.jinja": b"{% for m in messages %}{{ bos_token }}{% endfor %}"}, "needs bos_token"),
        ({"t.jinja": b"{{ messages }}{{ pad_token }}"}, "needs pad_token"),
        ({"t.jinja": SOURCE.encode("cp1252")}, "not UTF-8"),
        ({"t.jinja": b"\n{% if %}"}, "line 2"),
        ({"t.jinja": b"{{ messages | nope }}"}, "nope"),
        ({"t.jinja": b""}, "not a chat template"),
        ({"tokenizer_config.json": CONFIG}, "has no chat_template"),
        ({"tokenizer_config.json": []}, "must hold a JSON object"),
        ({"t.jinja": SOURCE.encode(), "tokenizer_config.json": b"{"}, "not valid JSON"),
    ],
)
def test_a_bad_template_names_its_cause(tmp_path, files, cause):
    with pytest.raises(ToolwireError, match=cause):
        render(tmp_path, files)


def test_a_template_on_its_own_ends_turns_as_the_format_does(tmp_path):
    source = b"{{ bos_token + messages[0].content + eos_token }}"
    choices = []
    assert render(tmp_path, {"t.jinja": source}, choices) == "Hi<|im_end|>"
    assert "assuming bos_token and eos_token" in choices[0]


def test_the_backend_adds_a_bos_that_is_not_known(start, kind):
    backend, client = start(kind, template="{{ bos_token }}{{ messages[0].content }}")
    client.ask()
    assert backend.prompt() == "Hi"
    told = backend.body() if kind == "trtllm" else backend.body("/tokenize")
    assert told["add_special" if kind == "llamacpp" else "add_special_tokens"] is True


@pytest.mark.parametrize(
    "arguments", ["c.function.arguments | tojson", "'' + c.function.arguments"]
)
@pytest.mark.parametrize("shown", ["m.content is none", "m.content + 'a'"])
def test_a_past_call_has_the_shape_that_the_template_takes(start, shown, arguments):
    backend, client = start(
        template=f"{{% for m in messages if {shown} %}}{{% for c in m.tool_calls %}}"
        f"{{{{ {arguments} }}}}{{% endfor %}}{{% endfor %}}"
    )
    call = {"id": "a", "function": {"name": "f", "arguments": '{"q": 1}'}}
    client.ask(messages=[*HELLO, {"role": "assistant", "content": None, "tool_calls": [call]}])
    assert backend.prompt() == '{"q": 1}'


def test_what_a_template_is_given(start):
    backend, client = start(
        template="{% generation %}{{ messages[0].role }} {{ messages[1].thinking }} "
        "{{ messages[1].tool_calls[0].function.arguments.q }} {{ tools[0] | tojson }} "
        "{{ add_generation_prompt }} {{ mood }} {{ enable_thinking }}{% endgeneration %}"
    )
    call = {"id": "a", "function": {"name": "f", "arguments": '{"q": "{{ 1 }}"}'}}
    messages = [
        {"role": "developer", "content": "Be brief."},
        {"role": "assistant", "reasoning": "Plan.", "tool_calls": [call]},
    ]
    declared = tool("f", **{"z<é": "string", "a": "string"})
    options = {"chat_template_kwargs": {"mood": "calm"}, "reasoning_effort": "none"}
    client.post(messages=messages, tools=[declared], **options)
    as_given = json.dumps(declared, ensure_ascii=False)
    assert backend.prompt() == f"system Plan. {{{{ 1 }}}} {as_given} True calm False"


@pytest.mark.parametrize(
    ("template", "cause"),
    [
        ("{{ raise_exception('Roles must alternate') if messages }}", "Roles must alternate"),
        ("{{ messages.__class__.__mro__ }}", "unsafe"),
        ("{{ messages.clear() }}", "unsafe"),
        ("{{ messages[0].content + 1 }}", "concatenate"),
    ],
)
def test_a_template_that_fails_is_a_400(start, template, cause):
    _, client = start(template=template)
    response = client.post()
    assert response.status_code == 400
    assert cause in response.json()["error"]["message"]


def test_a_template_that_takes_blocks_gets_them_in_every_turn(start):
    template = """
        {%- set turns = messages | selectattr("role", "eq", "assistant") | list %}
        {%- for turn in turns %}
            {%- if (turn.content is string) != (turns[0].content is string) %}
                {{- raise_exception("text and blocks are mixed") }}
            {%- elif turn.content is string %}({{ turn.content }})
            {%- else %}{% for block in turn.content.blocks %}[{{ block.text }}]{% endfor %}
            {%- endif %}
        {%- endfor %}."""
    asked, plain = {"role": "user", "content": "Hi"}, {"role": "assistant", "content": "a"}
    backend, client = start(template=template)
    client.ask(messages=[asked, plain, asked, plain | {"reasoning_content": "b"}, asked])
    assert backend.prompt() == "[a][b][a]."
