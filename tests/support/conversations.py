"""Seeded conversations with calls, results and reasoning. `text` is put in every string."""

import random


def tools_with(text="", key="q"):
    properties = {key: {"type": "string", "description": f"What.{text}", "enum": [f"a{text}"]}}
    parameters = {"type": "object", "properties": properties, "required": [key]}
    function = {"name": "find", "description": f"Finds.{text}", "parameters": parameters}
    return [{"type": "function", "function": function}]


def conversation(seed, thinks=True, text="", key="q"):
    """Each text has a word of its own, such as `w3x` in message 3."""
    chance, messages = random.Random(seed), []

    def words(letter="w"):
        more = chance.choice(["", " the tool", "\nthé 🌊", ' "a" < b', " e\u0301."])
        return f"{text}{letter}{len(messages)}x{more}{text}"

    def thought():
        return {"reasoning_content": words("r")} if chance.random() < 0.5 and thinks else {}

    if chance.random() < 0.5:
        messages.append({"role": "system", "content": words()})
    for _ in range(chance.randint(1, 3)):
        messages.append({"role": "user", "content": words()})
        for _ in range(chance.randint(0, 2)):
            ids = [f"call{len(messages):04}{n}" for n in range(chance.choice([1, 1, 2]))]
            functions = [{"name": "find", "arguments": {key: words("v")}} for _ in ids]
            calls = [
                {"id": id, "type": "function", "function": function}
                for id, function in zip(ids, functions, strict=True)
            ]
            messages.append({"role": "assistant", "content": "", "tool_calls": calls, **thought()})
            for id in ids:
                result = {"role": "tool", "name": "find", "tool_call_id": id}
                messages.append(result | {"content": words()})
        messages.append({"role": "assistant", "content": words(), **thought()})
    return messages
