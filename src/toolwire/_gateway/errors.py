"""What can go wrong with a request, in terms that any protocol can report."""

from collections.abc import Sequence
from typing import Any, Self

from .._core.errors import ToolwireError
from .._core.events import Diagnostic


class GatewayError(ToolwireError):
    """A failed request. `code` is from a closed set, and `param` names the field at fault."""

    def __init__(
        self,
        status: int,
        code: str,
        message: str,
        *,
        param: str | None = None,
        headers: dict[str, str] | None = None,
        diagnostics: Sequence[Diagnostic] = (),
    ) -> None:
        super().__init__(message)
        self.status, self.code, self.param = status, code, param
        self.headers, self.diagnostics = headers, diagnostics

    def __reduce__(self) -> tuple[Any, ...]:
        return GatewayError, (self.status, self.code, str(self)), vars(self)


class ContextError(GatewayError):
    """The request does not fit the model's context. The counts are tokens, where known."""

    def __init__(self, message: str, prompt: int | None, context: int | None) -> None:
        super().__init__(400, "context_length_exceeded", message)
        self.prompt, self.context = prompt, context
        self.room = context - prompt if prompt and context else None
        """What is left for the output."""

    def __reduce__(self) -> tuple[Any, ...]:
        return ContextError, (str(self), self.prompt, self.context)


class Notice(str):
    """One of a response's `warnings`. It may quote the request, so the log has only its `kind`."""

    kind: str

    def __new__(cls, kind: str, text: str) -> Self:
        notice = super().__new__(cls, text)
        notice.kind = kind
        return notice

    def __reduce__(self) -> tuple[Any, ...]:
        return Notice, (self.kind, str(self))


def invalid(param: str, reason: str, code: str = "invalid_request") -> GatewayError:
    return GatewayError(400, code, f"{param}: {reason}", param=param)


def backend_failed(reason: str) -> GatewayError:
    return GatewayError(502, "backend_error", f"the backend {reason}")
