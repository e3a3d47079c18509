"""What the README repeats is what its sources say."""

import re

from tests import ROOT
from toolwire._core.limits import MAX_DEPTH, MAX_HEADER

README = " ".join((ROOT / "README.md").read_text("utf-8").split())
BENCHMARKS = (ROOT / "docs" / "benchmarks.md").read_text("utf-8")
NUMBER = r"\d+(?:[.,]\d+)*"


def rows(heading):
    """The rows under this heading of the benchmarks, each as a dict, from its first table."""
    section = BENCHMARKS.partition(f"\n### {heading}\n")[2]
    header, _, *lines = re.search(r"(?m)(^\|.*\n)+", section)[0].splitlines()
    return [dict(zip(cells(header), cells(line), strict=True)) for line in lines]


def cells(line):
    return [cell.strip() for cell in line.strip("|").split("|")]


def extremes(texts):
    """The least and the greatest of the last numbers in these cells."""
    found = sorted((re.findall(NUMBER, text)[-1] for text in texts), key=float)
    return [found[0], found[-1]]


def stated(pattern):
    return list(re.search(pattern, " ".join(BENCHMARKS.split())).groups())


def measured():
    whole_calls = rows("Conformance")[0]
    assert whole_calls["Failed"] == "0"
    recovery = {row["Result"]: row for row in rows("Damaged and quoted calls")}
    streamed, whole = (
        [row for row in rows(heading) if row["Workload"] == "typical"]
        for heading in ("Streamed", "Whole")
    )
    engines = rows("Inside the engines")
    vllm, sglang = (
        [row["Typical whole, ms"] for row in engines if row["Engine"] == name]
        for name in ("vLLM", "SGLang")
    )
    return {
        "Formats": stated(r"(\d+) of vLLM's (\d+) and (\d+) of SGLang's (\d+)"),
        "Conformance": [*stated(r"suite of (\d+)"), whole_calls["Strict"]],
        "Recovery": [
            recovery["exactly the right calls"]["`safe`"].rstrip("%"),
            recovery["a call altered, with a diagnostic"]["`safe`"].rstrip("%"),
            recovery["as meant"]["Turns"].split()[0],
            recovery["a wrong call"]["`safe`"].rstrip("%"),
        ],
        "Learning": [*stated(r"learns (\d+) templates"), rows("Learning")[0]["As they are"]],
        "Speed": [
            *extremes(row["toolwire"] for row in streamed),
            *extremes(row["Speed-up"] for row in streamed),
            *extremes(row["Speed-up"] for row in whole),
        ],
        "Inside those engines": [
            *extremes(row["Typical streamed, µs a delta"] for row in engines),
            *extremes(vllm),
            *extremes(sglang),
        ],
    }


def test_every_figure_is_that_of_the_benchmarks():
    section = README.partition("## Figures")[2].partition("## ")[0]
    figures = re.findall(r"- \*\*(.*?):\*\*(.*?)(?=- \*\*|$)", section)
    assert {title: re.findall(NUMBER, text) for title, text in figures} == measured()


def test_the_limits_are_those_of_the_rules_and_the_source():
    limits = f"nested {MAX_DEPTH} deep, and a name or header may have {MAX_HEADER:,} characters"
    assert limits in README
    assert limits in (ROOT / "docs" / "rules.md").read_text("utf-8")


def test_ci_runs_the_test_command():
    (command,) = re.findall(r"(?m)^python3 .*pytest.*$", (ROOT / "README.md").read_text("utf-8"))
    assert command.replace(" && ", "\n") in (ROOT / ".ci" / "run").read_text("utf-8")


def test_the_example_is_the_bundled_one():
    example = (ROOT / "examples" / "deepseek_v32.txt").read_text("utf-8")
    assert example.rstrip() in (ROOT / "README.md").read_text("utf-8")


def test_every_page_is_listed():
    pages = sorted(page.name for page in (ROOT / "docs").glob("*.md"))
    assert sorted(re.findall(r"\]\(docs/(\S+?)\)", README.partition("## Docs")[2])) == pages
