"""Cutting markup into lexemes that a greedy lexer cannot confuse."""

from collections.abc import Collection, Iterable


def prefix_free(texts: Iterable[str], markers: Collection[str]) -> dict[str, list[str]]:
    """Each text cut into pieces, such that no piece begins another.

    No cut is made in a marker: it must stay one lexeme, to outlast free text that begins like it.
    """
    wanted = set(texts) - {""}
    pieces = set(wanted)
    cuts: dict[str, int] = {}
    while fresh := _cuts(pieces, markers):
        cuts |= fresh
        pieces = (pieces - fresh.keys()) | {piece[at:] for piece, at in fresh.items()}

    def cut(text: str) -> list[str]:
        done, pending = [], [text]
        while pending:
            piece = pending.pop()
            if piece in pieces:
                done.append(piece)
            else:
                pending += piece[cuts[piece] :], piece[: cuts[piece]]
        return done

    return {text: cut(text) for text in wanted}


def _cuts(pieces: set[str], markers: Collection[str]) -> dict[str, int]:
    """For each piece that begins with another, the length of the shortest such."""
    cuts: dict[str, int] = {}
    starts: list[str] = []
    for piece in sorted(pieces):
        starts = [start for start in starts if piece.startswith(start)]
        least = max((len(m) for m in markers if piece.startswith(m)), default=0) if starts else 0
        if lengths := [len(start) for start in starts if len(start) >= least]:
            cuts[piece] = lengths[0]
        else:
            starts.append(piece)
    return cuts
