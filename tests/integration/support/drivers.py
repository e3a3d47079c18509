"""Drives a pair of parsers in vLLM or SGLang as that engine's chat server does."""

import copy
from functools import cache

import xgrammar
from sglang.srt.entrypoints.openai.protocol import ChatCompletionRequest as SglangRequest
from sglang.srt.function_call.function_call_parser import FunctionCallParser
from sglang.srt.parser.reasoning_parser import ReasoningParser
from sglang.srt.plugins import load_plugins
from tokenizers import AddedToken
from transformers import PreTrainedTokenizerFast
from vllm.entrypoints.openai.chat_completion.message_assembly import assemble_chat_message_fields
from vllm.entrypoints.openai.chat_completion.protocol import ChatCompletionRequest as VllmRequest
from vllm.entrypoints.openai.chat_completion.stream_processor import ChatStreamProcessor
from vllm.parser import ParserManager
from vllm.plugins import load_general_plugins

import toolwire
from tests.support.engines import Reply
from tests.support.vocabularies import byte_level

load_general_plugins()
load_plugins()

MESSAGES = [{"role": "user", "content": "Use the tools."}]


@cache
def tokenizer_for(name, *more_tokens):
    """A real tokenizer in which the format's controls are tokens, and other text is bytes."""
    format, backend = toolwire.get_format(name), byte_level()
    markers = (*format.controls, *format.stops, *more_tokens)
    backend.add_tokens([AddedToken(text, normalized=False) for text in markers])
    return PreTrainedTokenizerFast(tokenizer_object=backend)


def token_deltas(tokenizer, text, step):
    """The text and ids of `step` tokens at a time. Text waits for the rest of a character."""
    encoding = tokenizer(text, add_special_tokens=False, return_offsets_mapping=True)
    ids, starts = encoding["input_ids"], [start for start, _ in encoding["offset_mapping"]]
    starts += [len(text)] * step
    return [
        (text[starts[n] : starts[n + step]], ids[n : n + step]) for n in range(0, len(ids), step)
    ]


class Driver:
    """`fields` are those of the request."""

    def __init__(self, tool_parser, reasoning_parser, tokenizer, *, tools=None, **fields):
        self.tool_parser, self.reasoning_parser = tool_parser, reasoning_parser
        self.tokenizer = tokenizer
        fields |= {"tools": copy.deepcopy(tools)} if tools else {}
        self.request = self.request_type(model="m", messages=MESSAGES, **fields)

    def replies(self, text, prompt, steps=(1, 3, 10_000)):
        """The reply whole, then streamed in deltas of several sizes."""
        deltas = [token_deltas(self.tokenizer, text, step) for step in steps]
        return [self.whole(text, prompt), *[self.stream(each, prompt) for each in deltas]]


class Vllm(Driver):
    request_type = VllmRequest

    def parser(self):
        parser_type = ParserManager.get_parser(self.tool_parser, self.reasoning_parser, True)
        options = self.request.chat_template_kwargs or {}
        return parser_type(self.tokenizer, self.request.tools, chat_template_kwargs=options)

    def encode(self, text):
        return self.tokenizer.encode(text, add_special_tokens=False)

    def whole(self, text, prompt):
        parser, request = self.parser(), self.request
        parser.set_prompt_token_ids(self.encode(prompt))
        parsed = parser.parse(text, request, True, self.encode(text))
        fields = assemble_chat_message_fields(
            request, *parsed, enable_auto_tools=True, parser_cls=type(parser)
        )
        reply = Reply().add(fields.reasoning, fields.content)
        for index, call in enumerate(fields.tool_calls or ()):
            reply.add_call(index, call.function.name, call.function.arguments)
        return reply

    def messages(self, deltas, prompt):
        parser, prompt_ids = self.parser(), self.encode(prompt)
        processor = ChatStreamProcessor(
            self.request, parser, enable_auto_tools=True, parser_cls=type(parser)
        )
        for n, (text, ids) in enumerate(deltas, 1):
            step = processor.step(text, ids, "stop" if n == len(deltas) else None, prompt_ids)
            if step.delta is not None:
                yield step.delta

    def stream(self, deltas, prompt):
        reply = Reply()
        for message in self.messages(deltas, prompt):
            reply.add(message.reasoning, message.content)
            for call in message.tool_calls:
                function = call.function
                reply.add_call(
                    call.index, function and function.name, function and function.arguments
                )
        return reply


class Sglang(Driver):
    """The parsers never see the prompt. The server tells them whether it opens the reasoning."""

    request_type = SglangRequest

    def parsers(self, prompt):
        request, first, second = self.request, None, None
        if self.tool_parser and request.tools and request.tool_choice != "none":
            second = FunctionCallParser(request.tools, self.tool_parser, tokenizer=self.tokenizer)
        if self.reasoning_parser:
            opener = ReasoningParser(self.reasoning_parser).detector.think_start_token
            first = ReasoningParser(
                self.reasoning_parser,
                request.stream_reasoning,
                prompt.rstrip().endswith(opener.strip()),
                request,
                tokenizer=self.tokenizer,
                tool_call_parser_active=second is not None,
            )
        return first, second

    def whole(self, text, prompt):
        (first, second), reply = self.parsers(prompt), Reply()
        if first:
            reasoning, text = first.parse_non_stream(text)
            reply.add(reasoning)
        if second and second.has_tool_call(text):
            text, calls = second.parse_non_stream(text)
            for index, call in enumerate(calls):
                reply.add_call(index, call.name, call.parameters)
        return reply.add(content=text)

    def stream(self, deltas, prompt):
        (first, second), reply = self.parsers(prompt), Reply()
        for n, (text, _) in enumerate(deltas, 1):
            is_last = n == len(deltas)
            if first:
                parts = [first.parse_stream_chunk(text)]
                parts += [first.parse_stream_end()] if is_last else []
                reply.add("".join(reasoning or "" for reasoning, _ in parts))
                text = "".join(rest or "" for _, rest in parts)
            segments = second and second.parse_stream_segments(text, finished=is_last)
            for content, calls in segments if second else [(text, [])]:
                reply.add(content=content)
                for call in calls:
                    reply.add_call(call.tool_index, call.name, call.parameters)
        return reply


def plugged(engine, name, **fields):
    """An engine with toolwire's parser in both roles."""
    return engine(f"toolwire_{name}", f"toolwire_{name}", tokenizer_for(name), **fields)


def accepts(structural_tag, text):
    """Whether xgrammar, given the tag as JSON, lets a model write this text and stop."""
    compiler = xgrammar.GrammarCompiler(xgrammar.TokenizerInfo([]), max_threads=1)
    compiled = compiler.compile_structural_tag(structural_tag)
    matcher = xgrammar.GrammarMatcher(compiled, terminate_without_stop_token=True)
    return matcher.accept_string(text) and matcher.is_terminated()
