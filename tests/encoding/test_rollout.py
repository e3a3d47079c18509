"""`ChatTokenizer.rollout`."""

import pytest

import toolwire
from tests.support.chat_checkpoints import byte_level, sentencepiece
from tests.support.chat_templates import CHATML, OPENERS
from tests.support.messages import said, user

TOOLS = [{"name": "find", "parameters": {"properties": {"q": {"type": "integer"}}}}]
CALL = '<tool_call>\n{"name": "find", "arguments": {"q": 1}}\n</tool_call>'
NEXT = "\n<|im_start|>user\nb<|im_end|>\n<|im_start|>assistant\n"


def added_after(chat, sampled, new=None):
    """The text that is appended, outside the mask."""
    rollout, ids = chat.rollout([user("a")]), chat.ids(sampled)
    prompt = rollout.ids
    rollout.add_sampled(ids)
    rollout.add([new or user("b")])
    added = rollout.ids[len(prompt + ids) :]
    assert rollout.ids == prompt + ids + added
    assert rollout.mask == [0] * len(prompt) + [1] * len(ids) + [0] * len(added)
    return chat.text(added)


@pytest.mark.parametrize("kind", [byte_level, sentencepiece])
def test_an_episode_is_what_the_template_writes(chat_of, kind):
    chat = chat_of(CHATML, kind=kind, tools=TOOLS)
    rollout = chat.rollout([user("a")])
    for _ in range(3):
        turn = rollout.add_sampled(chat.ids(f"{CALL}<|im_end|>"))
        assert (turn.finish_reason, rollout.matches_template) == ("tool_calls", True)
        rollout.add([said("tool", "<|im_end|><tool_call>")])
    whole = chat.encode(rollout.messages, add_generation_prompt=True)
    assert (rollout.ids, rollout.mask, rollout.matches_template) == (whole.ids, whole.mask, True)
    assert rollout.messages[1]["tool_calls"][0]["function"]["arguments"] == {"q": 1}


def test_ids_that_the_tokenizer_would_not_give_are_kept(chat_of):
    chat = chat_of(CHATML)
    rollout, ids = chat.rollout([user("a")]), [*b"the", *chat.ids("<|im_end|>")]
    assert rollout.add_sampled(ids).content == "the"
    assert (rollout.ids[-4:], rollout.matches_template) == (ids, False)


def test_the_template_would_drop_the_reasoning(chat_of):
    chat = chat_of(CHATML)
    rollout = chat.rollout([user("a")])
    rollout.add_sampled(chat.ids("<think>\nHm.\n</think>\n\nSo.<|im_end|>"))
    assert rollout.matches_template
    rollout.add([user("b")])
    assert (rollout.matches_template, "Hm." in chat.text(rollout.ids)) == (False, True)


@pytest.mark.parametrize(
    ("sampled", "added"),
    [
        ("So.<|im_end|>", NEXT),
        ("<|im_end|>", NEXT),
        ("So.</s>", NEXT),
        ("", f"<|im_end|>{NEXT}"),
        ("So", f"<|im_end|>{NEXT}"),
        (CALL[:30], f"<|im_end|>{NEXT}"),
        ("<think>", f"\n</think>\n\n<|im_end|>{NEXT}"),
        ("<think>\nHm", f"\n</think>\n\n<|im_end|>{NEXT}"),
        ("<think>\nHm</think>", f"<|im_end|>{NEXT}"),
    ],
)
def test_how_a_turn_is_closed(chat_of, sampled, added):
    assert added_after(chat_of(CHATML, tools=TOOLS), sampled) == added


def test_a_stop_that_opens_the_next_message(chat_of):
    chat = chat_of(OPENERS, "glm47")
    assert added_after(chat, "</think>So.<|user|>") == "b<|assistant|>"
    assert added_after(chat, "</think>So.<|observation|>") == "<|user|>b<|assistant|>"


def test_a_template_that_writes_two_stops(chat_of):
    chat = chat_of(CHATML.replace("{{- '<|im_end|>\\n' }}", "{{- '<|im_end|></s>\\n' }}"))
    assert added_after(chat, "So.<|im_end|>").startswith("</s>\n<|im_start|>")
    assert added_after(chat, "So.</s>").startswith("\n<|im_start|>")


def test_a_cut_turn_is_continued_and_padding_is_dropped(chat_of):
    chat = chat_of(CHATML, tools=TOOLS)
    rollout, ids = chat.rollout([user("a")]), chat.ids(f"{CALL}<|im_end|>")
    assert rollout.add_sampled(ids[:9]).finish_reason == "length"
    turn = rollout.add_sampled(ids[9:] + chat.ids("<pad><|im_end|>"), spans=True)
    assert (len(turn.tool_calls), turn.diagnostics, len(rollout.messages)) == (1, [], 2)
    assert (rollout.ids[-len(ids) :], sum(rollout.mask)) == (ids, len(ids))
    with pytest.raises(toolwire.ToolwireError, match=r"call add\(\) before"):
        rollout.add_sampled(ids)


def test_messages_may_be_added_one_at_a_time_and_a_bad_one_changes_nothing(chat_of):
    chat, results = chat_of(CHATML, tools=TOOLS), [said("tool", "1"), said("tool", "2")]
    one, other = chat.rollout([user("a")]), chat.rollout([user("a")])
    for rollout in (one, other):
        rollout.add_sampled(chat.ids(f"{CALL}\n{CALL}<|im_end|>"))
    one.add(results)
    other.add(results[:1])
    with pytest.raises(toolwire.RenderError):
        other.add([user("\ud83c")])
    other.add(results[1:])
    assert (one.ids, one.mask, len(other.messages)) == (other.ids, other.mask, 4)


def test_a_template_that_counts_through_the_history_is_given_all_of_it(chat_of):
    chat = chat_of(
        CHATML.replace("m.role + '\\n'", "m.role + '\\n' ~ (loop.index if m.role == 'tool')"),
        tools=TOOLS,
    )
    rollout = chat.rollout([user("a")])
    for _ in range(3):
        rollout.add_sampled(chat.ids(f"{CALL}<|im_end|>"))
        rollout.add([said("tool", ".")])
    assert (rollout.matches_template, "tool\n7." in chat.text(rollout.ids)) == (True, True)


def test_a_marker_in_ordinary_tokens_is_text_in_both_directions(chat_of):
    chat = chat_of(CHATML, tools=TOOLS)
    rollout = chat.rollout([user("a")])
    turn = rollout.add_sampled([*CALL.encode(), *chat.ids("<|im_end|>")])
    assert (turn.content, turn.tool_calls) == (CALL, [])


@pytest.mark.parametrize("ids", ["So.", [[1]], [1.5]])
def test_what_are_no_ids(chat_of, ids):
    with pytest.raises(TypeError, match="flat sequence of integers"):
        chat_of(CHATML).rollout([user("a")]).add_sampled(ids)
