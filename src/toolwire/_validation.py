"""Arguments checked against their tool's schema, on request."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ._core.schema import Schema

_STEPS, _STEPS_PER_CHARACTER = 20_000, 10
_BRANCHING = ("$ref", "$dynamicRef", "$recursiveRef", "allOf", "anyOf", "oneOf")


@dataclass(frozen=True)
class InvalidValue:
    """The value breaks its schema."""

    path: str
    reason: str

    def __str__(self) -> str:
        return f"at {self.path!r}: {self.reason[:200]}"


@dataclass(frozen=True)
class UnusableSchema:
    """Nothing is known of the value, and that is not the model's fault."""

    reason: str

    def __str__(self) -> str:
        return f"the schema could not be applied: {self.reason[:200]!r}"


def violation(arguments: str, schema: Schema) -> InvalidValue | UnusableSchema | None:
    """Why the arguments cannot be called valid, or None if they are."""
    # Imported here because they take longer to load than the rest of the package.
    from jsonschema import Draft202012Validator
    from jsonschema.validators import extend, validator_for
    from referencing import Registry

    steps = iter(range(_STEPS + _STEPS_PER_CHARACTER * len(arguments)))

    def counted(check: Callable[..., Any]) -> Callable[..., Any]:
        def step(*given: Any) -> Any:
            if next(steps, None) is None:  # a small schema can branch exponentially
                raise TimeoutError("it takes too many steps")
            return check(*given)

        return step

    try:
        kind = validator_for(schema, default=Draft202012Validator)
        checks = {k: counted(check) for k, check in kind.VALIDATORS.items() if k in _BRANCHING}
        # Without its `$schema`, a reference to the root does not go back to the uncounted class.
        schema = {key: value for key, value in schema.items() if key != "$schema"}
        # With an empty registry a `$ref` to a URL is an error and not a request.
        validator = extend(kind, checks)(schema, registry=Registry())  # type: ignore[no-untyped-call]
        error = next(validator.iter_errors(json.loads(arguments)), None)
    except Exception as failure:  # noqa: BLE001 - jsonschema raises anything on a faulty schema
        return UnusableSchema(str(failure))
    return None if error is None else InvalidValue(error.json_path, error.message)
