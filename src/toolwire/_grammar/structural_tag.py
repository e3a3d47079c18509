"""xgrammar's structural tags, as plain dicts.

The layout of the turn becomes formats. Values become `grammar` formats, not `json_schema` ones, so
that they mean what they mean in the other dialects.
"""

from typing import Any

from .gbnf import Gbnf, only_excluded
from .nodes import (
    CallList,
    Choice,
    Lexeme,
    Literal,
    Node,
    Repeat,
    Rule,
    Sequence,
    Text,
    options_of,
    parts_of,
    sequence,
    spelled_out,
)
from .traversal import walk


class StructuralTag:
    """One grammar's tag."""

    def __init__(self, root: Node) -> None:
        self._leaves: dict[Node, str] = {}
        self.tag = {"type": "structural_tag", "format": self._format(root)}

    def _format(self, node: Node) -> dict[str, Any]:
        node = _unwrapped(node)
        if isinstance(node, Literal):
            return {"type": "const_string", "value": node.text}
        if isinstance(node, Text) and (excludes := only_excluded(node)):
            if node.most is None:
                return {"type": "any_text", "excludes": excludes}
            if node.source is not None:
                return {"type": "any_text", "excludes": excludes, "max_chars": node.most}
        if isinstance(node, CallList):
            return self._call_list(node)
        if isinstance(node, Sequence | Choice) and _is_layout(node):
            kind = "sequence" if isinstance(node, Sequence) else "or"
            return {"type": kind, "elements": [self._format(item) for item in node.items]}
        if isinstance(node, Repeat) and _is_layout(node):
            if (node.least, node.most) == (0, 1):
                return {"type": "optional", "content": self._format(node.item)}
            bounds = {"min": node.least, "max": -1 if node.most is None else node.most}
            return {"type": "repeat", **bounds, "content": self._format(node.item)}
        if node not in self._leaves:
            self._leaves[node] = Gbnf(node, for_xgrammar=True).text
        return {"type": "grammar", "grammar": self._leaves[node]}

    def _call_list(self, calls: CallList) -> dict[str, Any]:
        """vLLM sets `stop_after_first` on each `tags_with_separator`, so only calls are in one."""
        tags = []
        for call in options_of(_unwrapped(calls.item)):
            parts = list(parts_of(_unwrapped(call)))
            begin = first.text if isinstance(first := parts[0], Literal) else ""
            parts = parts[bool(begin) :]
            end = last.text if parts and isinstance(last := parts[-1], Literal) else ""
            inside = sequence(*parts[: -1 if end else None])
            if not end and _holds_text(inside):  # xgrammar wants to know what ends such a tag
                return self._format(spelled_out(calls))
            tags.append(
                {"type": "tag", "begin": begin, "content": self._format(inside), "end": end}
            )
        return {
            "type": "tags_with_separator",
            "tags": tags,
            "separator": calls.separator,
            "at_least_one": True,
        }


def _unwrapped(node: Node) -> Node:
    if isinstance(node, Rule) and node.is_markup:
        return _unwrapped(node.body)
    return _unwrapped(node.item) if isinstance(node, Lexeme) else node


def _holds_text(node: Node) -> bool:
    """Whether it holds free text or calls, which xgrammar handles best as formats."""
    return any(
        (isinstance(part, Text) and part.excludes) or (isinstance(part, Rule) and part.is_markup)
        for part in walk(node)
    )


def _is_layout(node: Node) -> bool:
    is_literal = all(
        isinstance(p, Literal | Sequence | Choice | Repeat | Lexeme) for p in walk(node)
    )
    return is_literal or _holds_text(node)
