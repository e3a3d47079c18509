"""The share of a real model's turns that end in a valid call, at a temperature where it slips.

usage: python -m benchmarks.gateway.calls --upstream URL [--turns 24] [--temperature 1.5]

The backend is a llama-server or a vLLM. Each turn is asked of its own chat route, and of a gateway
with `--regenerate 1`. What the model first wrote there is recorded, and read at each level.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import urllib.error
import urllib.request
from collections import Counter
from pathlib import Path

import jsonschema

import toolwire


def closed(**properties):
    required = {"required": [*properties], "additionalProperties": False}
    return {"type": "object", "properties": properties, **required}


TEXT, NUMBER = {"type": "string"}, {"type": "integer"}
TASKS = {
    "get_weather": (
        "What is the weather in Paris, in celsius?",
        closed(city=TEXT, unit={"enum": ["celsius", "fahrenheit"]}),
    ),
    "write_file": (
        'Write a Python script that prints "hello" to hello.py.',
        closed(path=TEXT, content=TEXT),
    ),
    "book_table": (
        "Book a table for four at Luigi's, at seven. The guest is Ada, phone 555 0100.",
        closed(place=TEXT, people=NUMBER, guest=closed(name=TEXT, phone=TEXT)),
    ),
    "add_labels": (
        "Add the labels bug and urgent to ticket 12.",
        closed(ticket=NUMBER, labels={"type": "array", "items": TEXT}),
    ),
}
ATTEMPTS = {"malformed_call", "limit_exceeded", "unmarked_call"}
VERDICTS = ("valid call", "broken or invalid", "cut by length", "no attempt")
OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def request_for(number, model, temperature):
    name, (question, schema) = [*TASKS.items()][number % len(TASKS)]
    function = {"name": name, "description": name.replace("_", " "), "parameters": schema}
    return {
        "model": model,
        "messages": [{"role": "user", "content": question}],
        "tools": [{"type": "function", "function": function}],
        "max_tokens": 160,
        "seed": number,
        "temperature": temperature,
        "top_k": 40,
        "top_p": 1,
        "min_p": 0,
    }


def ask(url, body=None):
    data, headers = body and json.dumps(body).encode(), {"Content-Type": "application/json"}
    with OPENER.open(urllib.request.Request(url, data, headers)) as response:
        return json.load(response)


def is_valid(function):
    try:
        jsonschema.validate(json.loads(function["arguments"]), TASKS[function["name"]][1])
    except (ValueError, KeyError, jsonschema.ValidationError):
        return False
    return True


def verdict(message, finish_reason, codes):
    """Markup that is left in the content counts as an attempt, whoever parsed the turn."""
    calls = [is_valid(call["function"]) for call in message.get("tool_calls") or ()]
    is_broken = ATTEMPTS & codes or "<tool_call>" in (message.get("content") or "")
    if finish_reason == "length":
        return "cut by length"
    if is_broken or not all(calls):
        return "broken or invalid"
    return "valid call" if calls else "no attempt"


def verdict_of_route(url, request):
    try:
        answer = ask(f"{url}/chat/completions", request)
    except urllib.error.HTTPError as error:
        if error.code < 500:
            raise
        return "broken or invalid"  # llama-server answers so if it cannot parse its model
    (choice,), diagnostics = answer["choices"], answer.get("diagnostics", ())
    return verdict(choice["message"], choice["finish_reason"], {d["code"] for d in diagnostics})


def verdict_of_first_attempt(row, recovery):
    text, ending = row["text"], row["finish_reason"]
    if "discarded" in row:
        text, ending = row["discarded"][0], "stop"
    options = {"tools": row["tools"], "finish_reason": ending, "recovery": recovery}
    turn = toolwire.parse(text, row["format"], **options)
    return verdict(turn.to_openai(), turn.finish_reason, {d.code for d in turn.diagnostics})


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--upstream", required=True)
    parser.add_argument("--turns", type=int, default=24)
    parser.add_argument("--temperature", type=float, default=1.5)
    parser.add_argument("--record", type=Path, help="A new file in which to keep the turns.")
    options = parser.parse_args()
    own = options.upstream.rstrip("/").removesuffix("/v1") + "/v1"
    model = ask(f"{own}/models")["data"][0]["id"]
    requests = [request_for(n, model, options.temperature) for n in range(options.turns)]
    requests.sort(key=lambda request: request["seed"] % len(TASKS))  # for the prompt cache
    with tempfile.TemporaryDirectory() as folder:
        record = options.record or Path(folder, "turns.jsonl")
        command = [sys.executable, "-m", "toolwire", "serve", "--upstream", own, "--port", "0"]
        command += ["--regenerate", "1", "--record", record]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                gateway = server.stdout.readline().split()[-1]
                regenerated = [verdict_of_route(gateway, request) for request in requests]
            finally:
                server.terminate()
        rows = [*map(json.loads, record.read_text().splitlines())][-options.turns :]
    results = {"The backend's own route": [verdict_of_route(own, request) for request in requests]}
    for level in ("none", "safe", "eager"):
        results[f"`--recovery {level}`"] = [verdict_of_first_attempt(row, level) for row in rows]
    results["`--regenerate 1`"] = regenerated
    print(f"| Of {options.turns} turns | {' | '.join(VERDICTS)} |\n|{'---|' * 5}")
    for route, verdicts in results.items():
        valid, *others = (Counter(verdicts)[each] for each in VERDICTS)
        print(f"| {route} | {valid} ({valid / options.turns:.0%}) |", *[f"{n} |" for n in others])


if __name__ == "__main__":
    main()
