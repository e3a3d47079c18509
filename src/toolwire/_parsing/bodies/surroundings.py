"""What a body needs to know of the markup around it."""

from typing import NamedTuple

from ..scan import Markup
from ..scan.patterns import Pattern


class Surroundings(NamedTuple):
    markup: Markup

    after: tuple[Pattern, ...]  # how each thing that may follow the body begins

    confirmed_after: tuple[Pattern, ...]
    """The same, with what must follow a call's closer in its turn."""

    endings: tuple[tuple[Pattern, Pattern], ...]
    """Outer closers, each with what must follow before it counts as closing an open value too."""

    call_closers: tuple[Pattern, ...]

    heads: tuple[Pattern, ...]  # the heads of the calls that may come next

    openers: tuple[Pattern, ...]  # of their section

    before_closer: str  # whitespace that the template writes between the body and the call's closer
