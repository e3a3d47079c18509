"""What a chat route gives besides one turn: further choices, and the logprobs of their tokens."""

from collections.abc import Iterable, Sequence

from .._core.events import Event
from .._protocols.encoder import Outcome
from .task import JsonObject


class ChoiceEvents(list[Event]):
    """Events of one choice, with the logprobs of the tokens that have come since its last ones."""

    token_ids: Sequence[int] = ()
    prompt_ids: list[int] | None = None
    """The first events have them, if they were asked for."""

    def __init__(self, events: Iterable[Event], choice: int, logprobs: list[JsonObject]) -> None:
        super().__init__(events)
        self.choice, self.logprobs = choice, logprobs


class Outcomes(Outcome):
    """The first choice's outcome with the usage of all, and each one's outcome and logprobs."""

    choices: list[tuple[Outcome, list[JsonObject]]]
    token_ids: list[list[int]]
    """Those of each choice. They are empty unless they were asked for."""
    prompt_ids: list[int] | None
