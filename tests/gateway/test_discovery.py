"""`--upstream` alone."""

import json
from functools import partial

import pytest
from click.testing import CliRunner

from tests.gateway.test_commands import Model
from tests.support.gateway.running import full_only, in_thread
from tests.support.gateway.scripted import PATIENCE, Scripted, own_call, scripted
from toolwire import ToolwireError, parse
from toolwire._cli import toolwire
from toolwire._cli.backend_options import set_up
from toolwire._gateway.setup import assemble
from toolwire._gateway.turn.resources import Policies
from toolwire._gateway.upstream import Upstream

NEW = "<|use|>{name}<|with|>{arguments}<|used|>"
TEMPLATE = (
    "{{ tools }}{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}"
    "{% for c in m.tool_calls %}<|use|>{{ c.function.name }}<|with|>"
    "{{ c.function.arguments | tojson }}<|used|>{% endfor %}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)


def listing(**card):
    return {"/v1/models": (200, {"data": [{"id": "m", **card}]})}


class Hosted(Scripted):
    """A provider whose OpenAI API is under `base`."""

    def __init__(self, base):
        super().__init__("chat")
        call = own_call("get_weather", "{}")
        self.replies = {
            "/v1/models": (404, ""),
            "/v1/chat/completions": (404, ""),
            f"{base}/models": listing()["/v1/models"],
            f"{base}/chat/completions": lambda connection: connection.complete([call]),
        }


def found(server, **flags):
    options = {"format": None, "backend": None, "chat_template": None, "timeout": 30} | flags
    with scripted(server):
        return set_up(upstream=server.url, **options)


def reads(setup, markup):
    text = markup.format(name="find", arguments='{"q": 1}')
    (call,) = parse(text, setup.generator.format, in_reasoning=False).tool_calls
    return (call.name, json.loads(call.arguments)) == ("find", {"q": 1})


@pytest.mark.parametrize("kind", ["vllm", "sglang", "llamacpp"])
def test_the_kind_is_found_by_its_owner_or_its_routes(kind):
    for backend in (Scripted(kind), Model("chat", replies=listing(owned_by=kind))):
        setup = found(backend, format="hermes")
        assert (setup.backend, len(setup.choices)) == (kind, 1)


def test_one_failure_does_not_make_it_a_chat_backend():
    def fail_once(connection):
        del backend.replies["/apply-template"]
        connection.reply(500, {"error": "Out of memory"})

    backend = Scripted("llamacpp")
    backend.replies["/apply-template"] = fail_once
    assert found(backend, format="hermes").backend == "llamacpp"


def test_any_other_is_a_chat_backend():
    setup = found(Model("chat", replies=listing(owned_by="library")))
    assert (setup.backend, setup.generator.format) == ("chat", None)


def test_a_format_that_is_not_built_in_is_learned_from_the_backends_prompts():
    backend = Model("vllm", writes=NEW)
    setup = found(backend)
    assert reads(setup, NEW)
    assert setup.choices[1].startswith("m uses the new format")
    assert not [path for path, _ in backend.requests if "completion" in path]


@full_only
def test_or_from_a_template_without_asking_the_backend(tmp_path):
    (path := tmp_path / "chat.jinja").write_text(TEMPLATE)
    backend = Scripted("trtllm")
    with path.open("rb") as file:
        assert reads(found(backend, backend="trtllm", chat_template=file), NEW)
    assert backend.requests == []


def test_the_models_id_decides_if_the_template_shows_no_call():
    backend = Model("vllm", writes="", replies=listing(root="/models/Qwen3-8B"))
    assert found(backend).generator.format.name == "qwen3"


@pytest.mark.parametrize(
    ("backend", "flag"),
    [
        (Model("chat", replies={"/v1/models": (200, {"data": []})}), "give --backend"),
        (Model("chat", replies={"/v1/models": (401, "")}), "UPSTREAM_API_KEY to its key$"),
        (Model("chat", replies={"/v1/models": (404, "")}), "check --upstream, or give --backend"),
    ],
)
def test_it_says_which_flag_it_needs(backend, flag):
    with pytest.raises(ToolwireError, match=flag):
        found(backend)


@pytest.mark.parametrize(
    ("backend", "flag"),
    [
        (Model("vllm", writes=""), "give --format"),
        (Model("chat", replies=listing(owned_by="vllm")), "give --chat-template"),
    ],
)
def test_or_which_flag_would_spare_it_the_chat_route(backend, flag):
    setup = found(backend)
    assert (setup.generator.format, "uses the backend's chat route" in setup.choices[1]) == (
        None,
        True,
    )
    assert setup.choices[1].endswith(flag)


def test_sglang_names_its_checkpoint_elsewhere():
    replies = listing(owned_by="sglang", root="m")
    replies["/model_info"] = (200, {"model_path": "/models/Qwen3-8B"})
    assert found(Model("sglang", writes="", replies=replies)).generator.format.name == "qwen3"


def test_flags_leave_nothing_to_ask():
    backend = Model("vllm", replies=listing(owned_by="vllm"))
    setup = found(backend, format="qwen3", backend="chat")
    assert (setup.backend, setup.choices, backend.requests) == ("chat", [], [])


@pytest.mark.parametrize(("said", "status"), [(Model.writes, 0), ("No.", 1)])
def test_the_doctor_examines_a_chat_backend(said, status):
    with scripted(Scripted("chat")) as backend:
        backend.script = [said.format(name="get_weather", arguments="{}")]
        result = CliRunner().invoke(toolwire, ["doctor", "--upstream", backend.url])
    assert (result.exit_code, "Fix:" in result.output) == (status, bool(status))


@pytest.mark.parametrize(
    ("path", "base"),
    [
        ("/v1beta/openai/", "/v1beta/openai"),
        ("/api/paas/v4", "/api/paas/v4"),
        ("/v2/tenant/openai", "/v2/tenant/openai/v1"),
        ("/openai/v1", "/openai/v1"),
    ],
)
def test_a_chat_backend_may_be_under_any_path(path, base):
    with scripted(Hosted(base)) as backend:
        result = CliRunner().invoke(toolwire, ["doctor", "--upstream", backend.url + path])
    assert (result.exit_code, backend.requests[-1][0]) == (0, f"{base}/chat/completions")


def test_the_path_that_answered_is_kept():
    with scripted(Hosted("/api/v4")) as backend:
        backend.url += "/api/v4"
        with in_thread(backend, None) as client:
            answer = backend.replies["/api/v4/chat/completions"]
            backend.replies["/api/v4/chat/completions"] = (404, {"error": "no such model"})
            assert "no such model" in client.post().json()["error"]["message"]
            backend.replies["/api/v4/chat/completions"] = answer
            assert client.outcome("chat") == "ok"
            backend.requests.clear()
            assert client.outcome("chat") == "ok"
            assert [model.id for model in client.sdk.models.list()] == ["m"]
    assert [path for path, _ in backend.requests] == ["/api/v4/chat/completions", "/api/v4/models"]


def test_what_it_says_at_the_start_holds_no_key():
    key = "sk-made-up-12345678"
    with scripted(Scripted("vllm")) as backend:
        backend.replies["/tokenize"] = (400, {"error": {"message": f"not for {key}."}})
        connect = partial(Upstream, backend.url, timeout=PATIENCE, api_key=key)
        (said,) = assemble(connect, Policies(), backend="vllm").choices
    assert ("not for [key]." in said, key in said) == (True, False)
