"""What starts a turn, on either kind of backend."""

import logging

from ..._core.description import Format
from ..task import JsonObject, Task
from .choices import Choices
from .constraint import Constraint
from .generation import Attempt, Generation, Notes
from .guard import MarkerGuard
from .resources import Resources

log = logging.getLogger("toolwire")

_MAX_LOGGED_FIELDS = 256


class Generator:
    """Starts generations. Of one request it keeps only what makes the next one cheaper."""

    own_fields: frozenset[str]
    """Fields of a request that only the backend knows, and that are passed on to it."""

    def __init__(self, resources: Resources, format: Format | None) -> None:
        self.upstream, self.policies, self.format = resources.upstream, resources.policies, format
        self.metrics, self.helpers = resources.metrics, resources.helpers
        self.guard = MarkerGuard(self.helpers, self.policies.refuse_markers)
        self._resources = resources
        self._logged_fields: set[str] = set()

    async def start(self, task: Task) -> Generation:
        """Returns once the backend has accepted the request."""
        self._log_ignored(task)
        notes: Notes = {"unenforced": [], "warnings": []}
        attempt = await self.begin(Constraint(task), notes)
        has_choices = "n" in task.chat_fields or task.wants_logprobs or task.wants_ids
        return (Choices if has_choices else Generation)(attempt, notes, self._resources)

    async def begin(self, constraint: Constraint, notes: Notes) -> Attempt:
        raise NotImplementedError

    async def count(self, task: Task) -> int:
        """The tokens of a task's prompt."""
        raise NotImplementedError

    async def default_sampling(self, model: str) -> JsonObject:
        """What the backend uses for the fields that a request leaves out, as far as it tells."""
        return {}

    def _log_ignored(self, task: Task) -> None:
        for name in task.extras.keys() - self.own_fields:
            name = name[:100]
            if name not in self._logged_fields and len(self._logged_fields) < _MAX_LOGGED_FIELDS:
                self._logged_fields.add(name)
                log.warning("requests have %r, which is ignored", name)
