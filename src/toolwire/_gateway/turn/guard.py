"""The step before a prompt is made: markers in the request's text are broken, or refused."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from ..._core.description import Format
from ..offload import HelperPool
from ..task import Task
from .brackets import Brackets, bracketed, brackets_of
from .breaks import refuse, with_breaks, with_invisible_breaks
from .constraint import Constraint
from .markers import candidates_in, known_markers, likely_markers, output_markers, searchable

_QUICKLY_SEARCHED, _QUICKLY_BROKEN = 2**18, 2**16  # bytes of a request


class MarkerGuard(NamedTuple):
    helpers: HelperPool
    refuses: bool
    brackets: frozenset[Brackets] = frozenset()
    """Those of the template that the task is for."""

    async def for_chat(self, constraint: Constraint, format: Format) -> Constraint:
        """The whole step, for a route that takes messages and has no tokenizer to ask."""
        task, known = constraint.task, known_markers(format)
        guard = self._replace(brackets=brackets_of(format))
        markers = likely_markers(await guard.candidates(task, known), known)
        return Constraint(await guard.broken(task, format, markers)) if markers else constraint

    async def for_feedback(self, task: Task, format: Format) -> Task:
        """For a task that now quotes the model. The markup of its turn stays, to be imitated.

        The `breaks` are only those that this adds.
        """
        known = known_markers(format)
        guard = self._replace(refuses=False, brackets=brackets_of(format))
        markers = likely_markers(await guard.candidates(task, known), known)
        if markers := markers.difference(output_markers(format)):
            return await guard.broken(task, format, markers)
        return replace(task, breaks=())

    async def candidates(self, task: Task, known: Iterable[str]) -> set[str]:
        is_small = task.size < _QUICKLY_SEARCHED
        return await self.helpers.run(is_small, _candidates, task, known, self.brackets)

    async def broken(
        self, task: Task, format: Format, markers: frozenset[str], insert: str | None = None
    ) -> Task:
        """Without an `insert`, the breaks are invisible, and the task lists them."""
        is_small = task.size < _QUICKLY_BROKEN
        arguments = task, format, markers, self.brackets
        if self.refuses:
            await self.helpers.run(is_small, refuse, *arguments)
        if insert is None:
            return await self.helpers.run(is_small, with_invisible_breaks, *arguments)
        return await self.helpers.run(is_small, with_breaks, *arguments, insert)


def _candidates(task: Task, known: Iterable[str], brackets: frozenset[Brackets]) -> set[str]:
    return candidates_in(f"{searchable(task)}\n{bracketed(task, brackets)}", known)
