"""Checkpoints without weights, whose model says what the prompt's script tells it to."""

import base64
import json
import re

import toolwire
from tests.integration.support.llama import llama_folder
from toolwire._core.markers import markers_of

PAUSE = "slowly"
"""After this word of a script, SGLang's scripted model is silent for a while."""


def script(*texts):
    """A user's message that makes the model write the first text that the grammar lets it."""
    return f"SCRIPT:{base64.b64encode(json.dumps(texts).encode()).decode()};"


def scripts_in(prompt):
    found = re.findall(r"SCRIPT:([\w+/=]*);", prompt)
    return json.loads(base64.b64decode(found[-1])) if found else []


class Scripted:
    """Writes its first text. Where a mask bars that, it goes on with the next one that fits."""

    def __init__(self, tokenizer, texts):
        self.tokenizer, self.texts, self.written = tokenizer, texts, []
        self.plan = self._next_plan()

    def _next_plan(self):
        so_far = self.tokenizer.decode(self.written)
        while self.texts:
            if (text := self.texts.pop(0)).startswith(so_far):
                rest = self.tokenizer.encode(text[len(so_far) :], add_special_tokens=False)
                return [*rest, self.tokenizer.eos_token_id]
        return []

    def next_token(self, allowed):
        while self.plan and allowed is not None and not allowed[self.plan[0]]:
            self.plan = self._next_plan()
        if self.plan:
            self.written.append(self.plan.pop(0))
            return self.written[-1]
        eos = self.tokenizer.eos_token_id
        return eos if allowed is None or allowed[eos] else int(allowed.argmax())


def plain_template(name, switch="thinking is not false"):
    """For a model with no Jinja template of its own. `switch` decides whether it thinks."""
    format = toolwire.get_format(name)
    markers = markers_of(format)
    thinks, answers = markers.reasoning[0].opener, markers.content[0].opener
    answers = "" if format.messages else answers or markers.reasoning_closer
    ending = f"{{% if {switch} %}}{thinks}{{% else %}}{answers}"
    turns = "{% for message in messages %}{{ message.content }}{% endfor %}"
    return f"{turns}{format.stops[0]}{format.turn}{ending}{{% endif %}}"


def make_checkpoint(folder, format, template, **config):
    """Granite's tokenizer, with unused special tokens renamed to the format's controls and stop."""
    format = toolwire.get_format(format)
    tokenizer = json.loads((llama_folder() / "granite/tokenizer.json").read_bytes())
    added, vocabulary = tokenizer["added_tokens"], tokenizer["model"]["vocab"]
    unused = [token for token in added if token["content"].startswith("<|unused_")]
    for marker in dict.fromkeys([*format.controls, *format.stops]):
        if marker not in [token["content"] for token in added]:
            token = unused.pop()
            if vocabulary.pop(token["content"], None) is not None:
                vocabulary[marker] = token["id"]
            token["content"] = marker
    ids, stop = {token["content"]: token["id"] for token in added}, format.stops[0]
    sizes = {"hidden_size": 64, "intermediate_size": 64, "max_position_embeddings": 8192}
    sizes |= {"num_hidden_layers": 1, "num_attention_heads": 1, "vocab_size": max(ids.values()) + 1}
    model = {"architectures": ["LlamaForCausalLM"], "model_type": "llama", "dtype": "float32"}
    files = {
        "config.json": model | sizes | {"eos_token_id": ids[stop]} | config,
        "tokenizer.json": tokenizer,
        "tokenizer_config.json": {"tokenizer_class": "PreTrainedTokenizerFast", "eos_token": stop},
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).write_text(json.dumps(content))
    if template is not None:
        (folder / "chat_template.jinja").write_text(template, "utf-8")
    return folder
