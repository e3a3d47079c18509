"""JSON text checked against a schema, as tools' authors write schemas: in a mix of drafts.

jsonschema does the work, with some keywords replaced so that they take any draft's spelling and
linear time. Schemas come from clients, so steps and patterns are bounded. A keyword that cannot be
applied is passed over, and the rest is still checked.
"""

import json
import re
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from time import process_time
from typing import Any, NamedTuple, TypeAlias

from ._core.schema import Schema

Search: TypeAlias = Callable[[str, str], object]
_Keyword: TypeAlias = Callable[[Any, Any, Any, Schema], Iterable[Any] | None]
"""jsonschema's: from a validator, the keyword's value, an instance and the schema, to errors."""

_STEPS, _STEPS_PER_CHARACTER = 20_000, 10
_BRANCHING = ("$ref", "$dynamicRef", "$recursiveRef", "allOf", "anyOf", "oneOf")
_NEGATING = ("not", "oneOf", "if", "contains", "unevaluatedItems", "unevaluatedProperties")
"""Keywords that can fail because a part was passed over."""

_PATTERN_SECONDS = 1
_MAX_PATTERN_SIZE = 20_000
_PATTERN_PIECE = re.compile(r"\\.|\[(?:\\.|[^]\\])*\]?|\{\d+|.", re.DOTALL)


@dataclass(frozen=True)
class InvalidValue:
    """The value breaks its schema."""

    path: str
    reason: str

    def __str__(self) -> str:
        return f"at {self.path!r}: {self.reason[:200]}"


@dataclass(frozen=True)
class UnusableSchema:
    """Some of the schema could not be applied, and the value breaks nothing else."""

    reason: str

    def __str__(self) -> str:
        return f"the schema could not be applied: {self.reason[:200]!r}"


def violation(
    arguments: str, schema: Schema, search: Search | None = None
) -> InvalidValue | UnusableSchema | None:
    """Why the arguments cannot be called valid, or None if they are. `search` runs patterns."""
    check = _Check(schema, _STEPS + _STEPS_PER_CHARACTER * len(arguments))
    try:
        validator = check.validator(search or check.search)
        error = next(validator.iter_errors(json.loads(arguments)), None)
    except Exception as failure:  # noqa: BLE001 - jsonschema raises anything on a faulty schema
        return UnusableSchema(str(failure))
    if error is not None:
        return InvalidValue(error.json_path, error.message)
    return UnusableSchema(check.first_fault) if check.faults else None


class _TooManyStepsError(Exception):
    pass


class _Followed(NamedTuple):
    schema: Schema
    """Kept so that no other object gets its `id`."""
    error: tuple[str, tuple[str | int, ...]] | None
    """A message and a path. jsonschema's own errors change as they are passed up."""
    is_whole: bool


class _Check:
    """One run of a validator: what is left of its bounds, and what it had to pass over."""

    def __init__(self, schema: Schema, steps: int) -> None:
        self._schema, self._steps, self._seconds = schema, steps, float(_PATTERN_SECONDS)
        self.faults, self.first_fault = 0, ""

    def validator(self, search: Search) -> Any:
        # Imported here because they take longer to load than the rest of the package.
        from jsonschema import Draft202012Validator
        from jsonschema.validators import extend, validator_for
        from referencing import Registry

        draft = validator_for(self._schema, default=Draft202012Validator)
        keywords = draft.VALIDATORS | _number_keywords() | _array_keywords()
        keywords |= _lookup_keywords() | _pattern_keywords(search, self._schema)
        keywords["$ref"] = self._once(keywords["$ref"])
        guarded = {name: self._guarded(name, keyword) for name, keyword in keywords.items()}
        kind = extend(draft, guarded)  # type: ignore[no-untyped-call]
        evolve, descend = kind.evolve, kind.descend

        def keep_kind(validator: Any, **changes: Any) -> Any:
            """A subschema's `$schema` would bring back that draft's unguarded class."""
            if isinstance(schema := changes.get("schema"), dict) and "$schema" in schema:
                changes["schema"] = {key: schema[key] for key in schema if key != "$schema"}
            return evolve(validator, **changes)

        def descend_if_sound(validator: Any, instance: Any, schema: Any, **where: Any) -> Any:
            """Something else in a schema's place must not end the check of its siblings."""
            if isinstance(schema, dict | bool):
                return descend(validator, instance, schema, **where)
            self._pass_over(f"{schema!r:.100} is not a schema")
            return iter(())

        kind.evolve, kind.descend = keep_kind, descend_if_sound
        # With an empty registry a `$ref` to a URL is an error and not a request.
        return kind(self._schema, registry=Registry())

    def _guarded(self, name: str, keyword: _Keyword) -> _Keyword:
        def step(validator: Any, value: Any, instance: Any, schema: Schema) -> Iterator[Any]:
            self._steps -= name in _BRANCHING
            if self._steps < 0:
                raise _TooManyStepsError("it takes too many steps")  # it can branch exponentially
            if instance is None and schema.get("nullable") is True:  # OpenAPI's spelling
                return
            faults = self.faults
            try:
                # Only the first error is reported, so no more are sought.
                error = next(iter(keyword(validator, value, instance, schema) or ()), None)
            except (_TooManyStepsError, RecursionError):
                raise
            except Exception as failure:  # noqa: BLE001 - as above
                error = None
                self._pass_over(str(failure))
            if error is not None and not (name in _NEGATING and self.faults > faults):
                yield error

        return step

    def _once(self, follow: _Keyword) -> _Keyword:
        """A reference that is followed once for each instance, however many branches lead there."""
        from jsonschema import ValidationError

        results: dict[tuple[int, int], _Followed] = {}

        def reference(validator: Any, value: Any, instance: Any, schema: Schema) -> Iterator[Any]:
            place = id(schema), id(instance)
            if place not in results:
                # Until this is replaced, whatever asks again has come by a loop.
                results[place], faults = _Followed(schema, None, is_whole=False), self.faults
                error = next(iter(follow(validator, value, instance, schema) or ()), None)
                found = None if error is None else (error.message, tuple(error.path))
                results[place] = _Followed(schema, found, is_whole=self.faults == faults)
            result = results[place]
            if not result.is_whole:
                # Only the first fault is reported. If this is not a loop, that is an earlier one.
                self._pass_over(f"the reference {value!r} leads to itself")
            if result.error:
                yield ValidationError(result.error[0], path=result.error[1])

        return reference

    def _pass_over(self, fault: str) -> None:
        self.faults, self.first_fault = self.faults + 1, self.first_fault or fault

    def search(self, pattern: str, text: str) -> object:
        """Patterns are JavaScript's, and `re` lacks `\\p{L}`, `(?<name>)` and a time limit."""
        import regex

        started = process_time()
        try:
            if self._seconds <= 0 or _expanded_size(pattern) > _MAX_PATTERN_SIZE:
                raise TimeoutError
            return regex.search(pattern, text, timeout=self._seconds)
        except TimeoutError:
            raise TimeoutError(f"the pattern {pattern!r:.100} takes too long") from None
        finally:
            self._seconds -= process_time() - started


@lru_cache(maxsize=256)
def _expanded_size(pattern: str) -> int:
    """Compiling has no time limit, and writes out what a pattern must repeat."""
    groups, last = [0], 0
    for piece in _PATTERN_PIECE.findall(pattern):
        if piece == "(":
            groups.append(0)
            continue
        if piece == ")" and len(groups) > 1:
            last = groups.pop()
        elif piece == "+" or (piece[0] == "{" and piece[1:]):
            last *= max(int(piece[1:] or 1), 1)
        else:
            last = 1
        groups[-1] += last
        if groups[-1] > _MAX_PATTERN_SIZE:
            break
    return sum(groups)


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
    if isinstance(value, list | tuple):
        return tuple(map(_key, value))
    return (bool, value) if isinstance(value, bool) else value


def _lookup_keywords() -> dict[str, _Keyword]:
    """jsonschema's own go through all that the schema lists, for each instance."""
    from jsonschema import ValidationError

    enums: dict[int, set[Hashable]] = {}

    def enum(validator: Any, values: Any, instance: Any, schema: Schema) -> Iterator[Any]:
        if id(values) not in enums:
            enums[id(values)] = {*map(_key, values)}
        if _key(instance) not in enums[id(values)]:
            yield ValidationError(f"{instance!r} is not one of {values[:100]!r}")

    def properties(validator: Any, schemas: Any, instance: Any, schema: Schema) -> Iterator[Any]:
        for key in instance if isinstance(instance, dict) else ():
            if key in schemas:
                yield from validator.descend(instance[key], schemas[key], path=key)

    return {"enum": enum, "properties": properties}


def _pattern_keywords(search: Search, root: Schema) -> dict[str, _Keyword]:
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

    has_patterns = cache(lambda: "'patternProperties'" in repr(root))

    def unevaluated(validator: Any, value: Any, instance: Any, schema: Schema) -> Any:
        if has_patterns():  # jsonschema would run them itself, without a bound
            raise ValueError("unevaluatedProperties is not checked beside patternProperties")
        check = Draft202012Validator.VALIDATORS["unevaluatedProperties"]
        return check(validator, value, instance, schema)

    return {
        "pattern": pattern,
        "patternProperties": by_pattern,
        "additionalProperties": additional,
        "unevaluatedProperties": unevaluated,
    }
