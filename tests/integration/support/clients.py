"""One conversation through the official SDKs, on the chat, Responses or Messages route.

Tools, `tool_choice` and the answer's `schema` are given in the chat route's shape.
"""

import json
from functools import cache

import anthropic
import openai

from tests.support.engines import Reply


@cache
def _client(kind, url):
    return kind(base_url=url, api_key="none", max_retries=0)


class Conversation:
    def __init__(self, url, stream, text, tools=None):
        self.url, self.stream, self.tools = url, stream, tools
        self.history = [{"role": "user", "content": text}]

    def ask(self, *, choice=None, schema=None, limit=200, **extra):
        """The reply, with `finish` as the chat route names it."""
        self.extra = extra
        return self._ask(choice, schema, limit)

    def _create(self, create, **fields):
        given = {name: value for name, value in fields.items() if value is not None}
        return create(model="m", extra_body=self.extra | {"temperature": 0}, **given)


class Chat(Conversation):
    def _ask(self, choice, schema, limit):
        answer = schema and {"type": "json_schema", "json_schema": {"name": "a", "schema": schema}}
        client = _client(openai.OpenAI, f"{self.url}/v1")
        response = self._create(
            client.chat.completions.create,
            messages=self.history,
            tools=self.tools,
            tool_choice=choice,
            response_format=answer,
            max_tokens=limit,
            stream=self.stream,
        )
        chunks = [chunk.model_dump() for chunk in (response if self.stream else [response])]
        self.reply = Reply.of_chat(chunks)
        return self.reply

    def answer_calls(self, result):
        calls = [
            {"id": f"call_{n}", "type": "function", "function": {"name": name, "arguments": text}}
            for n, (name, text) in self.reply.pieces.items()
        ]
        self.history.append({"role": "assistant", "content": "", "tool_calls": calls})
        self.history += [
            {"role": "tool", "tool_call_id": c["id"], "content": result} for c in calls
        ]


class Responses(Conversation):
    def _ask(self, choice, schema, limit):
        tools = self.tools and [{"type": t["type"], **t[t["type"]]} for t in self.tools]
        if isinstance(choice, dict) and "function" in choice:
            choice = {"type": "function", "name": choice["function"]["name"]}
        client = _client(openai.OpenAI, f"{self.url}/v1")
        response = self._create(
            client.responses.create,
            input=self.history,
            tools=tools,
            tool_choice=choice,
            text=schema and {"format": {"type": "json_schema", "name": "a", "schema": schema}},
            max_output_tokens=limit,
            stream=self.stream,
        )
        if self.stream:  # agents act on each item as it is done
            events = list(response)
            self.items = [e.item for e in events if e.type == "response.output_item.done"]
            response = events[-1].response
        else:
            self.items = response.output
        reply = Reply()
        for n, item in enumerate(self.items):
            if item.type == "function_call":
                reply.add_call(n, item.name, item.arguments)
            elif item.type == "custom_tool_call":
                reply.add_call(n, item.name, json.dumps({"input": item.input}))
            else:
                part = "reasoning" if item.type == "reasoning" else "content"
                reply.add(**{part: "".join(piece.text for piece in item.content or ())})
        is_cut = response.status == "incomplete"
        reply.finish = "length" if is_cut else "tool_calls" if reply.pieces else "stop"
        return reply

    def answer_calls(self, result):
        for item in self.items:
            if item.type == "function_call":
                output = {"type": "function_call_output", "call_id": item.call_id, "output": result}
                self.history += item.model_dump(exclude_none=True), output


class Messages(Conversation):
    FINISH = {"end_turn": "stop", "tool_use": "tool_calls", "max_tokens": "length"}  # noqa: RUF012

    def _ask(self, choice, schema, limit):
        if isinstance(choice, dict):
            choice = {"type": "tool", "name": choice["function"]["name"]}
        elif choice:
            choice = {"type": choice.replace("required", "any")}
        tools = self.tools and [dict(tool["function"]) for tool in self.tools]
        for tool in tools or ():
            tool["input_schema"] = tool.pop("parameters")
        client = _client(anthropic.Anthropic, self.url)
        self.message = self._create(
            client.messages.stream if self.stream else client.messages.create,
            messages=self.history,
            tools=tools,
            tool_choice=choice,
            output_config=schema and {"format": {"type": "json_schema", "schema": schema}},
            max_tokens=limit,
        )
        if self.stream:
            with self.message as stream:
                self.message = stream.get_final_message()
        reply = Reply(finish=self.FINISH[self.message.stop_reason])
        for n, block in enumerate(self.message.content):
            if block.type == "tool_use":
                reply.add_call(n, block.name, json.dumps(block.input))
            else:
                reply.add(getattr(block, "thinking", None), getattr(block, "text", None))
        return reply

    def answer_calls(self, result):
        blocks = [block.model_dump(exclude_none=True) for block in self.message.content]
        results = [
            {"type": "tool_result", "tool_use_id": block["id"], "content": result}
            for block in blocks
            if block["type"] == "tool_use"
        ]
        self.history += (
            {"role": "assistant", "content": blocks},
            {"role": "user", "content": results},
        )


ROUTES = [(route, stream) for route in (Chat, Responses, Messages) for stream in (False, True)]
