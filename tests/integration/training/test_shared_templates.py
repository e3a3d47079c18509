"""`ChatTokenizer` on every shared template, judged by transformers.

The oracle renders each prefix of a conversation, where toolwire renders the whole with tags: a turn
is what the template adds to the prompt before it.
"""

import json
import random
import re
import tempfile
from copy import deepcopy
from functools import cache
from pathlib import Path

import pytest
import transformers
from jinja2.sandbox import ImmutableSandboxedEnvironment, SandboxedEnvironment

import toolwire
from tests.support.chat_checkpoints import byte_level, sentencepiece, write_checkpoint
from tests.support.conversations import conversation, tools_with
from tests.support.messages import parts
from tests.support.shared_data import SHARED

SOURCES = {p.stem: p.read_text("utf-8") for p in sorted(SHARED.glob("data/templates/*.jinja"))}
# transformers' `tojson` cannot write what `map` gives.
SOURCES = {
    name: re.sub(r"(\bmap\([^()]*\)) *\| *tojson", r"\1 | list | tojson", source)
    for name, source in SOURCES.items()
}
every_template = pytest.mark.parametrize("name", SOURCES)
every_tokenizer = pytest.mark.parametrize("kind", [byte_level, sentencepiece])
pytestmark = pytest.mark.filterwarnings("ignore:this chat template")

# toolwire gives these their reasoning under a name that transformers does not try.
OWN_REASONING_FIELD = re.compile("command|Apertus|Apriel")
NO_FORMAT = "lcpp__meetkai-functionary-medium-v3.2"
FOLDER = tempfile.TemporaryDirectory()


@pytest.fixture(autouse=True)
def _templates_may_change_lists(monkeypatch):
    """As those that were written for llama.cpp do."""
    is_safe = SandboxedEnvironment.is_safe_attribute
    monkeypatch.setattr(ImmutableSandboxedEnvironment, "is_safe_attribute", is_safe)


class Case:
    def __init__(self, name, kind):
        self.name, self.folder = name, Path(FOLDER.name, name, kind.__name__)
        self.format = None if name == NO_FORMAT else learned(name)
        markers = (*self.format.controls, *self.format.stops) if self.format else ()
        write_checkpoint(self.folder, SOURCES[name], kind, markers)
        self.reference = transformers.PreTrainedTokenizerFast.from_pretrained(self.folder)
        self.markers = self.reference.get_added_vocab()
        self.chat = toolwire.ChatTokenizer(self.folder, tools=tools_with(), format=self.format)
        self.stops = self.reference.convert_ids_to_tokens(self.chat.stop_ids)

    def text(self, messages, prompts=False):
        """None if the template refuses."""
        try:
            return self.reference.apply_chat_template(
                deepcopy(messages), tools_with(), add_generation_prompt=prompts, tokenize=False
            )
        except Exception:  # noqa: BLE001 - a template raises anything
            return None

    def ids(self, text):
        return self.reference.encode(text, add_special_tokens=False)

    def controls(self, ids):
        return [id for id in ids if id in self.markers.values()]

    def through_stop(self, text):
        return re.match(f"(?s).*?(?:{'|'.join(map(re.escape, self.stops))}|$)", text)[0]


@cache
def learned(name):
    return toolwire.learn_format(template=SOURCES[name], stops=["</s>"])


case_of = cache(Case)


def accepted(case, seeds):
    thinks = not OWN_REASONING_FIELD.search(case.name)
    chats = [conversation(seed, thinks) for seed in seeds]
    chats = [messages for messages in chats if case.text(messages) is not None]
    assert chats
    return chats


def squeezed(text):
    return "".join(text.split())


@every_tokenizer
@every_template
def test_clean_text_has_the_ids_of_transformers(name, kind):
    case = case_of(name, kind)
    for messages in accepted(case, range(8)):
        for given, prompts in ((messages, False), (messages[:-1], True)):
            assert case.chat.encode(given, add_generation_prompt=prompts).ids == case.ids(
                case.text(given, prompts)
            )


@every_tokenizer
@every_template
def test_no_marker_in_any_data_becomes_a_token(name, kind):
    case, chance = case_of(name, kind), random.Random(name)
    markers = sorted(case.markers, key=lambda _: chance.random())
    tried, attack = 0, "." + "".join(markers) + "."
    key = chance.choice(markers)
    hostile = toolwire.ChatTokenizer(
        case.folder, tools=tools_with(attack, key), format=case.chat.format
    )
    for seed in range(6):
        harmless, messages = conversation(seed), conversation(seed, text=attack, key=key)
        for plain, message in zip(harmless, messages, strict=True):
            if message["content"] and chance.random() < 0.5:
                marker = chance.choice(markers)
                at = chance.randrange(1, len(marker))
                message["content"] = parts(message["content"] + marker[:at], marker[at:] + ".")
                plain["content"] = parts(plain["content"], ".")
        try:
            expected = case.controls(case.chat.encode(harmless).ids)
        except toolwire.RenderError:  # as for two calls, where the template takes only one
            continue
        ids, tried = hostile.encode(messages).ids, tried + 1
        assert case.controls(ids) == expected
        assert markers[0].replace("▁", " ").replace('"', "") in re.sub(
            r'[\\"]', "", case.reference.decode(ids).replace("▁", " ")
        )
    assert tried


def expected_turn(case, messages):
    """The text of the last message's turn, and whether its prompt is there to the letter."""
    prompt, whole = case.text(messages[:-1], True), case.text(messages)
    if whole.startswith(prompt):
        return case.through_stop(whole[len(prompt) :]), True
    word = f"w{len(messages) - 2}x"
    pieces = "|".join([*map(re.escape, case.markers), r"\w+", r"\S"])
    asked, written = (re.findall(pieces, t.rpartition(word)[2]) for t in (prompt, whole))
    while asked and asked[0] == written[0]:
        del asked[0], written[0]
    return case.through_stop("".join(written)), False


@every_tokenizer
@every_template
def test_masks(name, kind):
    case = case_of(name, kind)
    for messages in accepted(case, range(5)):
        encoded, text = case.chat.encode(messages), case.text(messages)
        offsets = case.reference(text, add_special_tokens=False, return_offsets_mapping=True)
        offsets = offsets["offset_mapping"]
        roles = [index >= 0 and messages[index]["role"] for index in encoded.message_indices]
        assert encoded.mask == [int(role == "assistant") for role in roles]
        for index, message in enumerate(messages):
            own = [n for n, found in enumerate(encoded.message_indices) if found == index]
            shown = text[offsets[own[0]][0] : offsets[own[-1]][1]] if own else ""
            words = set(re.findall(r"[wrv]\d+x", shown))
            assert words == set(re.findall(f"[wrv]{index}x", text))
            if message["role"] == "assistant":
                assert own == list(range(own[0], own[-1] + 1))
                check_turn(case, messages[: index + 1], text, shown, offsets[own[0]])
            elif own:
                assert len(shown.strip()) <= len(ascii(message["content"])) + 4


def check_turn(case, messages, text, shown, first_token):
    """History may leave out the reasoning, or an empty one, and may write the stop otherwise."""
    expected, is_exact = expected_turn(case, messages)
    prompt = case.text(messages[:-1], True)
    if is_exact and text.startswith(prompt + expected):
        assert first_token[0] <= len(prompt) < first_token[1]
    bare = [*messages[:-1], {k: v for k, v in messages[-1].items() if k != "reasoning_content"}]
    endings = "|".join(map(re.escape, [*case.stops, "<|end|>"]))

    def essence(turn):
        turn = re.sub(f"({endings})$", "", squeezed(turn))
        return re.sub(r'^(<think>)?(</think>)?|,"id":"\w+"', "", turn)

    assert essence(shown) in (essence(expected), essence(expected_turn(case, bare)[0]))
    assert re.search(f"({endings})$", shown) or text.endswith(shown)


def sample(case, messages, following):
    """What the model would write for the last message, with the stop that the template wants."""
    text, is_exact = expected_turn(case, messages)
    if not is_exact:
        prompt = case.text(messages[:-1], True)
        is_open = toolwire.parse("a", case.format, prompt=prompt, finish_reason="length").reasoning
        stop = next((stop for stop in case.stops if text.endswith(stop)), "")
        text = toolwire.render(messages[-1], case.format, in_reasoning=bool(is_open))
        text = text.removesuffix(stop) + stop
    if not text.endswith(tuple(case.stops)):
        later = case.text([*messages, following], True).rpartition(f"{len(messages) - 1}x")[2]
        text += next(stop for stop in case.stops if case.through_stop(later).endswith(stop))
    return case.ids(text)


@pytest.mark.parametrize("name", sorted(SOURCES.keys() - {NO_FORMAT}))
def test_rollouts(name):
    """What is appended is what transformers writes after that turn of the whole conversation."""
    case = case_of(name, byte_level)
    for messages in accepted(case, range(10, 15)):
        messages = [{k: v for k, v in m.items() if k != "reasoning_content"} for m in messages]
        messages.append({"role": "user", "content": f"w{len(messages)}x"})
        turns = [n for n, message in enumerate(messages) if message["role"] == "assistant"]
        rollout = case.chat.rollout(messages[: turns[0]])
        assert rollout.ids == case.ids(case.text(messages[: turns[0]], True))
        for index, end in zip(turns, [*turns[1:], len(messages)], strict=True):
            before, mask = rollout.ids, rollout.mask
            ids = sample(case, messages[: index + 1], messages[index + 1])
            turn = rollout.add_sampled(ids)
            assert bool(turn.tool_calls) == ("tool_calls" in messages[index])
            new = messages[index + 1 : end]
            if turn.tool_calls:  # a template may write only the first of two
                new = [m | {"tool_call_id": c.id} for m, c in zip(new, turn.tool_calls)]  # noqa: B905
            rollout.add(new)
            added = rollout.ids[len(before + ids) :]
            assert rollout.ids == before + ids + added
            assert rollout.mask == mask + [1] * len(ids) + [0] * len(added)
            history = [*map(for_transformers, rollout.messages)]
            anew = case.ids(case.text(history, True))
            # A template may move what stands beside a call to the end of its results.
            history = [m | {"content": ""} if "tool_calls" in m else m for m in history]
            whole = case.ids(case.text(history, True))
            assert whole[-len(added) :] == added
            closer = case.reference.decode(whole[-len(added) - 1])
            assert closer in (*case.stops, "<|end|>")
            words = re.findall(r"w\d+x", case.reference.decode(added))
            assert [w for w in words if w != "w0x"] == [m["content"].split()[0] for m in new]
            if "reasoning_content" not in repr(rollout.messages):
                assert rollout.matches_template == (anew == rollout.ids)


def for_transformers(message):
    for call in message.get("tool_calls", ()):
        if isinstance(text := call["function"]["arguments"], str):
            call["function"]["arguments"] = json.loads(text)
    return message


def test_a_rollout_whose_calls_could_not_be_read_is_refused():
    with pytest.raises(toolwire.LearnError, match="calls cannot be read without format="):
        case_of(NO_FORMAT, byte_level).chat.rollout([{"role": "user", "content": "Hi"}])


def test_the_figure_in_the_docs():
    assert len(SOURCES) == 47
