"""What can go wrong with a request, in terms that any protocol can report."""

from collections.abc import Sequence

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


def invalid(param: str, reason: str, code: str = "invalid_request") -> GatewayError:
    return GatewayError(400, code, f"{param}: {reason}", param=param)


def backend_failed(reason: str) -> GatewayError:
    return GatewayError(502, "backend_error", f"the backend {reason}")
