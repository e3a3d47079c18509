"""Each parser, called as its own server calls it.

Making one of these classes is the work that a server does before a request reaches its parser, and
is not timed. `stream` and `parse` are timed, and each makes a new parser. Decoding what they give,
in `add` and `read`, is not.
"""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import deepseek_recipe as recipe
from sglang.srt.entrypoints.openai.protocol import ChatCompletionRequest as SglangRequest
from sglang.srt.function_call.function_call_parser import FunctionCallParser
from sglang.srt.parser.reasoning_parser import ReasoningParser
from transformers.cli.serving.utils import _RESPONSE_TEMPLATE_FALLBACKS
from transformers.utils import chat_parsing
from vllm.entrypoints.openai.chat_completion.protocol import ChatCompletionRequest as VllmRequest
from vllm.parser import ParserManager
from vllm.tokenizers.hf import get_cached_tokenizer

import toolwire
from benchmarks.speed.workloads import Delta, Output, Workload, tokenizer_for

Send = Callable[[Any], object]
MESSAGES = [{"role": "user", "content": "Use the tools to answer."}]


@dataclass(frozen=True)
class Setup:
    """What the engines need to read a format: names of a tool parser and a reasoning parser."""

    prompt: str
    vllm: tuple[str, str]
    sglang: tuple[str, str]
    model_type: str | None = None
    """Of a response template that transformers ships."""


SETUPS = {
    "kimi_k3": Setup(
        '<|open|>message role="assistant"<|sep|><|open|>think<|sep|>',
        ("kimi_k3", "kimi_k3"),
        ("kimi_k3", "kimi_k3"),
    ),
    "minimax_m3": Setup(
        "]~b]ai\n<mm:think>", ("minimax_m3", "minimax_m3"), ("minimax-m3", "minimax-m3")
    ),
    # vLLM has no reasoning parser for Dots. SGLang's is its one for Qwen3, so vLLM gets that too.
    "dots": Setup("<|assistant|><think>\n", ("dots", "qwen3"), ("dots", "dots")),
    "kimi_k2": Setup(
        "<|im_assistant|>assistant<|im_middle|><think>",
        ("kimi_k2", "kimi_k2"),
        ("kimi_k2", "kimi_k2"),
    ),
    "deepseek_v32": Setup(
        "<｜Assistant｜><think>", ("deepseek_v32", "deepseek_v3"), ("deepseekv32", "deepseek-v3")
    ),
    "qwen3_coder": Setup(
        "<|im_start|>assistant\n<think>\n",
        ("qwen3_coder", "qwen3"),
        ("qwen3_coder", "qwen3"),
        "qwen3_5",
    ),
    "deepseek_v41": Setup(
        "<｜Assistant｜><think>", ("deepseek_v41", "deepseek_v41"), ("deepseekv41", "deepseek-v41")
    ),
}
THINKING = {"thinking": True, "enable_thinking": True, "thinking_mode": "enabled"}


@dataclass
class Client:
    """What an OpenAI client ends up with."""

    reasoning: list[str] = field(default_factory=list)
    content: list[str] = field(default_factory=list)
    calls: dict[int, tuple[list[str], list[str]]] = field(default_factory=dict)

    def add_text(self, reasoning: str | None, content: str | None) -> None:
        self.reasoning.append(reasoning or "")
        self.content.append(content or "")

    def add_call(self, index: int, name: str | None, arguments: str | None) -> None:
        names, pieces = self.calls.setdefault(index, ([], []))
        names.append(name or "")
        pieces.append(arguments or "")

    def has(self, workload: Workload, *, exactly: bool) -> bool:
        """Whether it got that turn. If not `exactly`, whitespace round the prose may differ."""
        prose = ["".join(self.reasoning), "".join(self.content)]
        if not exactly:
            prose = [text.strip() for text in prose]
        try:
            calls = [("".join(n), json.loads("".join(a))) for n, a in self.calls.values()]
        except ValueError:
            return False
        same_calls = json.dumps(calls, sort_keys=True) == json.dumps(workload.calls, sort_keys=True)
        return same_calls and prose == [workload.reasoning, workload.content]


class Toolwire:
    name = "toolwire"

    def __init__(self, output: Output) -> None:
        self.format, self.tools = output.format, output.workload.tools
        self.tokenizer = output.tokenizer.backend_tokenizer

    def open(self) -> toolwire.Parser:
        return toolwire.Parser(self.format, tools=self.tools, in_reasoning=True)

    def stream(self, deltas: Iterable[Delta], last: Delta, send: Send) -> None:
        parser = self.open()
        for text, _ in deltas:
            send(parser.feed(text))
        send(parser.feed(last[0]) + parser.finish())

    def stream_ids(self, groups: Iterable[list[int]], send: Send) -> None:
        parser = toolwire.Parser(
            self.format, tools=self.tools, in_reasoning=True, tokenizer=self.tokenizer
        )
        for ids in groups:
            send(parser.feed(ids))
        send(parser.finish())

    def parse(self, text: str, ids: list[int]) -> toolwire.Turn:
        return toolwire.parse(text, self.format, tools=self.tools, in_reasoning=True)

    def parse_ids(self, ids: list[int]) -> toolwire.Turn:
        return toolwire.parse(
            ids, self.format, tools=self.tools, in_reasoning=True, tokenizer=self.tokenizer
        )

    def add(self, events: list[toolwire.Event], client: Client) -> None:
        for event in events:
            match event:
                case toolwire.ReasoningDelta(text):
                    client.add_text(text, None)
                case toolwire.ContentDelta(text):
                    client.add_text(None, text)
                case toolwire.CallStart(index, _, name):
                    client.add_call(index, name, None)
                case toolwire.ArgumentsDelta(index, text):
                    client.add_call(index, None, text)

    def read(self, turn: toolwire.Turn, client: Client) -> None:
        client.add_text(turn.reasoning, turn.content)
        for index, call in enumerate(turn.tool_calls):
            client.add_call(index, call.name, call.arguments)


class Floor:
    """No parser: one Python call that returns one event."""

    name = "floor"

    def feed(self, text: str) -> list[toolwire.Event]:
        return [toolwire.ContentDelta(text)]

    def stream(self, deltas: Iterable[Delta], last: Delta, send: Send) -> None:
        for text, _ in deltas:
            send(self.feed(text))
        send(self.feed(last[0]))


@cache
def vllm_tokenizer(format: str) -> Any:
    return get_cached_tokenizer(tokenizer_for(format))


class Vllm:
    """As in vllm/entrypoints/openai/chat_completion/."""

    name = "vLLM"

    def __init__(self, output: Output) -> None:
        setup = SETUPS[output.format]
        self.tokenizer = vllm_tokenizer(output.format)
        self.kind = ParserManager.get_parser(*setup.vllm, enable_auto_tools=True)
        self.request = VllmRequest(
            model="m",
            messages=MESSAGES,
            tools=output.workload.tools,
            tool_choice="auto",
            chat_template_kwargs=THINKING,
        )
        self.prompt = self.tokenizer.encode(MESSAGES[0]["content"] + setup.prompt)

    def open(self) -> Any:
        return self.kind(
            self.tokenizer, self.request.tools, chat_template_kwargs=THINKING, model_config=None
        )

    def stream(self, deltas: Iterable[Delta], last: Delta, send: Send) -> None:
        parser, request, prompt = self.open(), self.request, self.prompt
        for text, ids in deltas:
            send(parser.parse_delta(text, ids, request, prompt, finished=False))
        send(parser.parse_delta(*last, request, prompt, finished=True))

    def parse(self, text: str, ids: list[int]) -> Any:
        parser = self.open()
        parser.set_prompt_token_ids(self.prompt)
        return parser.parse(text, self.request, enable_auto_tools=True, model_output_token_ids=ids)

    def add(self, delta: Any, client: Client) -> None:
        if delta is not None:
            client.add_text(delta.reasoning, delta.content)
            for call in delta.tool_calls or ():
                if call.function:
                    client.add_call(call.index, call.function.name, call.function.arguments)

    def read(self, result: Any, client: Client) -> None:
        reasoning, content, calls = result
        client.add_text(reasoning, content)
        for index, call in enumerate(calls or ()):
            client.add_call(index, call.name, call.arguments)


class Sglang:
    """As in sglang/srt/entrypoints/openai/serving_chat.py."""

    name = "SGLang"

    def __init__(self, output: Output) -> None:
        self.names, self.tokenizer = SETUPS[output.format].sglang, output.tokenizer
        self.request = SglangRequest(
            model="m", messages=MESSAGES, tools=output.workload.tools, chat_template_kwargs=THINKING
        )

    def open(self, *, stream: bool) -> tuple[Any, Any]:
        (calls, reasoning), request, tokenizer = self.names, self.request, self.tokenizer
        return (
            ReasoningParser(
                reasoning, stream, True, request, tokenizer=tokenizer, tool_call_parser_active=True
            ),
            FunctionCallParser(request.tools, calls, tokenizer=tokenizer),
        )

    def stream(self, deltas: Iterable[Delta], last: Delta, send: Send) -> None:
        think, calls = self.open(stream=True)
        for text, _ in deltas:
            reasoning, text = think.parse_stream_chunk(text)
            send((reasoning, calls.parse_stream_segments(text), None))
        ends = zip(think.parse_stream_chunk(last[0]), think.parse_stream_end(), strict=True)
        reasoning, text = ((first or "") + (second or "") for first, second in ends)
        segments = calls.parse_stream_segments(text, finished=True, finish_reason={"type": "stop"})
        send((reasoning, segments, self._unstreamed(calls.detector)))

    @staticmethod
    def _unstreamed(detector: Any) -> tuple[int, None, str] | None:
        """What the server adds to the last call's arguments when the stream ends."""
        seen = getattr(detector, "prev_tool_call_arr", [])
        sent = getattr(detector, "streamed_args_for_tool", [])
        last = len(seen) - 1
        if not 0 <= last < len(sent):
            return None
        whole = seen[last].get("arguments", {})
        whole = whole if isinstance(whole, str) else json.dumps(whole, ensure_ascii=False)
        return (last, None, whole[len(sent[last]) :]) if whole.startswith(sent[last]) else None

    def parse(self, text: str, ids: list[int]) -> Any:
        think, parser = self.open(stream=False)
        reasoning, text = think.parse_non_stream(text)
        text, calls = parser.parse_non_stream(text) if parser.has_tool_call(text) else (text, [])
        return reasoning, text, calls

    def add(self, step: Any, client: Client) -> None:
        reasoning, segments, rest = step
        client.add_text(reasoning, None)
        for text, calls in segments:
            client.add_text(None, text)
            for call in calls:
                client.add_call(call.tool_index, call.name, call.parameters)
        if rest:
            client.add_call(*rest)

    def read(self, result: Any, client: Client) -> None:
        reasoning, content, calls = result
        client.add_text(reasoning, content)
        for index, call in enumerate(calls):
            client.add_call(index, call.name, call.parameters)


class Transformers:
    """As in `transformers serve`, with the response templates that it ships."""

    name = "transformers"

    def __init__(self, output: Output) -> None:
        setup, templates = SETUPS[output.format], _RESPONSE_TEMPLATE_FALLBACKS
        self.template = next(templates[types] for types in templates if setup.model_type in types)
        self.options = {"prefix": setup.prompt, "tools": output.workload.tools}

    def stream(self, deltas: Iterable[Delta], last: Delta, send: Send) -> None:
        parser = chat_parsing.ResponseParser(self.template, **self.options)
        for text, _ in deltas:
            send(parser.feed(text))
        send(parser.feed(last[0]) + parser.finalize()[1])

    def parse(self, text: str, ids: list[int]) -> Any:
        return chat_parsing.parse_response(text, self.template, **self.options)

    def add(self, events: Any, client: Client) -> None:
        for event in events:
            match event:
                case {"type": "region_close", "field": "tool_calls", "value": call}:
                    self.read({"tool_calls": [call]}, client)
                case {"type": "region_chunk", "field": name, "text": text} if name != "tool_calls":
                    self.read({name: text}, client)

    def read(self, message: Any, client: Client) -> None:
        client.add_text(message.get("reasoning_content"), message.get("content"))
        for call in message.get("tool_calls", ()):
            function = call["function"]
            client.add_call(len(client.calls), function["name"], json.dumps(function["arguments"]))


class Recipe:
    """DeepSeek's own parser, in Rust. It has only a streaming interface."""

    name = "deepseek-recipe"
    MODEL = "DeepSeek-V4.1-Flash"

    def __init__(self, output: Output) -> None:
        body = {"model": self.MODEL, "messages": MESSAGES, "tools": output.workload.tools}
        self.request = recipe.ChatCompletionRequest(body).convert(recipe.ConversionOptions())

    def stream(self, deltas: Iterable[Delta], last: Delta, send: Send) -> None:
        generator = recipe.ChatCompletionRequest.chunk_generator(self.request, "id", self.MODEL)
        processor = recipe.StreamProcessor(generator, self.request.parsing_options)
        chunk, stop = recipe.InferenceChunk.text, recipe.InferenceFinishReason.Stop
        send(processor.push(recipe.InferenceChunk.ready()))
        for text, _ in deltas:
            send(processor.push(chunk(text, 1)))
        send(processor.push(chunk(last[0], 1)))
        send(processor.push(recipe.InferenceChunk.finish(stop)) + processor.finish())

    def parse(self, text: str, ids: list[int]) -> Any:
        chunks: list[Any] = []
        self.stream((), (text, ids), chunks.extend)
        return chunks

    def add(self, chunks: Any, client: Client) -> None:
        for chunk in chunks:
            for choice in json.loads(chunk.to_json())["choices"]:
                delta = choice["delta"]
                client.add_text(delta.get("reasoning_content"), delta.get("content"))
                for call in delta.get("tool_calls") or ():
                    function = call["function"]
                    client.add_call(call["index"], function.get("name"), function.get("arguments"))

    read = add


def peers_of(output: Output) -> list[Any]:
    peers: list[Any] = [Vllm(output), Sglang(output)]
    if SETUPS[output.format].model_type:
        peers.append(Transformers(output))
    if output.format == "deepseek_v41":
        peers.append(Recipe(output))
    return peers
