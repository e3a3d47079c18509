"""Arguments checked against their tool's schema, on request."""

import json

from .._core.schema import Schema


def violation(arguments: str, schema: Schema) -> str | None:
    """Why the arguments cannot be called valid, or None if they are."""
    # Imported here because they take longer to load than the rest of the package.
    from jsonschema import Draft202012Validator
    from jsonschema.validators import validator_for
    from referencing import Registry

    try:
        kind = validator_for(schema, default=Draft202012Validator)
        # With an empty registry a `$ref` to a URL is an error and not a request.
        validator = kind(schema, registry=Registry())
        error = next(validator.iter_errors(json.loads(arguments)), None)
    except Exception as failure:  # noqa: BLE001 - jsonschema raises anything on a faulty schema
        return f"the schema could not be applied: {str(failure)[:200]!r}"
    return None if error is None else f"at {error.json_path!r}: {error.message[:200]}"
