"""Requests in the style of coding agents, through real chat templates."""

import json

import pytest

import toolwire
from tests.support.gateway.running import events_of, in_thread
from tests.support.gateway.scripted import Scripted, scripted
from tests.support.shared_data import SHARED, read
from toolwire._templates import TemplateError
from toolwire._templates.chat_template import ChatTemplate

REQUESTS = [json.loads(line) for line in read("data/agent_requests.jsonl").splitlines()]
TOKENS = {"bos_token": "<s>", "eos_token": "</s>"}
FORMATS = {
    "trl__qwen3_6": "qwen3_coder",
    "lcpp__openai-gpt-oss-120b": "gpt_oss",
    "lcpp__unsloth-mistral-Devstral-Small-2507": "mistral",
}
"""The others are served as Hermes, or as Mistral for its ids: only the prompt is theirs."""

# What each request says that must reach the model.
SHOWN = {
    "messages-first-turn": ["You are a coding agent.", "The tree is clean.", "Read a.py."],
    "messages-tool-loop": ["x = 1", "Error: No such file", "Be brief."],
    "messages-inline-system": ["You are a coding agent.", "Hello.", "Plan mode is on."],
    "messages-image-result": ["an image was left out"],
    "responses-first-turn": ["You are a coding agent.", "The sandbox is read-only.", "cwd: /repo"],
    "responses-tool-loop": ["Remove old.txt", "Delete File", "Approvals are now off.", "Sum up."],
    "responses-image-output": ["an image was left out"],
    "chat-agent-loop": ["You are a coding agent.", "x = 1"],
    "chat-image-in-history": ["What is this?", "an image was left out", "Never mind."],
    "chat-cut-call-in-history": ["Invalid JSON. Try again."],
}
CALL = {"id": "call00001", "function": {"name": "Read", "arguments": '{"file_path": "a.py"}'}}
ANSWERS = {
    "messages-json": {"content": '{"title": "Login"}'},
    "responses-json": {"content": '{"city": "Paris", "degrees": 17}'},
    "messages-forced-tool": {"tool_calls": [CALL]},
}


class Rendering(Scripted):
    """A llama-server that renders with a template, and fails as that does."""

    def __init__(self, source):
        super().__init__("llamacpp")
        self.template = ChatTemplate(source, TOKENS)
        self.replies["/apply-template"] = self.apply

    def apply(self, connection):
        body = self.body("/apply-template")
        given = body["messages"], body.get("tools"), body.get("chat_template_kwargs")
        try:
            connection.reply(200, {"prompt": self.template.render(*given)})
        except TemplateError as error:
            connection.reply(500, {"error": {"code": 500, "message": str(error)}})


def serve(client, backend, format, request):
    """The prompt, and the response's text."""
    answer = {"role": "assistant", **ANSWERS.get(request["id"], {"content": "Done."})}

    def script(body):
        prompt = backend.prompt()
        thinks = toolwire.parse(".", format, prompt=prompt).reasoning
        reasoning = {"reasoning_content": "Plan."} if thinks else {}
        return [toolwire.render(answer | reasoning, format, in_reasoning=bool(thinks))]

    backend.script = script
    response = client.http.post(request["route"], json=request["body"], headers=request["headers"])
    assert response.status_code == 200, (request["id"], response.text)
    if request["body"].get("stream"):
        last = events_of(response.text)[-1]
        assert last.get("type") in ("message_stop", "response.completed") or "usage" in last, last
    return backend.prompt(), response.text


NAMES = sorted(path.stem for path in (SHARED / "data/templates").glob("*.jinja"))
NOT_FOR_PYTHON = "lcpp__Kimi-K2-Thinking"
"""It changes a list for each past call, which transformers' sandbox refuses too."""


@pytest.mark.parametrize(
    ("name", "renderer"),
    [(name, "gateway") for name in NAMES] + [(name, "backend") for name in FORMATS],
)
def test_every_request_is_served(name, renderer):
    source = read(f"data/templates/{name}.jinja")
    format = FORMATS.get(name, "mistral" if "istral" in name else "hermes")
    own = ChatTemplate(source, TOKENS) if renderer == "gateway" else None
    with (
        scripted(Scripted("vllm") if own else Rendering(source)) as backend,
        in_thread(backend, format, template=own, api_key="test-key") as client,
    ):
        assert len(REQUESTS) == 19
        for request in REQUESTS:
            prompt, text = serve(client, backend, format, request)
            lost = [words for words in SHOWN.get(request["id"], ()) if words not in prompt]
            assert lost == [], request["id"]
            assert "billing-header" not in prompt
            assert "as one message" not in text or name == NOT_FOR_PYTHON, request["id"]
            assert ("other media were left out" in text) == ("image" in request["id"])
            if request["id"] == "messages-tool-loop":
                assert prompt.count("b.py") >= 2  # in the question, and in the second call
