"""Finding a format by a model's id, and adding one as a vendor would."""

import json
import os
import re
import runpy
import shutil
import subprocess
import sys
import tomllib
from dataclasses import replace

import pytest

import toolwire
from tests import ROOT
from tests.support.checks import calls
from tests.support.conformance import FAMILIES, FIXTURES
from tests.support.extent import some
from tests.support.samples import HERMES
from toolwire import DescriptionError, UnknownFormatError, get_format, register_format
from toolwire._formats import registry as _registry

PAGE = (ROOT / "docs" / "add-a-format.md").read_text("utf-8")
ACME = runpy.run_path(str(ROOT / "examples" / "acme.py"))["ACME"]
OUTPUT = 'A<|/muse|>\n<|act|>\n<use tool="find">\n<arg name="q">tea</arg>\n</use>\n<|/act|>'


@pytest.fixture(autouse=True)
def own_registry(monkeypatch):
    monkeypatch.setattr(_registry, "_formats", _registry.every_format())
    monkeypatch.setattr(_registry, "_by_name", dict(_registry._by_name))
    yield
    _registry._by_model.cache_clear()


def test_every_model_of_the_conformance_suite_has_its_fixtures_format():
    for family in FAMILIES.values():
        for model in family.reference_models:
            assert get_format(model.repo).calls
    for fixture in FIXTURES:
        if fixture.expected and fixture.expected.tool_calls:
            names = [call.name for call in fixture.expected.tool_calls]
            for model in fixture.models:
                options = {"tools": fixture.tools, "in_reasoning": False}
                turn = toolwire.parse(fixture.raw_output, model, **options)
                assert [call.name for call in turn.tool_calls] == names, (fixture.id, model)


@pytest.mark.parametrize(
    "form",
    [
        " {id}\n",
        "{name}",
        "/models/{name}/",
        "C:\\models\\{name}",
        "/models/{name}/checkpoint-500",
        "/hub/models--{owner}--{name}/snapshots/0a1b2c",
        "https://huggingface.co/{id}/tree/main",
        "{id}@main",
        "{id}-FP8",
        "someone/{name}-GPTQ-Int4",
        "someone/{name}-unsloth-bnb-4bit",
        "someone/{name}-quantized.w4a16",
        "someone/{name}-W4AFP8",
        "someone/{name}-exl3-4.0bpw",
        "someone/{name}-i1-GGUF",
        "someone/{owner}_{name}-GGUF:Q4_K_M",
        "{name}.Q8_0.gguf",
        "{name}.i1-Q4_K_M.gguf",
        "{id}-qat-q4_0-gguf",
        "someone/{name}-NVFP4-v2",
        "{name}-UD-TQ1_0.gguf",
        "/gguf/{name}-IQ2_XXS-00001-of-00003.gguf",
    ],
)
def test_the_usual_forms_of_every_id(form):
    for format in some(_registry.every_format(), 8, seed=form):
        for id in format.models:
            owner, name = id.split("/")
            written = form.format(id=id, owner=owner, name=name)
            assert get_format(written) is get_format(written.upper()) is format, written


@pytest.mark.parametrize(
    ("written", "known"),
    [
        ("/models/kimi_k3", "moonshotai/Kimi-K3"),
        ("Qwen/Qwen3-235B-A22B-Thinking-2507", "Qwen/Qwen3-4B-Thinking-2507"),
        ("meta-llama/Meta-Llama-3.1-405B-Instruct", "meta-llama/Llama-3.1-8B-Instruct"),
        ("/models/Qwen3-8B/GLM-4.7", "zai-org/GLM-4.7"),
        ("Qwen3-Coder", "qwen3_coder"),
        ("qwen3:8b", "Qwen/Qwen3-8B"),
        ("gpt-oss:20b", "openai/gpt-oss-20b"),
        ("llama3.1:8b", "meta-llama/Llama-3.1-8B-Instruct"),
        ("llama3.1:70b-instruct-q4_K_M", "meta-llama/Llama-3.1-8B-Instruct"),
        ("gemma4:31b", "google/gemma-4-31B-it"),
        ("qwen3-coder:30b", "Qwen/Qwen3-Coder-30B-A3B-Instruct"),
    ],
)
def test_other_sizes_and_spellings(written, known):
    assert get_format(written) is get_format(known)


@pytest.mark.parametrize(
    "name",
    ["", "/", "8b", "Qwen/Qwen3-Embedding-8B", "Qwen/Qwen9-8B", "tencent/Hunyuan-7B-Instruct", 3],
)
def test_a_model_that_only_looks_known_is_refused(name):
    with pytest.raises(UnknownFormatError):
        get_format(name)


def test_no_other_model_is_suggested_for_an_unknown_one():
    with pytest.raises(UnknownFormatError, match="`toolwire formats` lists them"):
        get_format("Qwen/Qwen3-8B-Other")


def test_a_very_long_name_gets_a_short_message():
    with pytest.raises(UnknownFormatError) as error:
        get_format("-q4_k" * 200_000 + "!")
    assert len(str(error.value)) < 300


def test_a_registered_format_works_wherever_a_built_in_one_does():
    with pytest.raises(UnknownFormatError):
        get_format("Acme-1-70B-AWQ")
    register_format(ACME)
    register_format(replace(ACME))  # as when a module is loaded twice
    assert get_format("ACME") is get_format("acme1:8b") is get_format("Acme-1-70B-AWQ") is ACME
    assert toolwire.list_formats().count(ACME) == 1
    assert toolwire.detect_format(OUTPUT) == toolwire.Detection(ACME, (ACME,), True)
    turn = toolwire.parse(OUTPUT, "acme")
    assert (turn.reasoning, calls(turn)) == ("A", [("find", {"q": "tea"})])
    assert toolwire.render(turn, "acme") == OUTPUT


@pytest.mark.parametrize(
    "change", [{"name": "hermes"}, {"aliases": ("new", "Qwen25")}, {"models": ("qwen/qwen3-8b",)}]
)
def test_a_name_that_is_taken_is_refused_and_nothing_is_registered(change):
    before = toolwire.list_formats()
    with pytest.raises(DescriptionError, match="already names the format"):
        register_format(replace(ACME, **change))
    assert toolwire.list_formats() == before


def test_a_vendor_cannot_take_over_the_short_forms_of_a_known_id():
    register_format(replace(ACME, models=("acme/Qwen3-8B",)))
    assert get_format("acme/Qwen3-8B").name == "acme"
    assert get_format("Qwen3-8B-GGUF") is get_format("Qwen/Qwen3-8B")


def test_only_a_format_can_be_registered():
    with pytest.raises(DescriptionError, match="expected a Format, not str"):
        register_format("acme")


def install(folder, name, entries):
    info = folder / f"{name}-1.0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
    lines = [f"{key} = {value}\n" for key, value in entries.items()]
    (info / "entry_points.txt").write_text("".join(["[toolwire.formats]\n", *lines]))


def parse_with(folder, text, *options):
    path = os.pathsep.join([str(folder), *filter(None, [os.environ.get("PYTHONPATH")])])
    command = [sys.executable, "-m", "toolwire", "parse", *options]
    environment = os.environ | {"PYTHONPATH": path}
    done = subprocess.run(command, input=text, env=environment, capture_output=True, text=True)
    return json.loads(done.stdout)["message"]["tool_calls"][0]["function"]["name"], done.stderr


def test_the_entry_point_on_the_page(tmp_path):
    project = tomllib.loads(re.search(r"```toml\n(.*?)```", PAGE, re.S)[1])["project"]
    shutil.copy(ROOT / "examples" / "acme.py", tmp_path)
    install(tmp_path, "acme", project["entry-points"]["toolwire.formats"])
    assert parse_with(tmp_path, OUTPUT, "-f", "someone/Acme-1-8B-GGUF") == ("find", "")
    assert "detected acme" in parse_with(tmp_path, OUTPUT)[1]


def test_a_broken_package_is_skipped_with_a_warning(tmp_path):
    source = (ROOT / "examples" / "acme.py").read_text()
    (tmp_path / "good.py").write_text(f"{source}\nFORMATS = [ACME]")
    (tmp_path / "wrong.py").write_text(source.replace("$body", "$arguments"))
    entries = {"a": "wrong:ACME", "b": "absent:X", "c": "good:Calls", "d": "good:FORMATS"}
    install(tmp_path, "vendor", entries)
    name, said = parse_with(tmp_path, OUTPUT, "-f", "acme")
    assert name == "find"
    assert re.findall(r"skips the format (\S+): ", said) == ["wrong:ACME", "absent:X", "good:Calls"]
    assert "has $arguments; it takes" in said
    assert parse_with(tmp_path, HERMES, "-f", "hermes")[0] == "find"


def test_the_page_shows_the_example_file():
    shown = re.search(r"```python\n(.*?)```", PAGE, re.S)[1]
    assert (ROOT / "examples" / "acme.py").read_text("utf-8").endswith(shown)
