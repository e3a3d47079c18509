"""How many of a real model's turns end in a valid call, by its backend alone and by the gateway.

usage: python -m benchmarks.gateway.calls --upstream URL [--ollama URL] [--tasks 20]

The backend is a llama-server or a vLLM, and the gateway before it has no flag. Each coding task has
two steps. The second is asked after the right first call and its result, so that every route gets
the same streamed requests. All share their tools, so the backend's cache holds most of each prompt.
"""

import argparse
import json
import subprocess
import sys
from collections import Counter
from contextlib import contextmanager

import jsonschema
import openai

TEXT = {"type": "string"}
TOOLS = {
    "read_file": ("Read a file.", {"path": TEXT}),
    "write_file": ("Create a file.", {"path": TEXT, "content": TEXT}),
    "edit_file": ("Replace text in a file.", {"path": TEXT, "old": TEXT, "new": TEXT}),
    "run": ("Run a shell command.", {"command": TEXT, "timeout": {"type": "integer"}}),
}
SCHEMAS = {
    name: {
        "type": "object",
        "properties": properties,
        "required": [*properties],
        "additionalProperties": False,
    }
    for name, (_, properties) in TOOLS.items()
}
WORDS = ("app", "main", "util", "cli", "db", "api", "log", "auth", "jobs", "mail")
VERDICTS = ("valid call", "broken or invalid", "no call", "cut by length", "error")


def tasks():
    """Each is a request, the right call, its result, and the request of the second step."""
    for number, word in enumerate(WORDS):
        path, old, new = f"{word}.py", f"PORT = {8000 + number}", f"PORT = {9000 + number}"
        read = "read_file", {"path": path}
        yield f"Show me {path}.", read, old, f"Change that line to {new}."
        write = "write_file", {"path": path, "content": f'print("{word}")'}
        yield f'Create {path}, which prints "{word}".', write, "Created.", "Run it for up to 5 s."


def steps(count):
    for request, (name, arguments), result, follow_up in [*tasks()][:count]:
        function = {"name": name, "arguments": json.dumps(arguments)}
        call = {"id": "call_1", "type": "function", "function": function}
        first = [{"role": "user", "content": request}]
        yield first
        yield [
            *first,
            {"role": "assistant", "content": "", "tool_calls": [call]},
            {"role": "tool", "tool_call_id": call["id"], "content": result},
            {"role": "user", "content": follow_up},
        ]


def is_valid(name, arguments):
    try:
        jsonschema.validate(json.loads(arguments), SCHEMAS[name])
    except (ValueError, KeyError, jsonschema.ValidationError):
        return False
    return True


class Route:
    def __init__(self, url):
        base = url.rstrip("/").removesuffix("/v1") + "/v1"
        self._client = openai.OpenAI(base_url=base, api_key="unused", max_retries=0)
        self._model = self._client.models.list().data[0].id

    def verdict(self, messages, temperature, seed):
        """Markup that is left in the content counts as a broken call, whoever parsed the turn."""
        content, calls, ending = "", {}, None
        try:
            for chunk in self._stream(messages, temperature, seed):
                for choice in chunk.choices:
                    content, ending = content + (choice.delta.content or ""), choice.finish_reason
                    for delta in choice.delta.tool_calls or ():
                        call = calls.setdefault(delta.index, ["", ""])
                        call[0] += delta.function.name or ""
                        call[1] += delta.function.arguments or ""
        except openai.APIError:
            return "error"
        if ending == "length":
            return "cut by length"
        if "tool_call>" in content or not all(is_valid(*call) for call in calls.values()):
            return "broken or invalid"
        return "valid call" if calls else "no call"

    def _stream(self, messages, temperature, seed):
        functions = [
            {"name": name, "description": description, "parameters": SCHEMAS[name]}
            for name, (description, _) in TOOLS.items()
        ]
        return self._client.chat.completions.create(
            model=self._model,
            messages=messages,
            tools=[{"type": "function", "function": function} for function in functions],
            stream=True,
            max_tokens=160,
            seed=seed,
            temperature=temperature,
            top_p=1,
            extra_body={
                "top_k": 40,
                "min_p": 0,
            },  # Ollama's defaults, which its route cannot change
        )


@contextmanager
def gateway(upstream):
    command = [sys.executable, "-m", "toolwire", "serve", "--upstream", upstream, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().split()[-1]
        finally:
            server.terminate()


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--upstream", required=True)
    parser.add_argument("--ollama", help="An Ollama whose first model is the same one.")
    parser.add_argument("--tasks", type=int, default=20, choices=range(1, 21), metavar="N")
    parser.add_argument("--temperatures", type=float, nargs="+", default=[0, 1.5])
    options = parser.parse_args()
    with gateway(options.upstream) as url:
        routes = {"The backend's own": Route(options.upstream), "The gateway": Route(url)}
        if options.ollama:
            routes["Ollama's own"] = Route(options.ollama)
        print(f"| Temperature | Route | {' | '.join(VERDICTS)} |\n|{'---|' * (len(VERDICTS) + 2)}")
        for temperature in options.temperatures:
            verdicts = {name: Counter() for name in routes}
            for seed, messages in enumerate(steps(options.tasks), 1):
                for name, route in routes.items():
                    verdicts[name][route.verdict(messages, temperature, seed)] += 1
            for name, counts in verdicts.items():
                cells = [f"{temperature:g}", name, *[str(counts[each]) for each in VERDICTS]]
                print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
