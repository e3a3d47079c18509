"""`reasoning_details`: reasoning as a list of blocks, which OpenRouter and MiniMax want back."""

from ..task import JsonObject

_TEXT_KEYS = ("text", "summary")


def reasoning_in(delta: JsonObject) -> tuple[str, object] | None:
    """A delta's reasoning, and the field that holds it."""
    for field in ("reasoning_content", "reasoning"):
        if text := delta.get(field):
            return field, text
    texts = [block.get(key) for block in blocks_in(delta) for key in _TEXT_KEYS]
    text = "".join(each for each in texts if isinstance(each, str))
    return ("reasoning_details", text) if text else None


def blocks_in(delta: JsonObject) -> list[JsonObject]:
    blocks = delta.get("reasoning_details")
    return [each for each in blocks if isinstance(each, dict)] if isinstance(blocks, list) else []


def joined_blocks(pieces: list[JsonObject]) -> list[JsonObject]:
    """A stream's pieces as whole blocks. A signature ends its block, and signs all of it."""
    runs: list[list[JsonObject]] = []
    for piece in pieces:
        if runs and _continues(runs[-1][-1], piece):
            runs[-1].append(piece)
        else:
            runs.append([piece])
    return [_joined(run) for run in runs]


def _continues(last: JsonObject, piece: JsonObject) -> bool:
    is_same = all(last.get(key) == piece.get(key) for key in ("type", "index"))
    return is_same and not (last.get("signature") or "data" in last)


def _joined(run: list[JsonObject]) -> JsonObject:
    block = run[0] | {key: value for piece in run for key, value in piece.items() if value}
    for key in block.keys() & _TEXT_KEYS:
        block[key] = "".join(str(piece.get(key) or "") for piece in run)
    return block
