"""xgrammar's structural tags, as plain dicts.

The layout of the turn becomes formats. All the calls become one `grammar` format, so that tools
share their rules, and values mean what they mean in the other dialects.
"""

from functools import lru_cache
from typing import Any

from ..nodes import CallList, Choice, Literal, Node, Repeat, Sequence, Text, Unenforced
from .ebnf import Ebnf, only_excluded


class StructuralTag:
    """One grammar's tag, and the keywords that it had to leave out."""

    def __init__(self, root: Node) -> None:
        self._root = root
        self._leaves: dict[Node, Ebnf] = {}

    def formats(self) -> dict[str, Any]:
        """New dicts each time, which the caller may change."""
        return {"type": "structural_tag", "format": self._format(self._root)}

    @property
    def unenforced(self) -> list[Unenforced]:
        self.formats()
        return [note for leaf in self._leaves.values() for note in leaf.unenforced]

    def _format(self, node: Node) -> dict[str, Any]:
        if isinstance(node, Literal):
            return {"type": "const_string", "value": node.text}
        if isinstance(node, Text) and (excludes := only_excluded(node)):
            return {"type": "any_text", "excludes": excludes}
        if isinstance(node, CallList):
            # vLLM sets `stop_after_first` on each `tags_with_separator`, so only calls are in one.
            call = {"type": "tag", "begin": "", "content": self._format(node.item), "end": ""}
            return {
                "type": "tags_with_separator",
                "tags": [call],
                "separator": node.separator,
                "at_least_one": True,
            }
        if isinstance(node, Sequence | Choice):
            kind = "sequence" if isinstance(node, Sequence) else "or"
            return {"type": kind, "elements": [self._format(item) for item in node.items]}
        if isinstance(node, Repeat) and node.most == 1:
            return {"type": "optional", "content": self._format(node.item)}
        if isinstance(node, Text):
            return {"type": "grammar", "grammar": _prose(node)}
        if node not in self._leaves:
            self._leaves[node] = Ebnf(node)
        return {"type": "grammar", "grammar": self._leaves[node].text}


@lru_cache(maxsize=256)
def _prose(text: Text) -> str:
    """It is the same whatever the tools are."""
    return Ebnf(text).text
