"""Conversations as token ids, from a checkpoint's own template and tokenizer.

A control token must come from the template, and never from data that spells it. So each one in the
template's source is replaced by a mark, a secret number that data cannot know (`template`). The
text is encoded by a copy of the tokenizer that knows only the marks (`tokenizer`). The data is left
alone, so the template trims and escapes it as it always does.

To find where each message went, the conversation is rendered once more with tags around its texts
(`bodies`). An assistant's turn lies around its texts, from the end of the generation prompt through
the stop token (`turns`). `encoder` puts these steps together, for the messages that `shaper` has
put in the template's shape.

`chat` is the public class. Its `rollout` keeps sampled ids as they are, and encodes only what the
template writes after the token that closes the sampled turn.
"""

import secrets


def secret() -> str:
    """Digits, which no filter of a template changes. No end of it is also its beginning."""
    return "9" + "".join(secrets.choice("12345678") for _ in range(18))
