"""What starts a turn, on either kind of backend."""

import logging
from dataclasses import dataclass

from ..._core.description import Format
from ..._parsing import Recovery
from ..metrics import Metrics
from ..offload import HelperPool
from ..task import Task
from ..upstream import Upstream
from .checks import Checker
from .constraint import Constraint
from .generation import Attempt, Generation, Notes

log = logging.getLogger("toolwire")

_MAX_LOGGED_FIELDS = 256
_REQUEST_SECONDS, _CHECK_SECONDS = 30, 3


@dataclass(frozen=True, kw_only=True)
class Policies:
    """The flags of `toolwire serve` that bear on a turn."""

    always_constrain: bool = False
    refuse_markers: bool = False
    whole_calls: bool = False
    recovery: Recovery = "safe"
    regenerate: int = 0
    records: bool = False


class Resources:
    """What a gateway has one of, however many generators it has."""

    def __init__(self, upstream: Upstream, policies: Policies) -> None:
        self.upstream, self.policies, self.metrics = upstream, policies, Metrics()
        self.helpers = HelperPool(_REQUEST_SECONDS)
        self.check_helpers = HelperPool(_CHECK_SECONDS)
        """Apart, so that no stream waits behind new requests."""


class Generator:
    """Starts generations. Of one request it keeps only what makes the next one cheaper."""

    keeps_images = False
    own_fields: frozenset[str]
    """Fields of a request that only the backend knows, and that are passed on to it."""

    def __init__(self, resources: Resources, format: Format | None) -> None:
        self.upstream, self.policies, self.format = resources.upstream, resources.policies, format
        self.metrics, self.helpers = resources.metrics, resources.helpers
        self._check_helpers = resources.check_helpers
        self._logged_fields: set[str] = set()

    async def start(self, task: Task) -> Generation:
        """Returns once the backend has accepted the request."""
        self._log_ignored(task)
        constraint = Constraint(task)
        notes: Notes = {"unenforced": [], "warnings": []}
        checker = Checker(constraint, self._check_helpers, self.metrics)
        attempt = await self.begin(constraint, notes)
        retries = self.policies.regenerate if constraint.offered else 0
        return Generation(task, attempt, checker, notes, self.metrics, retries)

    async def begin(self, constraint: Constraint, notes: Notes) -> Attempt:
        raise NotImplementedError

    async def count(self, task: Task) -> int:
        """The tokens of a task's prompt."""
        raise NotImplementedError

    def _log_ignored(self, task: Task) -> None:
        for name in task.extras.keys() - self.own_fields:
            name = name[:100]
            if name not in self._logged_fields and len(self._logged_fields) < _MAX_LOGGED_FIELDS:
                self._logged_fields.add(name)
                log.warning("requests have %r, which is ignored", name)
