"""From text or token ids to a turn. The rest of toolwire imports only this module."""

from .output import Policy
from .prompt import has_turns, last_turn, start_of, start_of_options, start_shown
from .read.reader import Start
from .scan.machine import MAX_PASSED
from .scan.roles import ROLES, Span
from .tokens.decoder import Decoder
from .tokens.offsets import TokenOffsets
from .turn import FINISHED, TurnParser

__all__ = [
    "FINISHED", "MAX_PASSED", "ROLES", "Decoder", "Policy", "Span", "Start", "TokenOffsets",
    "TurnParser", "has_turns", "last_turn", "start_of", "start_of_options", "start_shown",
]  # fmt: skip
