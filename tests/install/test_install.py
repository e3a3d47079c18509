"""The package, installed as users install it, works away from the checkout."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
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


@pytest.mark.parametrize("source", [wheel, git_url])
def test_install(source, tmp_path):
    scripts = tmp_path / "venv" / "bin"
    run(sys.executable, "-m", "venv", "venv", cwd=tmp_path)
    run(scripts / "pip", "install", "-q", "--no-compile", source(tmp_path), cwd=tmp_path)
    for name in ("deepseek_v32.txt", "tools.json"):
        shutil.copy(ROOT / "examples" / name, tmp_path)

    arguments = "parse --format deepseek_v32 --tools tools.json --validate deepseek_v32.txt"
    result = json.loads(run(scripts / "toolwire", *arguments.split(), cwd=tmp_path))
    (call,) = result["message"]["tool_calls"]
    assert call["function"] == {"name": "tide_table", "arguments": '{"port": "Brest", "days": 2}'}
    assert (result["finish_reason"], result["diagnostics"]) == ("tool_calls", [])

    # These load every command, which must need none of the extras to be listed.
    assert "parse" in run(scripts / "toolwire", "--help", cwd=tmp_path)
    assert "kimi_k3" in run(scripts / "python", "-m", "toolwire", "formats", cwd=tmp_path)

    where = run(
        scripts / "python", "-c", "import toolwire; print(*toolwire.__path__)", cwd=tmp_path
    )
    package = Path(where.strip()).resolve()
    assert package.is_relative_to(tmp_path.resolve())
    assert (package / "py.typed").is_file()
    installed = json.loads(run(scripts / "pip", "list", "--format=json", cwd=tmp_path))
    assert {entry["name"].lower() for entry in installed}.isdisjoint({"torch", "transformers"})
