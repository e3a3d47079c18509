"""Reading checkpoints, and the commands that take one."""

import json
import sys
from types import SimpleNamespace

import pytest

from tests import ROOT
from tests.cli.test_cli import run  # noqa: F401 - a fixture
from tests.support.extent import by_extent
from toolwire import LearnError
from toolwire._engines import auto
from toolwire._learning.api import learn_checkpoint
from toolwire._templates.checkpoints import read_checkpoint, read_tokenizer

EXAMPLES = ROOT / "examples"
TEMPLATE = (EXAMPLES / "acme.jinja").read_text("utf-8")
TOKENS = ["<|done|>", "<|halt|>", "<|bot|>", "<|muse|>", "<|/muse|>", "<|act|>", "<|/act|>", "\n"]
DECODER = {"added_tokens_decoder": {str(n): {"content": text} for n, text in enumerate(TOKENS)}}
LISTED = {"added_tokens": [{"id": n, "content": text} for n, text in enumerate(TOKENS)]}
EOS, GENERATION = {"eos_token": "<|done|>"}, {"generation_config.json": {"eos_token_id": [0, 1]}}
NAMED = [{"name": "default", "template": "other"}, {"name": "tool_use", "template": TEMPLATE}]
OUTPUT = 'Plan.<|/muse|>\n<|act|>\n<use tool="find">\n<arg name="q">tea</arg>\n</use>\n<|/act|>'

LAYOUTS = {
    "a file of its own": {"tokenizer_config.json": DECODER | EOS, "chat_template.jinja": TEMPLATE},
    "in the configuration": {"tokenizer_config.json": DECODER | EOS | {"chat_template": TEMPLATE}},
    "named": {"tokenizer_config.json": DECODER | EOS | {"chat_template": NAMED}},
    "a processor's": {
        "tokenizer.json": LISTED,
        "special_tokens_map.json": {"eos_token": {"content": "<|done|>"}},
        "chat_template.json": {"chat_template": TEMPLATE},
    },
}


def save(folder, files, encoding="utf-8", newline="\n"):
    folder.mkdir(exist_ok=True)
    for name, content in files.items():
        text = content if isinstance(content, str) else json.dumps(content, indent=1)
        (folder / name).write_text(text, encoding, newline=newline)
    return folder


def check(checkpoint):
    found = read_checkpoint(checkpoint)
    assert (found.template, found.stops) == (TEMPLATE, ("<|done|>", "<|halt|>"))
    assert (found.tokens, found.special_tokens) == (frozenset(TOKENS[:-1]), EOS)


@pytest.mark.parametrize("saved", [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_folder(tmp_path, layout, saved):
    check(save(tmp_path, LAYOUTS[layout] | GENERATION, *saved))
    check(tmp_path / list(LAYOUTS[layout])[-1])


def test_a_tokenizer_is_completed_by_its_folder(tmp_path):
    save(tmp_path, LAYOUTS["named"] | GENERATION)
    fields = {"chat_template": {"tool_use": TEMPLATE}, "get_added_vocab": lambda: TOKENS[:-1]}
    check(SimpleNamespace(name_or_path=str(tmp_path), **fields, **EOS))


def test_a_hub_id(tmp_path, monkeypatch):
    import huggingface_hub

    def download(repository, file):
        assert repository == "acme/Acme-1"
        if not (tmp_path / file).exists():
            raise huggingface_hub.errors.EntryNotFoundError(file)
        return str(tmp_path / file)

    save(tmp_path, LAYOUTS["a file of its own"] | GENERATION)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    check("acme/Acme-1")


def test_a_partial_cache_is_named_when_the_hub_cannot_be_reached(tmp_path, monkeypatch):
    import huggingface_hub

    def download(repository, file):
        if not (tmp_path / file).exists():
            raise huggingface_hub.errors.LocalEntryNotFoundError(file)
        return str(tmp_path / file)

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    with pytest.raises(LearnError, match=r"be reached, and tokenizer_config\.json is not in"):
        read_checkpoint("acme/Acme-1")
    save(tmp_path, {"tokenizer_config.json": DECODER | EOS} | GENERATION)
    with pytest.raises(LearnError, match="no chat template in the cache, and the hub cannot be"):
        learn_checkpoint(read_checkpoint("acme/Acme-1"))
    with pytest.raises(LearnError, match=r"be reached, and tokenizer\.json is not in"):
        read_tokenizer("acme/Acme-1")
    save(tmp_path, {"chat_template.jinja": TEMPLATE})
    check("acme/Acme-1")


def test_a_processors_template_is_read_last(tmp_path):
    other = {"chat_template.json": {"chat_template": "other"}}
    check(save(tmp_path, LAYOUTS["in the configuration"] | GENERATION | other))
    given = read_checkpoint(tmp_path / "chat_template.json")
    assert (given.template, given.default_template) == ("other", "other")


@pytest.mark.parametrize(
    ("config", "bos"),
    [
        (EOS, "<s>"),
        (EOS | {"bos_token": None}, "<s>"),
        (DECODER | EOS, "<s>"),
        (DECODER | EOS | {"bos_token": None}, None),
    ],
)
def test_a_bos_that_only_the_map_has(tmp_path, config, bos):
    save(
        tmp_path, {"tokenizer_config.json": config, "special_tokens_map.json": {"bos_token": "<s>"}}
    )
    assert read_checkpoint(tmp_path).special_tokens.get("bos_token") == bos


@pytest.fixture(params=["LITTLE", "BIG"])
def gguf_file(tmp_path, request):
    """Its tensor has a type that the `gguf` package does not know."""
    import numpy as np
    from gguf import GGUFEndian, GGUFWriter

    path = tmp_path / "model.gguf"
    writer = GGUFWriter(path, "llama", endianess=GGUFEndian[request.param])
    writer.add_token_list([*TOKENS, "word"])
    writer.add_token_types([3, 3, 3, 4, 4, 4, 4, 4, 1])
    writer.add_token_scores([0.5] * 9)
    writer.add_add_bos_token(False)
    writer.add_eos_token_id(0)
    writer.add_eot_token_id(1)
    writer.add_chat_template(NAMED)
    writer.add_tensor_info("weight", (4,), np.dtype("float32"), 16, raw_dtype=999)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    writer.close()
    return path


def test_a_gguf_file(gguf_file):
    check(gguf_file)
    assert read_checkpoint(gguf_file).default_template == "other"


def test_a_damaged_gguf_file(gguf_file):
    data = gguf_file.read_bytes()
    for damaged, cause in [
        (data[:6], "it ends inside"),
        (data[:100], "it ends inside"),
        (data[:4] + b"\x09\0\0\0" + data[8:], "its version is 9"),
        (data[:24] + b"\xff" * 8 + data[32:], "its metadata is longer"),
        (data[:52] + b"\xff" * 4 + data[56:], "a value has the unknown type"),
    ]:
        gguf_file.write_bytes(damaged)
        with pytest.raises(LearnError, match=f"damaged or incomplete GGUF file: {cause}"):
            read_checkpoint(gguf_file)


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({}, "has no chat template"),
        ({"tokenizer_config.json": "{,}"}, "tokenizer_config.json is not valid JSON"),
        ({"tokenizer_config.json": "// Mine.\n{}"}, "it has a comment on line 1"),
        ({"tokenizer_config.json": []}, "must hold a JSON object"),
        ({"tokenizer_config.json": {"added_tokens_decoder": [1]}}, "are malformed"),
        ({"tokenizer.json": "version https://git-lfs.github.com/spec/v1\n"}, "git lfs pull"),
    ],
)
def test_a_broken_checkpoint_gets_one_line(run, tmp_path, files, cause):  # noqa: F811
    save(tmp_path / "model", files)
    for command in ("learn model", "parse -f model out.txt"):
        result = run(command)
        assert (result.status, result.out, result.err.count("\n")) == (1, "", 1)
        assert cause in result.err


def test_what_learn_prints_can_be_given_as_a_format(run, tmp_path):  # noqa: F811
    save(tmp_path / "Acme-1", LAYOUTS["named"] | GENERATION)
    printed = run("learn Acme-1").out
    assert printed.startswith("# This is the new format acme_1, which reads all 21 probes")
    assert '    controls=("<|muse|>", "<|/muse|>", "<|act|>", "<|/act|>"),\n' in printed
    files = {"a.py": printed, "a.txt": printed.replace("\n", "\r\n").encode("utf-16")}
    for format in ("a.py", "a.txt", *by_extent(quick=(), full=("Acme-1",))):
        parsed = run(f"parse -f {format}", OUTPUT, files).out
        assert json.loads(parsed)["message"]["tool_calls"][0]["function"]["name"] == "find"
        assert run(f"render -f {format}", parsed).out == OUTPUT
        assert run(f"convert --from {format} --to {format}", OUTPUT).out == OUTPUT
        assert "<|act|>" in run(f"grammar -f {format} -t tools.json").out
        assert "acme_1, starting inside reasoning" in run(f"explain -f {format}", OUTPUT).out


def test_names_keep_their_meaning_beside_folders(run, tmp_path):  # noqa: F811
    for folder in ("dots", "Qwen3-8B"):
        (tmp_path / folder).mkdir()
    assert run("parse -f dots out.txt").json()["message"]["tool_calls"]
    result = run("parse -f ./Qwen3-8B", "Ok.")
    assert result.status == 0
    assert "has no chat template; using qwen3, by the model's name" in result.err


def test_an_engine_learns_from_the_template_on_its_command_line(tmp_path, monkeypatch, caplog):
    (tmp_path / "mine.jinja").write_text(TEMPLATE, "utf-8")
    monkeypatch.setattr(auto, "_learned", {})
    monkeypatch.setattr(sys, "argv", ["vllm", "serve", f"--chat-template={tmp_path}/mine.jinja"])
    tokenizer = SimpleNamespace(name_or_path="acme/Acme-1", chat_template="{{ messages }}")
    format = auto.learned_for(tokenizer)
    assert (format.name, format.turn) == ("acme_1", "<|bot|>")
    assert auto.learned_for(tokenizer) is auto.learned_for(None) is format
    assert caplog.text.count("acme/Acme-1 uses the new format acme_1") == 1
