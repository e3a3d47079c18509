"""The table of repairs: what each looks for, the least level that allows it, and its diagnostic."""

from enum import Enum
from typing import Literal, TypeAlias, get_args

from .._core.errors import ToolwireError
from .._core.events import Code

Recovery: TypeAlias = Literal["none", "safe", "eager"]
LEVELS: tuple[Recovery, ...] = get_args(Recovery)


def recovery_level(name: object, source: str = "recovery") -> Recovery:
    for level in LEVELS:
        if name == level:
            return level
    raise ToolwireError(f'{source} must be "none", "safe" or "eager", not {name!r:.60}')


def allows(recovery: Recovery, least: Recovery) -> bool:
    return LEVELS.index(recovery) >= LEVELS.index(least)


class Repair(Enum):
    """Readers make some where they stand. `repair` tries the others on a call that broke."""

    def __init__(self, level: Recovery, code: Code, looks_for: str) -> None:
        self.level, self.code, self.looks_for = level, code, looks_for

    NO_OPENER = "safe", "missing_opener", "A call to a declared tool lacks its first marker."
    NO_CLOSER = (
        "safe",
        "missing_closer",
        "What follows a value, call or section implies its closer.",
    )
    ENVELOPE_BRACE = "safe", "missing_closer", "The object around whole arguments lacks its brace."
    DROPPED_MARKER = "safe", "missing_marker", "Another marker is missing, and has only one place."
    DOUBLED_MARKER = "safe", "stray_marker", "A marker stands twice in a row."
    STRAY_MARKER = "safe", "stray_marker", "A marker beside another belongs to nothing."
    MISSPELT = "safe", "misspelt_marker", "A marker has one character wrong, missing or doubled."
    SURPLUS_BRACKET = "safe", "stray_marker", "A bracket follows the end of the arguments."
    NOISE = "safe", "ignored_text", "Markup holds text that means nothing."
    RAW_CONTROL = "safe", "unescaped_control", "A JSON string holds a raw line break or tab."
    WRAPPED = "safe", "unwrapped_arguments", "One undeclared `arguments` or `input` holds the rest."
    AS_STRING = "safe", "arguments_as_string", "The arguments are written as a JSON string."
    ENVELOPE = "safe", "foreign_call", "The opener of a call in tags is followed by a call in JSON."
    FENCED = "safe", "fenced_call", "The whole answer is calls in a fence."
    MISSPELT_NAME = "eager", "misspelt_marker", "The character beside a name or key is wrong."
    LOOSE_JSON = "eager", "loose_json", "JSON has Python's spelling, or a bad comma or escape."
    FOREIGN = "eager", "foreign_call", "A call has another family's markup, or ends the turn bare."
    EMPTY_VALUE = "eager", "empty_value", "An optional raw value that is no string is empty."
    INEXACT_NAME = "eager", "inexact_name", "A name has a namespace before it, or markup after it."
