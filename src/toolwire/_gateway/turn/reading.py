"""How one turn's text is read: enough to read it again, here or from a recording."""

from dataclasses import dataclass

from ..._core.description import Format, without_tools
from ..._core.events import Turn
from ..._core.tools import read_tools
from ..._parsing import Policy, Recovery, Start, TurnParser
from ..task import JsonObject


@dataclass(frozen=True)
class Reading:
    format: Format
    start: Start
    tools: list[JsonObject]
    """Those that are offered. If there are none, calls are dropped."""

    reads_calls: bool
    """False for a request without tools, in whose answer their markup is text."""

    recovery: Recovery

    def parser(self, *, stream_arguments: bool = False, keeps_roles: bool = False) -> TurnParser:
        return TurnParser(
            self.format if self.reads_calls else without_tools(self.format),
            self.start,
            read_tools(self.tools),
            Policy(stream_arguments, not self.tools, recovery=self.recovery),
            keeps_roles=keeps_roles,
        )

    def parse(self, text: str, *, is_cut: bool = False) -> Turn:
        parser = self.parser()
        parser.finish("length" if is_cut else "stop", text)
        assert parser.turn is not None
        return parser.turn
