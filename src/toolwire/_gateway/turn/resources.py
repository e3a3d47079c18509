"""What all the turns of a gateway share."""

from dataclasses import dataclass

from ..._parsing import Recovery
from ..metrics import Metrics
from ..offload import HelperPool
from ..upstream import Upstream

_REQUEST_SECONDS, _CHECK_SECONDS = 30, 3


@dataclass(frozen=True, kw_only=True)
class Policies:
    """The flags of `toolwire serve` that bear on a turn."""

    always_constrain: bool = False
    refuse_markers: bool = False
    stream_arguments: bool = False
    recovery: Recovery = "safe"
    regenerate: int = 1
    records: bool = False

    @property
    def retries(self) -> int:
        """A call that has been streamed cannot be replaced."""
        return 0 if self.stream_arguments else self.regenerate

    @property
    def holds_calls(self) -> bool:
        """Whether calls wait for the end of the turn, at which it may be read otherwise."""
        return bool(self.retries) or (self.recovery == "eager" and not self.stream_arguments)


class Resources:
    """What a gateway has one of, however many generators it has."""

    def __init__(self, upstream: Upstream, policies: Policies) -> None:
        self.upstream, self.policies, self.metrics = upstream, policies, Metrics()
        self.helpers = HelperPool(_REQUEST_SECONDS)
        self.check_helpers = HelperPool(_CHECK_SECONDS)
        """Apart, so that no stream waits behind new requests."""
