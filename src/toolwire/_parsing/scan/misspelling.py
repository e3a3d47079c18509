"""A marker with one character wrong, missing or doubled. A control inside it counts as one."""

import re

from .patterns import Either, Not, Pattern, Run, either

_TELLS = re.compile(r"[^\w\s`][^$\n]{4,60}")
MASKS = "\ud800-\ud87f"  # in ids, one ends a marker that is spelled in ordinary tokens, so is text
_ENDS = Not(f"[a-z_:>{MASKS}-]")  # `</thinking>` is another tag
_WRONG_END = Run(rf"[^\s<{{\[\0>{MASKS}]", 1, 1), Not(r"[^\s<{\[]")


def with_other_bars(marker: str) -> list[str]:
    """With look-alike or doubled bars throughout."""
    texts = [re.sub("[|｜]", bar, marker) for bar in ("|", "｜", "||", "｜｜")]
    return [text for text in texts if text != marker]


def misspellings(marker: str, controls: tuple[str, ...], *, intact: int = 2) -> Pattern:
    """Empty unless they can be told from words. The first `intact` characters have no slip."""
    if not _TELLS.fullmatch(marker):
        return ()
    parts = [control for control in controls if control in marker != control]
    first = marker[: min(intact, 1)]
    texts = [
        marker + marker[-1],
        *with_other_bars(marker),
        *[marker.replace(c, c * n, 1) for n in (2, 0) for c in parts],
    ]
    whole: list[Pattern] = [
        (text[len(first) :], *[_ENDS] * text[-1].isalnum())
        for text in texts
        if text.startswith(first) and text not in controls
    ]
    # Where tokens are numbered, one is a character away from the next.
    alike = [
        c for c in controls if re.sub(r"\d", "0", c) == re.sub(r"\d", "0", marker) and c != marker
    ]
    exact = Not("|".join(re.escape(text[len(first) :]) for text in (marker, *alike)))
    slips = _slips(marker, controls, intact, len(marker))
    return first, either((exact, marker[len(first) : intact], slips), *whole)


def _slips(marker: str, controls: tuple[str, ...], start: int, end: int) -> Either:
    """Of this part of the marker. Taking it by halves keeps the expression short."""
    if (half := (start + end) // 2) > start:
        early, late = _slips(marker, controls, start, half), _slips(marker, controls, half, end)
        return either((early, marker[half:end]), (marker[start:half], late))
    if end < len(marker):
        masks = MASKS * marker[:end].endswith(controls)
        return either((marker[start] * 2,), (Run(f"[^\n\0{masks}]", 1, 1),), ())
    ends = _ENDS if re.search(r"\w>\Z", marker) else Not(f"[{MASKS}]")
    return either(_WRONG_END, (Run(r"[)\]}]", 1, 1),), (ends,))
