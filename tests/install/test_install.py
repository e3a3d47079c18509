"""The package, installed as users install it, works away from the checkout."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import httpx2
import pytest

from tests import ROOT

# Nothing may point Python or git back at the checkout.
ENVIRONMENT = {k: v for k, v in os.environ.items() if not k.startswith(("PYTHON", "GIT_"))}


def run(*command, cwd):
    done = subprocess.run(command, cwd=cwd, env=ENVIRONMENT, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def wheel(folder):
    run(sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", folder, ROOT, cwd=folder)
    (built,) = folder.glob("toolwire-*-py3-none-any.whl")
    return built


def git_url(folder):
    return f"git+{ROOT.as_uri()}@{run('git', 'rev-parse', 'HEAD', cwd=ROOT).strip()}"


@pytest.fixture(scope="module", params=[wheel, git_url])
def home(request, tmp_path_factory):
    """A folder with a fresh environment that holds the package."""
    folder = tmp_path_factory.mktemp("home")
    run(sys.executable, "-m", "venv", "venv", cwd=folder)
    run("venv/bin/pip", "install", "-q", "--no-compile", request.param(folder), cwd=folder)
    return folder


def test_parse(home):
    for name in ("deepseek_v32.txt", "tools.json"):
        shutil.copy(ROOT / "examples" / name, home)
    arguments = "parse --format deepseek_v32 --tools tools.json --validate deepseek_v32.txt"
    result = json.loads(run("venv/bin/toolwire", *arguments.split(), cwd=home))
    (call,) = result["message"]["tool_calls"]
    assert call["function"] == {"name": "tide_table", "arguments": '{"port": "Brest", "days": 2}'}
    assert (result["finish_reason"], result["diagnostics"]) == ("tool_calls", [])


def test_formats(home):
    assert "kimi_k3" in run("venv/bin/python", "-m", "toolwire", "formats", cwd=home)


def test_help_loads_every_command_without_the_extras(home):
    assert "parse" in run("venv/bin/toolwire", "--help", cwd=home)


def test_the_gateway_extra_is_enough_to_serve(tmp_path):
    run(sys.executable, "-m", "venv", "venv", cwd=tmp_path)
    package = f"{wheel(tmp_path)}[gateway]"
    run("venv/bin/pip", "install", "-q", "--no-compile", package, cwd=tmp_path)
    command = "venv/bin/toolwire serve -f hermes --backend vllm --upstream 127.0.0.1:1 --port 0"
    options = {"cwd": tmp_path, "env": ENVIRONMENT, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([*command.split(), "--workers", "2"], **options) as server:
        try:
            url, text = server.stdout.readline().split()[-1], "a" * 100_000  # for a helper process
            answer = httpx2.post(f"{url}/parse", json={"text": text}, trust_env=False, timeout=120)
        finally:
            server.terminate()
    assert (answer.json()["message"]["content"], server.returncode) == (text, 0)


def test_the_package_is_typed_and_brings_no_torch(home):
    where = run("venv/bin/python", "-c", "import toolwire; print(*toolwire.__path__)", cwd=home)
    package = Path(where.strip()).resolve()
    assert package.is_relative_to(home.resolve())
    assert (package / "py.typed").is_file()
    installed = json.loads(run("venv/bin/pip", "list", "--format=json", cwd=home))
    assert {entry["name"].lower() for entry in installed}.isdisjoint({"torch", "transformers"})
