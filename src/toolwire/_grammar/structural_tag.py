"""xgrammar's structural tags, as plain dicts.

The layout of the turn becomes formats. Values become `grammar` formats, not `json_schema` ones, so
that they mean what they mean in the other dialects.
"""

from typing import Any

from .gbnf import Gbnf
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
    walk,
)


class StructuralTag:
    """One grammar's tag."""

    def __init__(self, root: Node) -> None:
        self._leaves: dict[Node, str] = {}
        self.tag = {"type": "structural_tag", "format": self._format(root)}

    def _format(self, node: Node) -> dict[str, Any]:
        node = _unwrapped(node)
        if isinstance(node, Literal):
            return {"type": "const_string", "value": node.text}
        if isinstance(node, Text) and not (node.like or node.unlike or node.least):
            excludes = [marker.text for marker in node.excludes if isinstance(marker, Literal)]
            if len(excludes) == len(node.excludes):
                cap = {} if node.most is None else {"max_chars": node.most}
                return {"type": "any_text", "excludes": excludes, **cap}
        if isinstance(node, CallList):
            # vLLM sets `stop_after_first` on each of these, so only calls may be listed by one.
            return {
                "type": "tags_with_separator",
                "tags": [self._tag(call) for call in options_of(_unwrapped(node.item))],
                "separator": node.separator,
                "at_least_one": True,
            }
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

    def _tag(self, call: Node) -> dict[str, Any]:
        first, *rest = parts = parts_of(_unwrapped(call))
        begin, content = (first.text, rest) if isinstance(first, Literal) else ("", parts)
        # xgrammar would keep an `end` out of all text in the tag, even if it is only a bracket.
        return {
            "type": "tag",
            "begin": begin,
            "content": self._format(sequence(*content)),
            "end": "",
        }


def _unwrapped(node: Node) -> Node:
    if isinstance(node, Rule) and node.is_markup:
        return _unwrapped(node.body)
    return _unwrapped(node.item) if isinstance(node, Lexeme) else node


def _is_layout(node: Node) -> bool:
    """Whether it holds text or calls, which xgrammar handles best as formats, or only literals."""
    parts = list(walk(node))
    return any(
        (isinstance(part, Text) and part.excludes) or (isinstance(part, Rule) and part.is_markup)
        for part in parts
    ) or all(isinstance(part, Literal | Sequence | Choice | Repeat | Lexeme) for part in parts)
