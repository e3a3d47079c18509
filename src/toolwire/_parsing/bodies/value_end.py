"""Finding the end of a raw value in which other markup comes before the closer."""

import re

from ..._core.escapes import unescaped
from ..repairs import Repair
from ..scan import END, MATCH, NOWHERE, Kind, Machine, Reader, Until
from ..scan.edges import Outcome
from .call import BrokenCallError, Call, OpenValueError
from .nesting import read_to_own_closer
from .param_states import InValue, ParamStates
from .values import CLOSING_TAG, ambiguity, ends_in_markup

_OPENING = (InValue.HEAD, InValue.OPENER, InValue.EXAMPLE, InValue.ENDING)
_TAG = re.compile(r"<[^\s<>][^<>]{0,200}>")


class ValueEnd:
    """The reading that needs no repair comes first: the value has a closer of its own, later."""

    def __init__(
        self, machine: Machine, call: Call, states: ParamStates, state: Until, key: str, head: range
    ) -> None:
        self._machine, self._call, self._states, self._state = machine, call, states, state
        self._key, self._head, self._start = key, head, 0
        self._may_nest = True
        self._holds_opener = self._holds_closer = self._holds_call = self.holds_markup = False
        self._after_lone_closer: int | None = None

    def find(self, found: Kind, start: int) -> Reader[Kind]:
        """Read on from what was `found` in the value that began at `start`."""
        machine, self._start = self._machine, start
        while True:
            if self._may_nest and self._opens(found):
                tags = self._states.tags
                self._may_nest = yield from read_to_own_closer(machine, tags, self._head)
                self.holds_markup |= self._may_nest
            elif (yield from self._ends_at(found)):
                break
            found = yield self._state
        if self._after_lone_closer is not None:
            self._call.loose_ends.append(
                machine.recorded(self._after_lone_closer, machine.match_offset)
            )
        if found is InValue.ENDING:
            machine.unmatch()
        return InValue.CLOSER if found is InValue.DOUBLED_CLOSER else found

    def _opens(self, found: Kind) -> bool:
        if found is InValue.LAST_OF_HEAD:
            return self._states.last_of_head_opens
        return found in _OPENING

    def _ends_at(self, found: Kind) -> Reader[bool]:
        """If not, what was found is passed."""
        machine, call = self._machine, self._call
        is_empty = machine.match_offset == self._start
        match found:
            case Outcome.END:
                raise BrokenCallError(f"{self._states.closer_text!r} after {self._key!r}")
            case InValue.DAMAGE:
                raise ambiguity(call.member(self._key).types)(
                    f"{self._states.closer_text!r} after {self._key!r}"
                )
            case InValue.CLOSER:
                return True
            case InValue.NEXT if not self._holds_opener or self._may_be_next():
                return True
            case InValue.CLOSER_IN_LINE | InValue.NEXT_IN_LINE if is_empty:
                return True  # its one line break serves both tags
            case InValue.DOUBLED_CLOSER:
                value = machine.recorded(self._start, machine.match_offset)
                if self.holds_markup or not value.strip() or _TAG.search(value):
                    raise OpenValueError(f"one closer after {self._key!r}", found="two")
                call.repair(Repair.DOUBLED_MARKER, "a repeated closer", machine.match_offset)
                return True
            case InValue.HEAD | InValue.LAST_OF_HEAD if self._repeats_head(found):
                raise ambiguity(call.member(self._key).types)(
                    f"the value of {self._key!r}", found="its opener again"
                )
            case InValue.NEXT_IN_LINE if (yield from self._begins_param(found)):
                return True
            case InValue.HEAD | InValue.ENDING if not self._holds_call and (
                found is InValue.ENDING or (yield from self._begins_param(found))
            ):
                self._do_without_closer()
                return True
        yield from self._pass(found)
        return False

    def _pass(self, found: Kind) -> Reader[None]:
        machine, self.holds_markup = self._machine, True
        if found is InValue.LONE_CLOSER:
            self._holds_closer = self._call.holds_markup = True
            if not machine.may_be_mention():
                self._after_lone_closer = machine.offset
        self._holds_opener |= self._opens(found) and found is not InValue.ENDING
        machine.keep_match()
        if found is InValue.EXAMPLE:
            self._holds_call = self._call.holds_markup = True
            if (yield self._states.example) is not END:
                machine.keep_match()

    def _next_key(self) -> str:
        return unescaped(self._call.style, self._machine.hole("key") or "")

    def _repeats_head(self, found: Kind) -> bool:
        length = self._machine.match_offset - self._start
        if length > 2 or self._machine.recorded(self._start)[:length].strip():
            return False
        return found is InValue.LAST_OF_HEAD or self._next_key() == self._key

    def _may_be_next(self) -> bool:
        """In a value that has a tag open, a closer may be that tag's."""
        key, call = self._next_key(), self._call
        if call.shape.properties and (key in call.keys or key not in call.shape.properties):
            self._report_tag(key)
            return False
        return True

    def _begins_param(self, found: Kind) -> Reader[bool]:
        """Whether a head inside the value starts the next argument, or is only text."""
        machine, call, key = self._machine, self._call, self._next_key()
        is_apart = found is InValue.NEXT_IN_LINE or machine.matched()[0].isspace()
        if key in call.keys:
            return False
        if key in call.shape.properties:
            is_apart |= self._state is self._states.inline or machine.match_offset == self._start
            return is_apart and not (yield from self._is_given_later(key))
        is_mention = not is_apart and machine.may_be_mention()
        if not (call.shape.properties or is_mention):
            expected = f"{self._states.closer_text!r} before the tag for {key[:40]!r}"
            raise OpenValueError(expected, found="none")
        if is_apart:
            self._report_tag(key)
        return False

    def _is_given_later(self, key: str) -> Reader[bool]:
        """Look through the rest of the call, once, and leave the head matched as it was."""
        machine, call, start = self._machine, self._call, self._machine.match_offset
        if call.last_heads is None:
            call.last_heads, sink, machine.sink = {}, machine.sink, NOWHERE
            while (yield self._states.heads) is MATCH:
                call.last_heads[self._next_key()] = machine.match_offset
            machine.go_back(start)
            machine.sink = sink
            if (yield self._state) is END:
                raise BrokenCallError("the rest of the call")
        return call.last_heads.get(key, 0) >= machine.offset

    def _report_tag(self, key: str) -> None:
        message = f"the tag for {key!r} is read as part of the value of {self._key!r}"
        self._call.report("ambiguous_value", message, self._machine.match_offset)

    def _do_without_closer(self) -> None:
        machine, states, closer = self._machine, self._states, self._states.closer_text
        value = machine.recorded(self._start, machine.match_offset).rstrip()
        ending, keys = value[-2 * len(closer) - 40 :], self._call.shape.properties | {self._key}
        tag = CLOSING_TAG.search(ending)
        is_own_tag = tag and (tag[1] in keys or tag[0] in states.template)
        is_misspelt = is_own_tag or re.search(states.misspelt_closer, ending)
        if self._holds_closer or is_misspelt or ends_in_markup(value):
            raise BrokenCallError(f"one {closer!r} at the end of {self._key!r}", found=repr(ending))
        message = f"no closer after the value of {self._key!r}"
        self._call.repair(Repair.NO_CLOSER, message, self._start)
