"""A new description: every reading of the samples is proposed, and the judge keeps the best."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice, product
from typing import Any

from .._core.description import Calls, Format, Keywords, Messages, Params
from .._core.errors import DescriptionError
from .._core.markers import markers_of
from .._core.template import HOLE, each
from . import probes
from .call_styles import AS_PYTHON, styles_in, with_holes
from .frame import with_other_reasoning, with_starts
from .judge import best_of
from .probes import CONTENT, DROPPED, REASONING, Probe
from .samples import Sample, Samples
from .tags import TAG, cuts, first_marker, leading_space

_MOST_CANDIDATES = 60


def derive(base: Format, samples: Samples, source: str) -> tuple[Format | None, list[Sample]]:
    """The best description, and what it misreads. `base` has its name, turn and stops."""
    everything = list(samples.by_name.values())
    plain = [sample for sample in everything if not sample.probe.calls]
    texts = _Texts(base, samples)
    prose, _ = best_of(islice(texts.prose(), _MOST_CANDIDATES), plain, samples.ids)
    if prose is None:
        return None, everything
    # How values are spelled does not bear on the markup, so it is settled afterwards.
    shapes = [s for s in everything if all(c in ({}, probes.STRINGS) for c in s.probe.calls)]
    format, _ = best_of(islice(texts.with_calls(prose), _MOST_CANDIDATES), shapes, samples.ids)
    if format is None:
        return None, [sample for sample in everything if sample.probe.calls]
    format, misread = best_of(_spellings(format, samples.id_length), everything, samples.ids)
    format = format and with_other_reasoning(format, TAG.findall(source))
    return format and with_starts(format, samples), misread


class _Texts:
    """Each sample's text from the start of its turn, some of which the prompt may have written."""

    def __init__(self, base: Format, samples: Samples) -> None:
        self._base, self._samples = base, samples

    def _of(self, probe: Probe) -> str:
        sample = self._samples.of(probe)
        if sample is None:
            return ""
        _, found, lead = sample.prompt.rpartition(self._base.turn or "\0")
        return (lead if found else "") + sample.text

    def prose(self) -> Iterator[Format]:
        """Descriptions of the reasoning and the content."""
        lead, _, ending = self._of(probes.ANSWER).partition(CONTENT)
        thought = self._of(probes.THOUGHT) or self._of(DROPPED)
        opener, _, rest = (thought or self._of(probes.THOUGHT_CALL)).partition(REASONING)
        between, turn = rest.partition(CONTENT)[0], self._base.turn
        if turn and turn in between:
            yield from self._messages(opener, between.partition(turn)[0], lead, ending)
            return
        if thought:
            closers = [between[:n] for n in reversed(cuts(between)) if lead.endswith(between[n:])]
            pairs = [(closer, between.removeprefix(closer)) for closer in closers]
            if lead.isspace():  # it parts the answer from the prompt, and not from the reasoning
                pairs.append((between, lead))
            # Content that has a closer has an opener too.
            pairs.sort(key=lambda pair: bool(pair[1].strip()) != bool(ending.strip()))
        elif rest:
            closer = leading_space(rest) + first_marker(rest)
            closer += leading_space(rest.removeprefix(closer))
            pairs = [(closer, lead.rpartition(closer.strip())[2]), (closer, "")]
        else:
            pairs = [("", lead)]
        for (closer, content), (content_closer, end) in product(pairs, self._endings(ending)):
            with suppress(DescriptionError):
                yield replace(
                    self._base,
                    reasoning=_region(opener, closer) if rest else (),
                    content=_region(content, content_closer),
                    prompt_trims_opener=self._trims(opener),
                    end=end,
                )

    def _messages(self, opener: str, closer: str, lead: str, ending: str) -> Iterator[Format]:
        """Each message has a closer if the last has one. Otherwise that only separates them."""
        turn = self._base.turn
        said, _, rest = self._of(probes.SAID_CALL).partition(CONTENT)
        preamble = _region(said, rest.partition(turn)[0] if ending else "")
        with suppress(DescriptionError):
            yield replace(
                self._base,
                messages=Messages(
                    separator=turn if ending else closer + turn,
                    preamble=preamble if turn in rest and said != lead else (),
                ),
                reasoning=_region(opener, closer if ending else ""),
                content=_region(lead, ending),
            )

    def _trims(self, opener: str) -> bool:
        sample, marker = self._samples.of(probes.THOUGHT), opener.strip()
        return bool(sample and marker and opener[-1].isspace() and sample.prompt.endswith(marker))

    def _endings(self, ending: str) -> list[tuple[str, str]]:
        """What follows the answer, as the content's closer and what ends every turn."""
        call, marker = self._of(probes.CALL), first_marker(ending)
        found = [(ending[:n], ending[n:]) for n in cuts(ending) if call.endswith(ending[n:])]
        return sorted(found, key=lambda pair: first_marker(pair[1]) != marker)

    def with_calls(self, prose: Format) -> Iterator[Format]:
        said = self._after_reasoning(prose, probes.SAID_CALL)
        one, two = (self._after_reasoning(prose, p) for p in (probes.CALL, probes.TWO_CALLS))
        if prose.messages is not None:
            shared = None if prose.turn in two else two or None  # one message holds both calls
            for style in styles_in(one, shared, self._samples, is_message=not shared):
                with suppress(DescriptionError):
                    yield replace(prose, calls=style)
            return
        opener, closer = markers_of(prose).content[0]
        changes: dict[str, Any] = {}
        lead, _, rest = said.partition(CONTENT)
        if probes.NAMES[0] in lead:
            changes["writes_content_last"] = True
        elif lead.strip() != opener.strip() and said:  # content is marked only before calls
            changes["content"] = (*each(prose.content), _region(lead, ""))
            one, two = one.removeprefix(lead), two.removeprefix(lead)
        elif lead.isspace() and len(lead) > len(opener):  # the template's own indentation
            changes["content"] = _region(lead, closer)
        if (opener + closer).strip() and one.startswith(opener + closer):
            changes["writes_empty_content"] = True
            one, two = one.removeprefix(opener + closer), two.removeprefix(opener + closer)
        closer = "" if closer.isspace() else closer  # mere whitespace is not written before calls
        space = leading_space(rest.removeprefix(closer)) if probes.NAMES[0] in rest else ""
        for cut in dict.fromkeys([0, len(leading_space(one))]):
            for style in styles_in(one[cut:], two[cut:] or None, self._samples, is_message=False):
                gap = space.removesuffix(leading_space(one[cut:]))
                with suppress(DescriptionError):
                    yield replace(prose, calls=replace(style, gap=gap), **changes)
                if not style.is_marked:  # after content, such calls need a marker
                    after = rest.removeprefix(closer).lstrip()
                    for marked in styles_in(after, None, self._samples, is_message=False):
                        with suppress(DescriptionError):
                            marked = replace(marked, gap=space)
                            yield replace(prose, calls=(style, marked), **changes)

    def _after_reasoning(self, prose: Format, probe: Probe) -> str:
        """Without the empty reasoning that some templates write, and without the end."""
        text = self._of(probe).removesuffix(prose.end)
        if not prose.reasoning or prose.messages is not None:
            return text
        closer = markers_of(prose).reasoning[0].closer.lstrip()
        _, found, rest = text.partition(closer.rstrip())
        return rest.removeprefix(closer[len(found) :]) if found else text


def _region(opener: str, closer: str) -> str:
    return opener + with_holes(f"\0{closer}", text="\0")


def _spellings(format: Format, id_length: int) -> Iterator[Format]:
    styles = [replace(style, id_length=id_length) for style in each(format.calls)]
    is_python = isinstance(styles[0].body, Params | Keywords)
    orders: tuple[Any, ...] = (False, "caseless", True)
    for sorts_keys, types in product(orders, AS_PYTHON if is_python else ((),)):
        calls = tuple(_spelled(style, sorts_keys, types) for style in styles)
        yield replace(format, calls=calls if len(calls) > 1 else calls[0])


def _spelled(style: Calls, sorts_keys: Any, as_python: tuple[str, ...]) -> Calls:
    if isinstance(style.body, Params | Keywords):
        style = replace(style, body=replace(style.body, as_python=as_python))
    return replace(style, sorts_keys=sorts_keys)


def with_controls(format: Format, tokens: Collection[str]) -> Format:
    """The format, with those of the tokenizer's added tokens that its markup holds."""
    parts: list[object] = [format.reasoning, format.content, format.end]
    parts.append(format.messages.separator if format.messages else "")
    for style in each(format.calls):
        parts += [style.section, style.call]
        parts += [getattr(b, f, "") for b in style.bodies for f in ("template", "quote")]
    markup = HOLE.sub("\0", "\0".join(str(text) for part in parts for text in each(part)))
    places = {}
    for token in sorted(tokens, key=lambda token: (-len(token), token)):
        # Some tokenizers add runs of whitespace, or single characters, which are not markup.
        if len(token.strip()) > 1 and token in markup and token not in format.stops:
            places[token] = markup.index(token)
            markup = markup.replace(token, "\0" * len(token))
    return replace(format, controls=tuple(sorted(places, key=places.__getitem__)))
