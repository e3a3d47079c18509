"""JSON text checked against a schema, as tools' authors write schemas: in a mix of drafts."""

import json
import re
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias

from ._core.schema import Schema

Search: TypeAlias = Callable[[str, str], object]
_Keyword: TypeAlias = Callable[[Any, Any, Any, Schema], Iterable[Any] | None]
"""jsonschema's: from a validator, the keyword's value, an instance and the schema, to errors."""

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


def violation(
    arguments: str, schema: Schema, search: Search = re.search
) -> InvalidValue | UnusableSchema | None:
    """Why the arguments cannot be called valid, or None if they are. `search` runs patterns."""
    # Imported here because they take longer to load than the rest of the package.
    from jsonschema import Draft202012Validator
    from jsonschema.validators import extend, validator_for
    from referencing import Registry

    steps = iter(range(_STEPS + _STEPS_PER_CHARACTER * len(arguments)))

    def guarded(name: str, check: _Keyword) -> _Keyword:
        def step(validator: Any, value: Any, instance: Any, schema: Schema) -> Any:
            if name in _BRANCHING and next(steps, None) is None:
                raise TimeoutError("it takes too many steps")  # it can branch exponentially
            if instance is None and schema.get("nullable") is True:  # OpenAPI's spelling
                return None
            return check(validator, value, instance, schema)

        return step

    try:
        kind = validator_for(schema, default=Draft202012Validator)
        keywords = kind.VALIDATORS | _number_keywords() | _array_keywords() | _text_keywords(search)
        checks = {name: guarded(name, check) for name, check in keywords.items()}
        # Without its `$schema`, a reference to the root does not go back to the unguarded class.
        schema = {key: value for key, value in schema.items() if key != "$schema"}
        # With an empty registry a `$ref` to a URL is an error and not a request.
        validator = extend(kind, checks)(schema, registry=Registry())  # type: ignore[no-untyped-call]
        error = next(validator.iter_errors(json.loads(arguments)), None)
    except Exception as failure:  # noqa: BLE001 - jsonschema raises anything on a faulty schema
        return UnusableSchema(str(failure))
    return None if error is None else InvalidValue(error.json_path, error.message)


def _number_keywords() -> dict[str, _Keyword]:
    from fractions import Fraction

    from jsonschema import Draft4Validator, Draft202012Validator, ValidationError

    def multiple_of(validator: Any, step: Any, instance: Any, schema: Schema) -> Iterator[Any]:
        # In decimal, since in binary 19.99 is no multiple of 0.01.
        if validator.is_type(instance, "number") and Fraction(str(instance)) % Fraction(str(step)):
            yield ValidationError(f"{instance!r} is not a multiple of {step}")

    def bounds(inclusive: str, exclusive: str) -> dict[str, _Keyword]:
        """In draft 4 the second is a flag on the first. Later it is a bound of its own."""

        def check_inclusive(validator: Any, bound: Any, instance: Any, schema: Schema) -> Any:
            draft = Draft4Validator if schema.get(exclusive) is True else Draft202012Validator
            return draft.VALIDATORS[inclusive](validator, bound, instance, schema)

        def check_exclusive(validator: Any, bound: Any, instance: Any, schema: Schema) -> Any:
            check = Draft202012Validator.VALIDATORS[exclusive]
            return None if isinstance(bound, bool) else check(validator, bound, instance, schema)

        return {inclusive: check_inclusive, exclusive: check_exclusive}

    lower, upper = bounds("minimum", "exclusiveMinimum"), bounds("maximum", "exclusiveMaximum")
    return {"multipleOf": multiple_of, **lower, **upper}


def _array_keywords() -> dict[str, _Keyword]:
    from jsonschema import Draft202012Validator, ValidationError

    prefix, rest = (Draft202012Validator.VALIDATORS[name] for name in ("prefixItems", "items"))

    def items(validator: Any, value: Any, instance: Any, schema: Schema) -> Any:
        return (prefix if isinstance(value, list) else rest)(validator, value, instance, schema)

    def additional_items(validator: Any, value: Any, instance: Any, schema: Schema) -> Any:
        if not isinstance(listed := schema.get("items"), list):
            return None
        return rest(validator, value, instance, {"prefixItems": listed})

    def unique_items(validator: Any, wanted: Any, instance: Any, schema: Schema) -> Iterator[Any]:
        # jsonschema's own compares every pair.
        if wanted and isinstance(instance, list) and len({*map(_key, instance)}) < len(instance):
            yield ValidationError("the array has non-unique elements")

    return {
        "prefixItems": prefix,
        "items": items,
        "additionalItems": additional_items,
        "uniqueItems": unique_items,
    }


def _key(value: object) -> Hashable:
    """Equal for values that are equal in JSON, where 1 is 1.0 and is not true."""
    if isinstance(value, dict):
        return frozenset((name, _key(member)) for name, member in value.items())
    if isinstance(value, list):
        return tuple(map(_key, value))
    return (bool, value) if isinstance(value, bool) else value


def _text_keywords(search: Search) -> dict[str, _Keyword]:
    from jsonschema import Draft202012Validator, ValidationError

    def pattern(validator: Any, pattern: Any, instance: Any, schema: Schema) -> Iterator[Any]:
        if isinstance(instance, str) and not search(pattern, instance):
            yield ValidationError(f"{instance!r} does not match {pattern!r}")

    def by_pattern(validator: Any, patterns: Any, instance: Any, schema: Schema) -> Iterator[Any]:
        for key in instance if isinstance(instance, dict) else ():
            for each in patterns:
                if search(each, key):
                    yield from validator.descend(instance[key], patterns[each], path=key)

    def additional(validator: Any, value: Any, instance: Any, schema: Schema) -> Any:
        if isinstance(instance, dict) and (patterns := schema.get("patternProperties")):
            matched = {key: True for key in instance if any(search(p, key) for p in patterns)}
            schema = {"properties": schema.get("properties", {}) | matched}
        check = Draft202012Validator.VALIDATORS["additionalProperties"]
        return check(validator, value, instance, schema)

    return {"pattern": pattern, "patternProperties": by_pattern, "additionalProperties": additional}
