"""How the parser treats well-formed calls among real text that its authors did not write.

Files come from the Python installation, the system's docs and the project. Each is used (a) as a
string argument, and (b) as reasoning or prose around a well-formed call. The wire text is made by
plain substitution, and read with the default settings. The outcomes, worst first:

  extra    a call is delivered that the turn did not make: a quoted one, or a duplicate
  altered  the call is delivered with other arguments
  lost     the call is not delivered
  text     the calls are right, but the reasoning or content differs, whitespace aside
  held     all is right, but the call had not begun to stream by its last character

Exits with 1 if a figure of the last line is over its limit. Needs only toolwire.
"""

import argparse
import json
import os
import random
import re
import sys
import sysconfig
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import toolwire
from benchmarks import ROOT

SHARED = Path(os.environ.get("TOOLWIRE_SHARED") or ROOT.parent / "shared")

PARAMETERS = {
    "type": "object",
    "properties": {"path": {"type": "string"}, "body": {"type": "string"}},
    "required": ["path", "body"],
}
TOOLS = [{"type": "function", "function": {"name": "save_note", "parameters": PARAMETERS}}]
PATH = "a.txt"
BODY = "A plain line of a note.\n" * 30
"""Long enough that a call which streams has begun before it ends."""
AFTER = "That is saved. I will check it next."
DELTA = 97

OUTCOMES = ("extra", "altered", "lost", "text", "held")
ORDINARY, SPELLS_MARKUP = "ORDINARY TEXT", "TEXT THAT SPELLS MARKUP"
MARKUP = re.compile(
    r"</?(think|tool_call|function|parameter|invoke|arg_key|arg_value|mm:think|minimax|dots_f)"
    r"|<\||\|>|<｜|\[/?(THINK|TOOL_CALLS|ARGS)\]|</s>|\[e~\[|<eos>|minimax\["
)
"""Text that spells a model's markup is counted apart, since it is a different question."""
SUFFIXES = (".md", ".rst", ".py", ".sh", ".html", ".json", ".txt", ".bat", ".ps1", ".sample")

Table = dict[str, Counter[str]]


class Limit(NamedTuple):
    """The greatest percentage of these outcomes, among the uses whose names have these words."""

    name: str
    group: str
    words: tuple[str, ...]
    outcomes: tuple[str, ...]
    most: float


WRONG, LOST = ("extra", "altered"), ("lost",)
LIMITS = (
    Limit("ordinary text, a wrong call", ORDINARY, (), WRONG, 0),
    Limit("lost after whole Markdown", ORDINARY, ("whole blocks", "call, prose"), LOST, 0),
    Limit("lost after any reasoning", ORDINARY, ("raw lines: reasoning, call, prose",), LOST, 0.1),
    Limit("lost after any prose", ORDINARY, ("raw lines: prose, call, prose",), LOST, 2),
    Limit("markup in a value, a wrong call", SPELLS_MARKUP, ("value",), WRONG, 0.2),
)


class Wire(NamedTuple):
    """How a format writes a turn, spelt out so that nothing here depends on `render`."""

    call: str
    """With `@P` for the path, and `@V` or `@J` for the body, raw or as JSON."""
    reasoning: tuple[str, str] | None
    """The opener, which is empty if the prompt writes it, and the closer."""
    gap: str = ""
    """What joins the content and the call."""
    content_opener: str = ""
    always_has_content: bool = False
    allows_prose_after: bool = True


def dsml(section: str) -> str:
    return (
        f'<｜DSML｜{section}>\n<｜DSML｜invoke name="save_note">\n'
        '<｜DSML｜parameter name="path" string="true">@P</｜DSML｜parameter>\n'
        '<｜DSML｜parameter name="body" string="true">@V</｜DSML｜parameter>\n'
        f"</｜DSML｜invoke>\n</｜DSML｜{section}>"
    )


JSON = '{"path": "@P", "body": @J}'
HERMES = f'<tool_call>\n{{"name": "save_note", "arguments": {JSON}}}\n</tool_call>'
QWEN_XML = (
    "<tool_call>\n<function=save_note>\n<parameter=path>\n@P\n</parameter>\n"
    "<parameter=body>\n@V\n</parameter>\n</function>\n</tool_call>"
)
M3 = "]<]minimax[>["
THINK_LINES = ("<think>\n", "\n</think>\n\n")
FORMATS = {
    "qwen3": Wire(HERMES, THINK_LINES, "\n"),
    "qwen35": Wire(QWEN_XML, ("", "\n</think>\n\n"), "\n\n"),
    "qwen3_coder": Wire(QWEN_XML, THINK_LINES, "\n\n"),
    "hermes": Wire(HERMES, THINK_LINES, "\n"),
    "glm47": Wire(
        "<tool_call>save_note<arg_key>path</arg_key><arg_value>@P</arg_value>"
        "<arg_key>body</arg_key><arg_value>@V</arg_value></tool_call>",
        ("", "</think>"),
    ),
    "kimi_k2": Wire(
        "<|tool_calls_section_begin|><|tool_call_begin|>functions.save_note:0"
        f"<|tool_call_argument_begin|>{JSON}<|tool_call_end|><|tool_calls_section_end|>",
        ("", "</think>"),
    ),
    "kimi_k3": Wire(
        '<|open|>tools<|sep|><|open|>call tool="save_note" index="1"<|sep|>'
        '<|open|>argument key="path" type="string"<|sep|>@P<|close|>argument<|sep|>'
        '<|open|>argument key="body" type="string"<|sep|>@V<|close|>argument<|sep|>'
        "<|close|>call<|sep|><|close|>tools<|sep|><|close|>message<|sep|>",
        ("", "<|close|>think<|sep|>"),
        "<|close|>response<|sep|>",
        content_opener="<|open|>response<|sep|>",
        always_has_content=True,
        allows_prose_after=False,
    ),
    "minimax_m2": Wire(
        '<minimax:tool_call>\n<invoke name="save_note">\n<parameter name="path">@P</parameter>\n'
        '<parameter name="body">@V</parameter>\n</invoke>\n</minimax:tool_call>',
        ("", "\n</think>\n\n"),
        "\n",
    ),
    "minimax_m3": Wire(
        f'{M3}<tool_call>\n{M3}<invoke name="save_note">{M3}<path>@P{M3}</path>'
        f"{M3}<body>@V{M3}</body>{M3}</invoke>\n{M3}</tool_call>",
        ("<mm:think>", "</mm:think>"),
    ),
    "deepseek_v32": Wire(dsml("function_calls"), ("<think>", "</think>"), "\n\n"),
    "deepseek_v4": Wire(dsml("tool_calls"), ("<think>", "</think>"), "\n\n"),
    "dots": Wire(
        '<dots_function_call>\n<invoke name="save_note">\n<parameter name="path">\n@P\n'
        '</parameter>\n<parameter name="body">\n@V\n</parameter>\n</invoke>\n</dots_function_call>',
        THINK_LINES,
        "\n",
    ),
    "gpt_oss": Wire(
        f"<|channel|>commentary to=functions.save_note <|constrain|>json<|message|>{JSON}",
        ("<|channel|>analysis<|message|>", "<|end|><|start|>assistant"),
        "<|end|><|start|>assistant",
        content_opener="<|channel|>commentary<|message|>",
        allows_prose_after=False,
    ),
    "gemma4": Wire(
        '<|tool_call>call:save_note{path:<|"|>@P<|"|>,body:<|"|>@V<|"|>}<tool_call|>',
        ("<|channel>thought\n", "\n<channel|>"),
    ),
    "mistral": Wire(
        f"[TOOL_CALLS]save_note[ARGS]{JSON}", ("[THINK]", "[/THINK]"), allows_prose_after=False
    ),
    "llama3_json": Wire(
        f'<|python_tag|>{{"name": "save_note", "parameters": {JSON}}}',
        None,
        allows_prose_after=False,
    ),
}


class Parts(NamedTuple):
    """What a turn says."""

    reasoning: str | None = None
    before: str = ""
    value: str = BODY
    after: str = ""
    has_call: bool = True

    def given(self) -> dict[str, Any]:
        return {k: v for k, v in self._asdict().items() if v != self._field_defaults[k]}


def written(wire: Wire, parts: Parts) -> tuple[str, str] | None:
    """The text up to the call's end, and the rest. None if the format cannot say it."""
    if parts.reasoning is not None and wire.reasoning is None:
        return None
    if parts.after and not wire.allows_prose_after:
        return None
    opener, closer = wire.reasoning or ("", "")
    text = ""
    if parts.reasoning is not None or not opener:
        text += f"{opener}{parts.reasoning or ''}{closer}"
    if parts.before or wire.always_has_content:
        gap = wire.gap if parts.has_call or wire.always_has_content else ""
        text += f"{wire.content_opener}{parts.before}{gap}"
    if parts.has_call:
        holes = {"@P": PATH, "@V": parts.value, "@J": json.dumps(parts.value, ensure_ascii=False)}
        text += re.sub("@[PVJ]", lambda hole: holes[hole[0]], wire.call)
    return text, parts.after and f"\n{parts.after}"


def read(format: str, head: str, rest: str) -> tuple[toolwire.Turn, bool]:
    """The turn, and whether a call had begun by the end of the head."""
    parser = toolwire.Parser(format, tools=TOOLS)
    events = [e for at in range(0, len(head), DELTA) for e in parser.feed(head[at : at + DELTA])]
    parser.feed(rest)
    parser.finish()
    return parser.turn, any(isinstance(event, toolwire.CallStart) for event in events)


def judge(turn: toolwire.Turn, has_begun: bool, parts: Parts) -> str:
    meant = [("save_note", {"path": PATH, "body": parts.value})] * parts.has_call
    made = [(call.name, json.loads(call.arguments)) for call in turn.tool_calls]
    if len(made) != len(meant):
        return "extra" if len(made) > len(meant) else "lost"
    if made != meant:
        return "altered" if made[0][0] == "save_note" else "extra"
    pairs = (turn.reasoning, parts.reasoning), (turn.content, parts.before + parts.after)
    if any(squeezed(found) != squeezed(wanted) for found, wanted in pairs):
        return "text"
    return "ok" if has_begun or not meant else "held"


def squeezed(text: str | None) -> str:
    return "".join((text or "").split())


def is_script(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(9) == b"#!/bin/sh"


def files(project: Path, templates: Path) -> dict[str, list[Path]]:
    """The files of each kind. A folder that is absent has none."""
    roots = {Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib")}
    roots |= {Path("/usr/share/doc"), Path("/usr/share/git-core")}
    found = {path for root in roots for path in root.rglob("*") if "toolwire" not in str(path)}
    every = sorted(path for path in found if path.suffix in SUFFIXES or path.name == "METADATA")

    def of(*names: str) -> list[Path]:
        return [path for path in every if path.suffix in names or path.name in names]

    return {
        "markdown": of(".md", "METADATA"),
        "python": of(".py"),
        "html": of(".html"),
        "json": of(".json"),
        "shell": [*of(".sh", ".sample"), *filter(is_script, sorted(Path("/usr/bin").glob("*")))],
        "jinja": sorted(templates.glob("*.jinja")),
        "own docs": [project / "README.md", *sorted(project.glob("docs/*.md"))],
        "own tests": [
            *sorted(project.glob("tests/**/parsing/*.py")),
            *sorted(project.glob("tests/**/formats/*.py")),
        ],
        "crlf": of(".md", ".py", ".txt", ".bat", ".ps1"),
    }


def sample(
    kinds: dict[str, list[Path]], per_kind: int, draw: random.Random
) -> Iterator[tuple[str, Path, str]]:
    """So many texts of each kind, with repeats if it has too few files."""
    for kind, paths in kinds.items():
        found = []
        for path in draw.sample(paths, len(paths)):
            try:
                text = path.read_bytes().decode()
            except (OSError, UnicodeError):
                continue
            if 400 < len(text) < 400_000 and text.count("\n") > 5:
                found.append((path, re.sub("\r?\n", "\r\n", text) if kind == "crlf" else text))
            if len(found) == per_kind:
                break
        for n in range(per_kind if found else 0):
            yield kind, *found[n % len(found)]


def lines(text: str, draw: random.Random) -> str:
    """Whole lines from anywhere in the file. A fence may be left open."""
    every = text.splitlines(keepends=True)
    at = draw.randrange(len(every))
    return "".join(every[at : at + draw.randint(2, 30)])[:3000].strip("\r\n") or "Empty."


def blocks(text: str, draw: random.Random) -> str:
    """Whole Markdown blocks, as a model writes them: every fence is closed."""
    every, fence = [""], None
    for line in text.splitlines(keepends=True):
        mark = re.match(r"\s*(`{3,}|~{3,})([^`]*)$", line)
        if mark and not fence:
            fence = mark[1]
        elif mark and mark[1].startswith(fence) and not mark[2].strip():
            fence = None
        every[-1] += line
        if not (fence or line.strip()):
            every.append("")
    closed = every[:-1] if fence else every
    usable = [block for block in closed if block.strip() and len(block) < 3000] or ["Empty."]
    at = draw.randrange(len(usable))
    return "".join(usable[at : at + draw.randint(1, 5)]).strip("\r\n")


def fenced(text: str) -> str:
    fence = "`" * max((len(run) + 1 for run in re.findall("```+", text)), default=3)
    return f"The file has this:\n\n{fence}\n{text}\n{fence}\n\nI will save a note."


def scenarios(kind: str, text: str, draw: random.Random) -> Iterator[tuple[str, Parts]]:
    yield "a  value: the file (to 30 KB)", Parts(value=text[:30_000])
    is_prose = kind in ("markdown", "own docs")
    for _ in range(3 if is_prose else 1):
        yield "a  value: some lines", Parts(value=BODY + lines(text, draw))
        forms = {"raw lines": lines(text, draw), "closed fence": fenced(lines(text, draw))}
        whole = blocks(text, draw)  # drawn for every kind, so that a seed keeps its figures
        if is_prose:
            forms["whole blocks"] = whole
        for form, piece in forms.items():
            yield f"b  {form}: reasoning, call", Parts(reasoning=piece)
            yield f"b  {form}: reasoning, call, prose", Parts(reasoning=piece, after=AFTER)
            yield f"b  {form}: prose, call", Parts(before=piece)
            yield f"b  {form}: prose, call, prose", Parts(before=piece, after=AFTER)
            yield f"b  {form}: call, prose", Parts(after=piece)
            yield f"b  {form}: answer, no call", Parts(before=piece, has_call=False)


def trials(texts: list[tuple[str, Path, str]], draw: random.Random) -> Iterator[dict[str, Any]]:
    """What became of each use of each text, in each format."""
    for kind, path, text in texts:
        for use, parts in scenarios(kind, text, draw):
            given = parts.given()
            spells = any(isinstance(part, str) and MARKUP.search(part) for part in given.values())
            for format, wire in FORMATS.items():
                if (halves := written(wire, parts)) is None:
                    continue
                turn, has_begun = read(format, *halves)
                yield {
                    "outcome": judge(turn, has_begun, parts),
                    "format": format,
                    "use": use,
                    "kind": kind,
                    "path": str(path),
                    "spells": spells,
                    "parts": given,
                    "codes": [found.code for found in turn.diagnostics],
                }


def add(tables: dict[str, Table], trial: dict[str, Any]) -> None:
    group, letter = SPELLS_MARKUP if trial["spells"] else ORDINARY, trial["use"][0]
    keys = {"use": trial["use"], "total": letter}
    keys |= {by: f"{letter}  {trial[by]}" for by in ("format", "kind")}
    for by, key in keys.items():
        tables[f"{group}, by {by}"][key][trial["outcome"]] += 1


def print_table(title: str, table: Table) -> None:
    print(f"\n{title:<48}{'turns':>7}" + "".join(f"{outcome:>14}" for outcome in OUTCOMES))
    for key, counts in sorted(table.items()):
        total, numbers = counts.total(), (counts[outcome] for outcome in OUTCOMES)
        cells = (f"{n:>6} {100 * n / total:6.2f}%" if n else f"{'-':>14}" for n in numbers)
        print(f"{key:<48}{total:>7}{''.join(cells)}")


def share(tables: dict[str, Table], limit: Limit) -> float:
    counts: Counter[str] = Counter()
    for use, found in tables[f"{limit.group}, by use"].items():
        if all(word in use for word in limit.words):
            counts += found
    return 100 * sum(counts[outcome] for outcome in limit.outcomes) / counts.total()


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--per-kind", type=int, default=60, help="files of each kind")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--product", type=Path, default=ROOT, help="whose docs and tests to use")
    parser.add_argument(
        "--templates", type=Path, default=SHARED / "data" / "templates", help="a folder of *.jinja"
    )
    parser.add_argument("--dump", default=os.devnull, help="write each failure, as JSON lines")
    chosen = parser.parse_args()
    draw = random.Random(chosen.seed)
    texts = list(sample(files(chosen.product, chosen.templates), chosen.per_kind, draw))
    tables: dict[str, Table] = defaultdict(lambda: defaultdict(Counter))
    with open(chosen.dump, "w", encoding="utf-8") as dump:
        for trial in trials(texts, draw):
            add(tables, trial)
            if trial["outcome"] != "ok":
                print(json.dumps(trial), file=dump)
    for title, table in sorted(tables.items()):
        print_table(title, table)
    paths = {path for _, path, _ in texts}
    print(f"\n{len(paths)} files, seed {chosen.seed}, {time.process_time():.0f} s of CPU")
    figures = {limit: share(tables, limit) for limit in LIMITS}
    print("; ".join(f"{limit.name} {got:.2f}% ({limit.most})" for limit, got in figures.items()))
    sys.exit(any(got > limit.most for limit, got in figures.items()))


if __name__ == "__main__":
    main()
