"""Draws explain.svg from what `toolwire explain` prints. Run it when that changes."""

import os
import subprocess
import sys
from html import escape
from pathlib import Path

from rich.console import Console
from rich.text import Text

ROOT = Path(__file__).parents[2]
ARGUMENTS = "explain -f qwen35 --tools examples/tools.json examples/qwen35.txt"
COLUMNS, CELL, LINE, MARGIN = 88, 8.4, 19, 16
TEXT, BACKGROUND = "#e6edf3", "#161b22"
ANSI = {1: "#ff7b72", 2: "#7ee787", 3: "#f2cc60", 4: "#6ca4f8", 5: "#d2a8ff", 6: "#56d4dd"}
ANSI[8] = "#8b949e"


def screen():
    environment = os.environ | {"FORCE_COLOR": "1", "TERM": "xterm", "COLUMNS": str(COLUMNS)}
    environment.pop("NO_COLOR", None)
    command = [sys.executable, "-m", "toolwire", *ARGUMENTS.split()]
    shown = subprocess.check_output(command, cwd=ROOT, env=environment).decode()
    return [Text.from_ansi(line) for line in f"$ toolwire {ARGUMENTS}\n{shown}".splitlines()]


def row(number, line):
    """Each run is placed by its column, so that carets line up in any monospaced font."""
    runs, column = [], 0
    for text, style, _ in line.render(Console()):
        colour = ANSI[style.color.number] if style and style.color else TEXT
        weight = ' font-weight="bold"' if style and style.bold else ""
        if shown := text.strip():
            x = MARGIN + (column + text.index(shown)) * CELL
            runs.append(
                f'<text x="{x:.1f}" y="{MARGIN + 14 + number * LINE}" fill="{colour}"{weight} '
                f'textLength="{len(shown) * CELL:.1f}" xml:space="preserve">{escape(shown)}</text>'
            )
        column += len(text)
    return "".join(runs)


def picture():
    lines = screen()
    width, height = round(COLUMNS * CELL) + 2 * MARGIN, len(lines) * LINE + 2 * MARGIN
    rows = "\n".join(filter(None, (row(number, line) for number, line in enumerate(lines))))
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" role="img" font-size="14" '
        'font-family="Menlo, Consolas, DejaVu Sans Mono, monospace">\n'
        "<title>A model's output coloured by role, with carets under two faults</title>\n"
        f'<rect width="{width}" height="{height}" rx="8" fill="{BACKGROUND}"/>\n{rows}\n</svg>\n'
    )


if __name__ == "__main__":
    (ROOT / "docs" / "explain.svg").write_text(picture(), "utf-8")
