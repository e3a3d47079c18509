"""From text or token ids to a turn. The rest of toolwire imports only this module.

`compile` turns a format's description into states, once. The machine in `scan` runs them over the
text as it arrives, and holds back only what may be a marker. The generators in `read` and `bodies`
say what each marker means, as if the whole text were at hand. `quotation` tells a call from an
example of one, and `repair` finds the only reading of a call that broke.
"""

from .outline import Start
from .output import Policy
from .parser import Parser, parse
from .prompt import has_turns, last_turn, open_turn, start_of, start_of_options, start_shown
from .repairs import LEVELS, Recovery, Repair, recovery_level
from .scan.roles import ROLES
from .tokens.masks import Masks
from .tracker import ReasoningTracker
from .turn import TurnParser

__all__ = [
    "LEVELS", "ROLES", "Masks", "Parser", "Policy", "ReasoningTracker", "Recovery", "Repair",
    "Start", "TurnParser", "has_turns", "last_turn", "open_turn", "parse", "recovery_level",
    "start_of", "start_of_options", "start_shown",
]  # fmt: skip
