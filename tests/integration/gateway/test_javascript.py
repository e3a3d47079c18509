"""OpenAI's JavaScript SDK and Vercel's AI SDK, before a gateway that has only `--upstream`."""

import json
import re
import subprocess
import time

import pytest

from tests import ROOT
from tests.integration.support.llama import llama_folder
from tests.support.gateway.running import MANUAL, as_command
from tests.support.gateway.scripted import Scripted, in_turn, scripted
from toolwire._protocols.stream import KeepAlive

(VERCEL,) = re.findall(r"^```js\n(.*?)^```", MANUAL, re.S | re.M)
OPENAI = (ROOT / "tests/integration/support/openai_loops.mjs").read_text("utf-8")
WEATHER = "const get_weather = (city) => `17 degrees in ${city}`;\n"

ASKING = '<think>\nAsk.\n</think>\n\nWait.\n<tool_call>\n{"name": "get_weather", "arguments": '
ANSWER = "<think>\nTell.\n</think>\n\nIt is 17."
SHOWN = "Ask.Wait.Tell.It is 17."


@pytest.fixture(scope="module")
def served():
    with scripted(Scripted("llamacpp")) as backend:
        template = (ROOT / "tests/integration/support/thinking.jinja").read_text("utf-8")
        backend.replies["/props"] = backend.replies["/props?model=m"] = (
            200,
            {"chat_template": template},
        )
        with as_command("--upstream", backend.url) as client:
            yield backend, client.url


def run(served, program, *, pause=0):
    """What the program prints, and the history in its last request."""
    backend, url = served
    call = [*ASKING, lambda _: time.sleep(pause), *'{"city": "Paris"}}\n</tool_call>']
    backend.script = in_turn(call, [*ANSWER])
    folder = llama_folder() / "node"
    program = program.replace("http://127.0.0.1:8400", url).replace('"granite"', '"m"')
    done = subprocess.run(
        [folder / "env/bin/node", "--input-type=module"],
        input=WEATHER + program,
        cwd=folder,
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.returncode == 0, done.stderr
    _, turn, result = json.loads(backend.prompt())
    assert "17 degrees in Paris" in result["content"]
    return done.stdout, turn.get("reasoning_content")


def test_openais_responses_stream_outlasts_a_keep_alive(served):
    program = OPENAI + "await withResponses();"
    printed, reasoning = run(served, program, pause=KeepAlive.SECONDS + 1)
    assert "Wait.(waiting)" in printed
    assert (printed.replace("(waiting)", ""), reasoning) == (SHOWN, "Ask.")


def test_openais_chat_stream(served):
    assert run(served, OPENAI + "await withChat();")[0] == SHOWN


def test_the_manuals_recipe_for_vercel(served):
    assert run(served, VERCEL) == (SHOWN, "Ask.")


def test_vercels_openai_provider_with_the_manuals_option(served):
    (option,) = re.findall(r"`(providerOptions: .*?)`", MANUAL)
    program = VERCEL.replace("OpenAICompatible", "OpenAI").replace("-compatible", "")
    program = program.replace("name:", "apiKey:").replace("stopWhen:", f"{option}, stopWhen:")
    assert run(served, program) == ("Wait.It is 17.", None)
