"""What toolwire costs beside speed: starting, memory, and text held back."""

import gc
import json
import os
import subprocess
import sys
import tracemalloc
from collections.abc import Callable
from functools import partial

from benchmarks.speed.measure import discard
from benchmarks.speed.parsers import Client, Toolwire
from benchmarks.speed.workloads import Output

# A child's ru_maxrss starts at its parent's, so the peak is read from /proc.
START = """\
import sys, time
start = time.process_time()
{}
seconds = time.process_time() - start
with open("/proc/self/status") as status:
    print(seconds, status.read().split("VmHWM:")[1].split()[0])
"""
SGLANG = """\
import sglang.srt.function_call.function_call_parser
import sglang.srt.parser.reasoning_parser"""


def start_of(code: str, runs: int) -> tuple[float, int]:
    """The CPU seconds that code takes in a new interpreter, and that process's peak bytes."""
    command = [sys.executable, "-c", START.format(code)]
    # The first run may compile the modules, and must be free to save them for the others.
    env = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
    run = partial(subprocess.run, command, env=env, capture_output=True, text=True, check=True)
    readings = [run().stdout.split()[-2:] for _ in range(runs + 1)]
    return min((float(seconds), int(kilobytes) * 1024) for seconds, kilobytes in readings)


def first_parse(output: Output) -> str:
    arguments = f"{output.text!r}, {output.format!r}, tools={output.workload.tools!r}"
    return f"import toolwire\nassert toolwire.parse({arguments}, in_reasoning=True).tool_calls"


def allocated(job: Callable[[], object]) -> tuple[int, int]:
    """The bytes that a job's result holds, and the most that were held on the way."""
    tracemalloc.start()
    result = job()
    gc.collect()
    sizes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    del result
    return sizes


def idle_bytes(output: Output) -> float:
    """What a parser holds while it waits inside a call's string, after a short text."""
    text = output.text[: output.text.index("out.txt") + 3]

    def waiting() -> object:
        parser = Toolwire(output).open()
        parser.feed(text)
        return parser

    waiting()
    return allocated(lambda: [waiting() for _ in range(200)])[0] / 200


def peak_over_text(output: Output) -> float:
    """The higher peak, streamed or whole, over the text's size in UTF-8."""
    ours, (*deltas, last) = Toolwire(output), output.deltas
    # Each delta is a new string, as in a server, so that keeping it counts.
    fresh = ((text.encode().decode(), ids) for text, ids in deltas)
    jobs = (partial(ours.stream, fresh, last, discard), partial(ours.parse, output.text, []))
    return max(allocated(job)[1] for job in jobs) / len(output.text.encode())


def share_sent_early(output: Output) -> float:
    """How much of the long argument has been sent when the text reaches its last character."""
    value = output.workload.calls[0][1]["content"]
    ours, client = Toolwire(output), Client()
    parser, left = ours.open(), output.text.rindex(".") + 1
    for text, _ in output.deltas:
        ours.add(parser.feed(text[:left]), client)
        left -= len(text)
        if left <= 0:
            break
    sent = json.loads("".join(client.calls[0][1]) + '"}').get("content", "")
    return len(sent) / len(value) if value.startswith(sent) else 0
