"""What toolwire's GBNF costs in llama.cpp, beside llama.cpp's own conversion of the schemas.

That gives only JSON, so every format is set beside the same turn in Qwen 3's. llama-server converts
the schemas, and the grammar sampler is timed in its library. For each token the server checks the
one that it sampled, and works out a whole mask only if that is refused. CPU time, the least of some
rounds. The peer's grammar is not asked about the text before the calls, as in the server.
"""

import ctypes
import json
import os
import statistics
import sys
import time
import urllib.request
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import toolwire
from benchmarks.grammar.workloads import (
    KINDS,
    TURNS,
    Costs,
    Workload,
    least_of,
    print_ratios,
    read_options,
)
from benchmarks.timing import fastest
from tests.integration.support.llama import llama_server

PEER_FORMAT = "qwen3"
MASKS = 40
"""How many whole masks are timed along a turn. Each takes milliseconds."""

_CANDIDATE = np.dtype([("id", np.int32), ("logit", np.float32), ("p", np.float32)])
_POINTER, _INT, _TEXT, _BOOL = ctypes.c_void_p, ctypes.c_int32, ctypes.c_char_p, ctypes.c_bool


class _Candidates(ctypes.Structure):
    _fields_ = (
        ("data", _POINTER),
        ("size", ctypes.c_size_t),
        ("selected", ctypes.c_int64),
        ("sorted", _BOOL),
    )


class _ModelParams(ctypes.Structure):
    """Only handed back, so all that matters is that it has room."""

    _fields_ = (("room", ctypes.c_uint64 * 64),)


_SIGNATURES = {
    "log_set": (None, _POINTER, _POINTER),
    "model_default_params": (_ModelParams,),
    "model_load_from_file": (_POINTER, _TEXT, _ModelParams),
    "model_get_vocab": (_POINTER, _POINTER),
    "vocab_n_tokens": (_INT, _POINTER),
    "tokenize": (_INT, _POINTER, _TEXT, _INT, _POINTER, _INT, _BOOL, _BOOL),
    "sampler_init_grammar": (_POINTER, _POINTER, _TEXT, _TEXT),
    "sampler_apply": (None, _POINTER, ctypes.POINTER(_Candidates)),
    "sampler_accept": (None, _POINTER, _INT),
    "sampler_free": (None, _POINTER),
}
_NO_LOG = ctypes.CFUNCTYPE(None, _INT, _TEXT, _POINTER)(lambda *_: None)


class Llama:
    """Granite's vocabulary in libllama."""

    def __init__(self, folder: Path) -> None:
        self._lib = lib = ctypes.CDLL(str(folder / "env/lib/libllama.so"))
        for name, (result, *arguments) in _SIGNATURES.items():
            function = getattr(lib, f"llama_{name}")
            function.restype, function.argtypes = result, arguments
        lib.llama_log_set(_NO_LOG, None)
        lib.llama_backend_init()
        file = bytes(folder / "granite.gguf")
        if not (model := lib.llama_model_load_from_file(file, lib.llama_model_default_params())):
            sys.exit(f"llama.cpp cannot load {file.decode()}")
        self._vocab = lib.llama_model_get_vocab(model)
        self._all = np.zeros(lib.llama_vocab_n_tokens(self._vocab), _CANDIDATE)
        self._all["id"] = np.arange(len(self._all))

    def tokens(self, text: str) -> list[int]:
        data = text.encode()
        ids = (_INT * len(data))()
        return ids[: self._lib.llama_tokenize(self._vocab, data, len(data), ids, len(ids), 0, 1)]

    def load(self, grammar: str) -> None:
        self._lib.llama_sampler_free(self._sampler(grammar))

    def times(self, grammar: str, ids: list[int], masks: int) -> tuple[list[float], list[float]]:
        """To check and accept each token, and for whole masks at some of them."""
        sampler, checks, wholes = self._sampler(grammar), [], []
        masked = {len(ids) * n // masks for n in range(masks)}
        for position, token in enumerate(ids):
            if position in masked:
                wholes.append(self._apply(sampler, self._all.copy()))
            sampled = self._all[token : token + 1].copy()
            seconds = self._apply(sampler, sampled)
            if sampled["logit"][0] < 0:
                sys.exit(f"token {position} of {len(ids)} is refused")
            start = time.thread_time()
            self._lib.llama_sampler_accept(sampler, token)
            checks.append(seconds + time.thread_time() - start)
        self._lib.llama_sampler_free(sampler)
        return checks, wholes

    def _sampler(self, grammar: str) -> int:
        sampler = self._lib.llama_sampler_init_grammar(self._vocab, grammar.encode(), b"root")
        return sampler or sys.exit("llama.cpp cannot read a grammar")

    def _apply(self, sampler: int, tokens: np.ndarray) -> float:
        candidates = _Candidates(tokens.ctypes.data, len(tokens), -1, False)
        start = time.thread_time()
        self._lib.llama_sampler_apply(sampler, candidates)
        return time.thread_time() - start


def own_conversion(workload: Workload) -> str:
    """Qwen 3's calls, around the grammar that the server makes of the tools' schemas."""
    body = json.dumps({"prompt": "a", "n_predict": 1, "json_schema": workload.as_one_schema()})
    with llama_server() as url:
        request = urllib.request.Request(f"{url}/completion", body.encode())
        with urllib.request.urlopen(request, timeout=300) as response:
            grammar = json.load(response)["generation_settings"]["grammar"]
    calls = 'root ::= ("<tool_call>\\n" call "</tool_call>" "\\n"?)+\n'
    return calls + f"\n{grammar}".replace("\nroot ::=", "\ncall ::=")


def measure(llama: Llama, format: str, workload: Workload, peer: str, rounds: int) -> Costs:
    ours = toolwire.build_grammar(format, workload.tools).gbnf()
    loads = {grammar: partial(llama.load, grammar) for grammar in (ours, peer)}
    costs: dict[str, Any] = {"Load, ms": tuple(fastest(loads, rounds=rounds, budget=1).values())}
    for kind in TURNS:
        calls = workload.turn(PEER_FORMAT, kind, required_first=True)  # llama.cpp's order
        texts = {ours: workload.turn(format, kind), peer: calls[calls.index("<tool_call>") :]}
        sides = [partial(llama.times, grammar, llama.tokens(t)) for grammar, t in texts.items()]
        runs = [[side(0)[0] for side in sides] for _ in range(rounds)]
        checks = map(least_of, zip(*runs, strict=True))
        costs[f"Check, {kind}, µs"] = tuple(map(statistics.mean, checks))
        costs[f"Mask, {kind}, ms"] = tuple(statistics.mean(side(MASKS)[1]) for side in sides)
    return costs


def main() -> None:
    options = read_options(__doc__, KINDS)
    os.environ["TOOLWIRE_LLAMA"] = str(options.model)
    workload = Workload(options.tools, options.count)
    peer, llama = own_conversion(workload), Llama(options.model)
    print_ratios({f: measure(llama, f, workload, peer, options.rounds) for f in options.formats})


if __name__ == "__main__":
    main()
