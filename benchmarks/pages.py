"""Tables, for the terminal and for docs/benchmarks.md."""

import re
from collections.abc import Mapping, Sequence

from benchmarks import ROOT

PAGE = ROOT / "docs" / "benchmarks.md"


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Markdown, padded so that it reads well as it is."""
    widths = [max(3, *map(len, column)) for column in zip(header, *rows, strict=True)]
    lines = [header, ["-" * width for width in widths], *rows]
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)


def figure(number: float) -> str:
    return f"{number:,.0f}" if number >= 99.5 else f"{number:#.2g}".rstrip(".")


def write_sections(sections: Mapping[str, str]) -> None:
    """Replace what stands between `<!-- name -->` and `<!-- end -->` on the page."""
    page = PAGE.read_text(encoding="utf-8")
    for name, text in sections.items():
        old = re.search(rf"<!-- {name} -->\n(.*?)<!-- end -->", page, re.DOTALL)
        if old is None:
            raise SystemExit(f"{PAGE} has no section <!-- {name} -->")
        page = f"{page[: old.start(1)]}\n{text}\n\n{page[old.end(1) :]}"
    PAGE.write_text(page, encoding="utf-8")
