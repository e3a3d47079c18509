"""Writes formats.md from the descriptions. Run it when they change."""

import ast
import re
import statistics
from collections import Counter

import toolwire
from docs.scripts.format_notes import LEFT_OUT as NAMES_LEFT_OUT
from docs.scripts.format_notes import LIMITS, SOURCES
from tests import ROOT
from tests.support.conformance import FIXTURES
from tests.support.engine_coverage import ADJUSTED, COMPARED, LEFT_OUT, NOT_COMPARED
from tests.support.samples import SAMPLES, TOOLS
from toolwire._formats import built_in
from toolwire._formats.evidence import evidence_for

PAGE = ROOT / "docs" / "formats.md"
BUILT_IN = built_in()
NAMES = sorted({format.name for format in BUILT_IN})
FIXTURE_COUNTS = Counter(toolwire.get_format(f.reference_model).name for f in FIXTURES)

INTRODUCTION = """\
<!-- Written by `python -m docs.scripts.write_formats`. Edit that, format_notes.py or the descriptions. -->

# Formats

toolwire has {count} formats. Select one by its name, by an engine's name for its parser, or by a
model id in [any of its forms](api.md#get_format).

The median description is {lines} lines of [data](../src/toolwire/_formats), counting each definition
that it is built from, shared or not.

## What each was checked against

| Evidence | Meaning |
|---|---|
| fixtures | So many of canitoolcall 0.1.1's fixtures are replayed in the tests. |
| template, run | Turns rendered by the model's chat template were read back by `parse`. The copies were those in TRL 1.20.0, llama.cpp and Axolotl, and for Granite 4 and Hunyuan A13B the model's own. |
| template, read | A copy of the template in llama.cpp's repository, or its output in SMG's bellwether, was read, but not run. |
| port | Only another project's version of the template was read or run: vLLM's, or that of renderers or ms-swift. |
| parsers only | The markers come from the source of vLLM 0.35.0, SGLang 1.0.1 or SMG. Whitespace, stop tokens and whether the prompt opens reasoning may be wrong: give the prompt or `in_reasoning`. |

`toolwire formats` lists the evidence, and a server that is given a format of the last two kinds says so
as it starts. Evidence is for the format, not for each model listed under it. Control tokens are taken or
inferred from fixtures and other projects' code, not from the models' tokenizers. "Same calls in" names
the engines whose own parser gives the same calls for the format's sample
(`tests/integration/engines/test_same_calls.py`).

"Starts in" is where the output starts when a format is selected by its name, with no prompt.

| Format | Starts in | Evidence | Same calls in |
|---|---|---|---|
{overview}

## Engine names left out

| Name | Why |
|---|---|
{left_out}

## Each format

A sample starts after the opener of the assistant's turn and leaves out the stop token. Where the
format has a place for them, it holds the reasoning `Plan.`, the content `Ok.` and the call
`find(q="tea", n=2)`. The [rules](rules.md) and their limits hold for all.
"""  # noqa: E501


def description_lines():
    """Each format's length: its definition and all those that it refers to, however remotely."""
    modules = {
        path.stem: ast.parse(path.read_text("utf-8")).body
        for path in (ROOT / "src/toolwire/_formats").glob("*.py")
    }
    scopes = {module: {} for module in modules}
    for module, statements in modules.items():
        for node in statements:
            if isinstance(node, ast.FunctionDef):
                scopes[module][node.name] = module, node
            elif isinstance(node, ast.Assign):
                scopes[module] |= dict.fromkeys(names_in(node.targets[0]), (module, node))
    for module, statements in modules.items():
        for node in statements:
            if isinstance(node, ast.ImportFrom) and node.level == 1 and node.module:
                scopes[module] |= {a.name: scopes[node.module][a.name] for a in node.names}

    def reach(module, node):
        used = {scopes[module][name] for name in names_in(node) if name in scopes[module]}
        return {node}.union(*[reach(*other) for other in used if other[1] is not node])

    return {
        keyword.value.value: sum(n.end_lineno - n.lineno + 1 for n in reach(module, node))
        for module, statements in modules.items()
        for node in statements
        for keyword in ast.walk(node)
        if isinstance(keyword, ast.keyword) and keyword.arg == "name"
    }


def names_in(node):
    return [found.id for found in ast.walk(node) if isinstance(found, ast.Name)]


def evidence(name):
    label, count = evidence_for(name).label, FIXTURE_COUNTS[name]
    fixtures = [f"{count} fixture{'s' * (count > 1)}"] if count else []
    return "; ".join(fixtures if label == "fixtures" else [*fixtures, label])


def engines(name):
    found = dict.fromkeys(parser.split()[0] for parser in COMPARED.get(name, ()))
    return ", ".join(found) or f"not compared: {NOT_COMPARED[name]}"


def overview_row(name):
    start = "reasoning" if toolwire.get_format(name).starts_in_reasoning else "content"
    return f"| [{name}](#{name}) | {start} | {evidence(name)} | {engines(name)} |"


def code(texts):
    return ", ".join(f"`{text}`" for text in texts)


def sample(name):
    turn = toolwire.parse(SAMPLES[name], name, tools=TOOLS, in_reasoning=True).to_openai()
    turn["tool_calls"] = turn.get("tool_calls", [])[:1]
    text = toolwire.render(turn, name, in_reasoning=False)
    fence = "`" * max(3, *[len(run) + 1 for run in re.findall("`*", text)])
    return f"{fence}text\n{text}\n{fence}"


def comparison_notes(parser_names):
    """What kept an engine's parser for this format from reading the sample as it is."""
    for notes, result in (
        (ADJUSTED, "was compared on a changed sample"),
        (LEFT_OUT, "was not run"),
    ):
        for parser, reason in notes.items():
            engine, name = parser.split()
            if name in parser_names:
                yield f"{engine}'s `{name}` {result}: it {reason}."


def section(name):
    variants = [format for format in BUILT_IN if format.name == name]
    aliases = [alias for variant in variants for alias in variant.aliases]
    facts = [f"Also named {code(aliases)}."] if aliases else []
    for opens, title in ((False, "Models"), (True, "Models whose default prompt opens reasoning")):
        if models := [m for v in variants if v.starts_in_reasoning == opens for m in v.models]:
            facts.append(f"{title}: {code(models)}.")
    facts += [*LIMITS.get(name, ()), *comparison_notes([name, *aliases])]
    facts += [f"Sources: {SOURCES[name]}."] if name in SOURCES else []
    bullets = "".join(f"- {fact}\n" for fact in facts)
    return f"\n### {name}\n\n{sample(name)}\n" + (bullets and f"\n{bullets}")


def page():
    introduction = INTRODUCTION.format(
        count=len(NAMES),
        lines=f"{statistics.median(description_lines().values()):g}",
        overview="\n".join(map(overview_row, NAMES)),
        left_out="\n".join(f"| {names} | {why} |" for names, why in NAMES_LEFT_OUT.items()),
    )
    return introduction + "".join(map(section, NAMES))


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8", newline="\n")
