"""`toolwire_auto` in a running `vllm serve` and SGLang's handlers; learning from real files."""

import jsonschema
import pytest
from transformers import AutoTokenizer

import toolwire
from tests.integration.support import servers
from tests.integration.support.checkpoints import make_checkpoint, script
from tests.integration.support.clients import ROUTES, Chat
from tests.integration.support.llama import llama_folder
from tests.integration.support.scripted_turns import GOOD, NAMED, OTHER, TOOLS
from tests.support import shared_data
from tests.support.checks import tool_with
from tests.support.engines import documented_command
from tests.support.respelling import respelled

CITY = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
WEATHER = tool_with("get_weather", CITY)

MARKERS = ("<zzthink>", "</zzthink>", "<zztool_call>", "</zztool_call>")
PLAN = "Plan.\n</zzthink>\n\n"


def call(name, **arguments):
    tags = "".join(f"<zzparameter={k}>\n{v}\n</zzparameter>\n" for k, v in arguments.items())
    return f"<zztool_call>\n<zzfunction={name}>\n{tags}</zzfunction>\n</zztool_call>"


CELSIUS, KELVIN = call("weather", unit="celsius"), call("weather", unit="kelvin")


@pytest.fixture(scope="module")
def unknown_model(tmp_path_factory):
    """Qwen3.6's template and a tokenizer, with markers that no format has."""
    template = respelled(shared_data.read("data/templates/trl__qwen3_6.jinja"))
    tokens = toolwire.Format(name="tokens", controls=MARKERS, stops=("<|zzim_end|>",))
    return make_checkpoint(tmp_path_factory.mktemp("models") / "Unknown-1B", tokens, template)


class TestGranite:
    @pytest.fixture(scope="class")
    @classmethod
    def server(cls, tmp_path_factory):
        _, model, *flags = documented_command("vllm", "docs/learning.md")
        assert model == "ibm-granite/granite-4.0-350m"  # which `.ci/setup-llama` has downloaded
        assert flags.count("toolwire_auto") == 2
        log = tmp_path_factory.mktemp("vllm") / "log"
        with servers.vllm_serve(llama_folder() / "granite", *flags, log=log) as url:
            yield url, log

    def test_the_log_names_the_format(self, server):
        assert "uses the built-in format granite4, which reads all" in server[1].read_text()

    @pytest.mark.parametrize("stream", [False, True])
    def test_a_call(self, server, stream):
        reply = Chat(server[0], stream, "What is the weather in Paris?", [WEATHER]).ask()
        assert (reply.calls, reply.finish) == ([("get_weather", {"city": "Paris"})], "tool_calls")

    def test_a_required_call(self, server):
        reply = Chat(server[0], True, "Say hello.", [WEATHER]).ask(choice="required")
        assert reply.calls
        for name, arguments in reply.calls:
            assert name == "get_weather"
            jsonschema.validate(arguments, CITY)


class TestUnknownMarkers:
    @pytest.fixture(scope="class", params=[servers.Vllm, servers.Sglang])
    @classmethod
    def server(cls, request, tmp_path_factory, unknown_model):
        with request.param(tmp_path_factory.mktemp("engine") / "log") as server:
            server.serve(unknown_model, "toolwire_auto", "toolwire_auto")
            server.first_log = server.log.read_text()
            yield server

    @pytest.mark.parametrize(("route", "stream"), ROUTES)
    def test_a_turn_comes_back_as_written(self, server, route, stream):
        text = f"{PLAN}Ok.\n\n{CELSIUS}\n{call('remove', **OTHER[1])}"
        reply = route(server.url, stream, script(text), TOOLS).ask()
        assert (reply.reasoning.strip(), reply.content.strip()) == ("Plan.", "Ok.")
        assert (reply.calls, reply.finish) == ([GOOD, OTHER], "tool_calls")

    @pytest.mark.parametrize("stream", [False, True])
    @pytest.mark.parametrize("choice", ["required", NAMED], ids=["required", "named"])
    def test_a_forced_call_keeps_to_its_schema(self, server, stream, choice):
        tries = script(f"{PLAN}No.", PLAN + KELVIN, PLAN + CELSIUS)
        reply = Chat(server.url, stream, tries, TOOLS).ask(choice=choice)
        assert (reply.reasoning.strip(), reply.content, reply.calls) == ("Plan.", "", [GOOD])

    def test_the_prompt_turns_the_reasoning_off(self, server):
        off = {"chat_template_kwargs": {"enable_thinking": False}}
        reply = Chat(server.url, True, script("Ok."), TOOLS).ask(**off)
        assert (reply.reasoning, reply.content) == ("", "Ok.")

    def test_it_is_learned_at_start_up_and_never_again(self, server):
        said = "uses the new format unknown_1b, which reads all"
        assert server.log.read_text().count(said) == server.first_log.count(said) == 1


def test_every_form_of_a_checkpoint_gives_the_same_format(unknown_model):
    folder, granite = llama_folder() / "granite", toolwire.get_format("granite4")
    for checkpoint in (
        folder,
        llama_folder() / "granite.gguf",
        AutoTokenizer.from_pretrained(folder),
    ):
        assert toolwire.learn_format(checkpoint) is granite
    learned = toolwire.learn_format(unknown_model)
    assert (learned.controls, learned.stops) == (MARKERS, ("<|zzim_end|>",))
    tokenizer = AutoTokenizer.from_pretrained(unknown_model)
    assert toolwire.learn_format(tokenizer) == learned
    ids = tokenizer.encode(PLAN + CELSIUS, add_special_tokens=False)
    assert toolwire.parse(ids, learned, tokenizer=tokenizer).tool_calls[0].name == "weather"
