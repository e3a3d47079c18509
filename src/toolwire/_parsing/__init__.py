"""From text or token ids to a turn. The rest of toolwire imports only this module."""

from .outline import Start
from .output import Policy
from .prompt import has_turns, last_turn, start_of, start_of_options, start_shown
from .repairs import LEVELS, Recovery, Repair, recovery_level
from .scan.machine import MAX_PASSED
from .scan.roles import ROLES
from .spans import NO_QUICK_LANES, SpanParser
from .tokens.decoder import Decoder, TokenOffsets
from .turn import FINISHED, TurnParser

__all__ = [
    "FINISHED", "LEVELS", "MAX_PASSED", "NO_QUICK_LANES", "ROLES", "Decoder", "Policy", "Recovery",
    "Repair", "SpanParser", "Start", "TokenOffsets", "TurnParser", "has_turns", "last_turn",
    "recovery_level", "start_of", "start_of_options", "start_shown",
]  # fmt: skip
