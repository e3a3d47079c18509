"""What the plug-ins check and learn as an engine starts."""

import sys
from types import SimpleNamespace

import pytest

import toolwire
from tests import ROOT
from toolwire._engines import auto, plugins
from toolwire._engines.versions import ENGINES


@pytest.fixture
def check(caplog):
    """Gives the warnings for a pair of parsers, which the engine checks for each of its routes."""

    def check(tools, reasoning):
        plugins._warn_once.cache_clear()
        for _ in range(2):
            plugins.check_pair("vllm", tools, reasoning, None)
        return caplog.messages

    return check


def test_a_tool_parser_alone_is_refused_for_a_model_that_reasons(check):
    with pytest.raises(toolwire.ToolwireError, match="--reasoning-parser toolwire_qwen3"):
        check("toolwire_qwen3", None)


@pytest.mark.parametrize(
    ("tools", "reasoning", "said"),
    [
        ("toolwire_pythonic", None, "no reasoning parser"),
        (None, "toolwire_qwen3", "no tool parser"),
        ("hermes", "toolwire_qwen3", "hermes and toolwire_qwen3 may lose a grammar"),
        ("toolwire_qwen3", "qwen3", "toolwire_qwen3 and qwen3 may lose a grammar"),
        ("toolwire_hermes", "toolwire_qwen3", "may lose a grammar"),
    ],
)
def test_other_parsers_that_are_no_pair_get_one_warning(check, tools, reasoning, said):
    (warning,) = check(tools, reasoning)
    assert said in warning
    assert "give --tool-call-parser toolwire_" in warning


@pytest.mark.parametrize("names", [("toolwire_qwen3", "toolwire_qwen3"), ("hermes", None)])
def test_a_pair_and_the_engines_own_parsers_get_none(check, names):
    assert check(*names) == []


def test_a_format_that_no_template_has_confirmed_says_what_it_rests_on(check):
    (warning,) = check("toolwire_beam", "toolwire_beam")
    assert "beam rests on other projects' parsers only" in warning


@pytest.mark.parametrize("key", ["chat-template", "chat_template"])
def test_auto_learns_from_the_template_that_a_configuration_file_names(tmp_path, monkeypatch, key):
    config = tmp_path / "serve.yaml"
    config.write_text(f"{key}: {ROOT / 'examples/acme.jinja'}\r\nport: 1\r\n", "utf-8-sig")
    monkeypatch.setattr(sys, "argv", ["vllm", "serve", "--config", str(config)])
    monkeypatch.setattr(auto, "_learned", {})
    tokenizer = SimpleNamespace(name_or_path="acme/Acme-1", chat_template="{{ messages }}")
    assert auto.learned_for(tokenizer).turn == "<|bot|>"
    sys.argv.append("--chat-template=other.jinja")
    assert auto.option("chat_template") == "other.jinja"


@pytest.mark.parametrize(
    ("version", "fits"),
    [
        *[(version, True) for version in ("0.35.0rc1", "0.35.1+cu128", "0.36.2.dev7+g1a2b")],
        *[(version, False) for version in ("0.34.9", "0.37.0rc1", "0.350", "dev")],
    ],
)
def test_versions(monkeypatch, version, fits):
    monkeypatch.setitem(sys.modules, "vllm", SimpleNamespace(__version__=version))
    assert (ENGINES["vllm"].version_fault() is None) == fits
