"""`explain --html`: a summary as one web page.

All text from a file goes through `_text`. Besides that, the page's policy lets it load nothing,
and run only its own script, which filters the turns.
"""

import json
from base64 import b64encode
from collections import defaultdict
from collections.abc import Iterator
from hashlib import sha256
from html import escape
from importlib.resources import files
from itertools import groupby

from .listing import LEGEND, glyph
from .summary import Group, Report, Summary, meaning

_OPEN_TURNS = 20
"""The others are folded at first, so that a long recording opens quickly."""

_PAGE = """\
<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{source} · toolwire explain</title>
<style>{style}</style>
<h1>{source}</h1>
<p class="quiet">{totals}. <span class="unbroken">{hidden}</span></p>
<table>
<thead><tr><th>Turns<th>Model<th>Outcome<th>Diagnostics
<tbody>
{table}
</table>
<nav>
<input type="search" aria-label="Search" placeholder="Search ids and text">
<button id="fold">Fold all</button>
<output class="quiet"></output>
<span class="legend">{legend}</span>
</nav>
<main>
{turns}
</main>
<script>{script}</script>
</html>
"""


def page_of(summary: Summary) -> str:
    style, script = (
        files(__package__).joinpath(name).read_text("utf-8") for name in ("page.css", "page.js")
    )
    table = summary.table()
    numbers = {group: number for number, (group, _) in enumerate(table)}
    shown = {report.group for report in summary.shown}
    return _PAGE.format(
        policy=f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}",
        style=style,
        script=script,
        source=_text(summary.source),
        totals=summary.totals,
        hidden=summary.hidden,
        table="\n".join(_row(group, n, numbers[group], group in shown) for group, n in table),
        legend=" ".join(f'<span class="{role}">{role}</span>' for role in LEGEND),
        turns="\n".join(
            _turn(report, numbers[report.group], position)
            for position, report in enumerate(summary.shown)
        ),
    )


def _hash(source: str) -> str:
    return f"'sha256-{b64encode(sha256(source.encode()).digest()).decode()}'"


def _text(text: str) -> str:
    """As the terminal shows it, so that no character hides or turns the others round."""
    if not text.isprintable():
        text = "".join([char if char == "\n" else glyph(char)[0] for char in text])
    return escape(text)


def _badge(outcome: str) -> str:
    kind = {"ok": "good", "length": "cut", "cancelled": "cut"}.get(outcome, "bad")
    return f'<span class="badge {kind}">{_text(outcome)}</span>'


def _row(group: Group, count: int, number: int, has_turns: bool) -> str:
    cell = f"{count:,}"
    if has_turns:
        cell = f'<label><input type="checkbox" value="{number}"> {cell}</label>'
    outcome = f'{_badge(group.outcome)} <span class="meaning">{meaning(group.outcome)}</span>'
    model, diagnostics = _text(group.model) or "–", _text(group.diagnostics)
    return f"<tr><td>{cell}<td>{model}<td>{outcome}<td><code>{diagnostics}</code>"


def _turn(report: Report, group: int, position: int) -> str:
    name = _text(report.note("id") or report.source)
    facts = " · ".join(f"<bdi>{_text(fact)}</bdi>" for fact in report.facts)
    return (
        f'<details class="turn" data-group="{group}"{" open" * (position < _OPEN_TURNS)}>'
        f'<summary>{_badge(report.outcome)} <code class="id">{name}</code> '
        f'<code class="codes">{_text(report.group.diagnostics)}</code> '
        f'<span class="facts quiet">{facts}</span></summary>'
        f"<div>{''.join(_body(report, position))}</div></details>"
    )


def _body(report: Report, position: int) -> Iterator[str]:
    reading = report.reading if report.has_output else "no output"
    yield f'<p class="quiet">{_text(f"{report.source}: {reading}; {report.ending}")}</p>'
    notes = [("error", report.note("error")), ("hint", report.hint)]
    for kind, text in [*notes, *(("warning", each) for each in report.notes("warnings"))]:
        if text:
            yield f'<p class="note {kind}"><b>{kind}</b> {_text(text)}</p>'
    if report.parsed.text:
        yield f"<pre><samp>{''.join(_listing(report, position))}</samp></pre>"
    for number, found in enumerate(report.diagnostics, 1):
        pin = f'<a class="pin" href="#d{position}-{number}">{number}</a>'
        yield f'<p>{pin} <code class="codes">{found.code}</code> {_text(found.message)}</p>'
    for call in report.parsed.turn.tool_calls:
        name, arguments = _text(call.name), _text(call.arguments)
        yield f'<p class="call">call <code class="name">{name}</code> <code>{arguments}</code></p>'
    folded = [("Discarded attempt", text) for text in report.notes("discarded")]
    if messages := report.row.get("messages"):
        folded.append(("Messages", json.dumps(messages, ensure_ascii=False, indent=2)))
    for title, text in [*folded, ("Prompt", report.note("prompt"))]:
        if text:
            listing = f"<pre><samp>{_text(text)}</samp></pre>"
            yield f'<details><summary class="quiet">{title}</summary>{listing}</details>'


def _listing(report: Report, position: int) -> Iterator[str]:
    """The text in runs of one role, with a numbered pin where each diagnostic begins."""
    text, spans = report.parsed.text, report.parsed.turn.spans or []
    roles = [span.role for span in spans for _ in range(span.start, span.end)]
    faults, pins = bytearray(len(text)), defaultdict[int, str](str)
    for number, found in enumerate(report.diagnostics, 1):
        faults[found.start : found.end] = b"\1" * (found.end - found.start)
        # A call's span may begin with the end of the line before it.
        at = found.end - len(text[found.start : found.end].lstrip("\n"))
        # The style draws the number, so that it is not copied with the text.
        pins[at] += f'<a class="pin" id="d{position}-{number}" data-n="{number}"></a>'
    start = 0
    runs = groupby(range(len(text)), lambda at: (roles[at], faults[at], pins.get(at, "")))
    for (role, is_fault, pin), offsets in runs:
        end = start + len([*offsets])
        yield f'{pin}<span class="{role}{" fault" * is_fault}">{_text(text[start:end])}</span>'
        start = end
    yield pins[len(text)]
