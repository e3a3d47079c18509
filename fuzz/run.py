"""Fuzz the parser with atheris. The oracle is tests/support/parsing/oracle.py.

An input is four bytes that pick a format, options and a split, then the model's output in UTF-8.
Other arguments, such as a crash file to replay, go to libFuzzer.
"""

import argparse
import random
import re
import sys
from functools import cache, partial
from pathlib import Path

import atheris

HERE = Path(__file__).parent

# Instrumented code is slow, so one copy of the package gives coverage and another is checked.
with atheris.instrument_imports(include=["toolwire"]):
    import toolwire as instrumented

    instrumented.list_formats()  # they load on first use, which would be from the other copy
for module in [name for name in sys.modules if name.partition(".")[0] == "toolwire"]:
    del sys.modules[module]

import toolwire  # noqa: E402
from tests.support.kinds import TYPICAL, formats_of, literals  # noqa: E402
from tests.support.parsing.degenerate_cases import written  # noqa: E402
from tests.support.parsing.oracle import TOOL_SETS, check  # noqa: E402
from tests.support.samples import SAMPLES  # noqa: E402

PIECES = re.compile(r"<[^<>]*>|\w+|.", re.DOTALL)
WORDS = [
    *("null", "None", "true", "True", "NaN", "1e999", "-0.0", "007", "[]", "{}", '""', "'''"),
    *("\\u0000", "\\ud83c", '\\"', "\\x41", "\n\n", "é", "🌊", "\udc80", "\ufeff", "\U0010ffff"),
    *"{}[]()\"'\\<>/:,=; \n",
    *(
        "arguments",
        "parameters",
        "input",
        "name",
        "item",
        "find",
        "save",
        "&amp;",
        "```json\n",
        "`",
    ),
]
READING = ("tools", "in_reasoning", "finish_reason", "drop_unknown_tools", "recovery")
AWKWARD = {"q": 'a <b> "c"\n\\', "a": [[], {}, "", -1.5e-7, True], "arguments": {"n": 2}}


def encode(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def decode(data: bytes) -> str:
    return data.decode(errors="surrogateescape")


def case_of(data: bytes, formats: list[str]) -> tuple[str, str, dict[str, object]]:
    which, flags, cut, step = data[:4].ljust(4, b"\0")
    text = decode(data[4:])
    options = {
        "tools": TOOL_SETS[flags & 3],
        "in_reasoning": not flags & 4,
        "finish_reason": "length" if flags & 8 else "stop",
        "stream_arguments": not flags & 16,
        "drop_unknown_tools": bool(flags & 32),
        "recovery": ("safe", "safe", "none", "eager")[flags >> 6],
        "cut": len(text) * cut // 255,
        "step": step % 16 + 1,
    }
    return text, formats[which % len(formats)], options


@cache
def words_of(format: str) -> list[str]:
    """Regular expressions give no coverage, so the fuzzer has to be told the markers."""
    return sorted({*WORDS, *literals(toolwire.get_format(format))} - {""})


def mutate(formats: list[str], data: bytes, max_size: int, seed: int) -> bytes:
    """Mostly delete, insert or copy whole markers and words: changed bytes only break them."""
    chance = random.Random(seed)
    if len(data) < 4 or chance.random() < 0.2:
        return atheris.Mutate(data, max_size)
    text, format, _ = case_of(data, formats)
    pieces = PIECES.findall(text)
    for _ in range(chance.randint(1, 3)):
        source = chance.choice([pieces, PIECES.findall(SAMPLES[format])])
        start, at = chance.randint(0, len(source)), chance.randint(0, len(pieces))
        copied = source[start : start + chance.choice([1, 2, 5, 20])]
        new = chance.choice([[], copied, [chance.choice(words_of(format))]])
        pieces[at : at + chance.choice([0, 0, 1, 1, 3, 10])] = new
    return (data[:1] + chance.randbytes(3) + encode("".join(pieces)))[:max_size]


def prepare(folder: Path, formats: list[str]) -> None:
    """Write the seeds and the dictionary."""
    (folder / "corpus").mkdir(parents=True, exist_ok=True)
    words: set[str] = set()
    for number, name in enumerate(formats):
        words.update(words_of(name))
        seeds = {0: SAMPLES[name], 6: written(name, AWKWARD, {})}
        for flags, text in seeds.items():
            header = bytes([number, flags, 128, 3])
            (folder / "corpus" / f"{name}-{flags}").write_bytes(header + encode(text))
    # libFuzzer takes no word of over 64 bytes.
    entries = sorted(encode(word)[:64].hex(" ").replace(" ", "\\x") for word in words)
    (folder / "dictionary").write_text("".join(f'"\\x{entry}"\n' for entry in entries))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("kind", choices=TYPICAL, help="every format of this kind is fuzzed")
    parser.add_argument("--seconds", type=int, default=600)
    parser.add_argument("--folder", type=Path, default=HERE.parent / "build" / "fuzz")
    chosen, rest = parser.parse_known_args()
    formats, folder = formats_of(chosen.kind), chosen.folder / chosen.kind
    prepare(folder, formats)

    def run(data: bytes) -> None:
        text, format, options = case_of(data, formats)
        try:
            instrumented.parse(text, format, **{key: options[key] for key in READING})
            check(text, format, **options)
        except Exception:
            shown = {key: repr(value) for key, value in options.items()}
            shown["tools"] = f"TOOL_SETS[{TOOL_SETS.index(options['tools'])}]"
            keywords = ", ".join(map("=".join, shown.items()))
            print(f"check({text!r}, {format!r}, {keywords})", file=sys.stderr)
            raise

    flags = [f"-max_total_time={chosen.seconds}", "-max_len=1000", "-timeout=10", "-len_control=0"]
    flags += [f"-dict={folder / 'dictionary'}", f"-artifact_prefix={folder}/"]
    has_input = any(not argument.startswith("-") for argument in rest)
    arguments = [sys.argv[0], *flags, *rest, *[str(folder / "corpus")] * (not has_input)]
    atheris.Setup(arguments, run, custom_mutator=partial(mutate, formats))
    atheris.Fuzz()


if __name__ == "__main__":
    main()
