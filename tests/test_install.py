"""An install outside the checkout, with no extra, holds a conversation."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from uv import find_uv_bin

REPOSITORY = Path(__file__).parents[1]


def run(*command, cwd):
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("GIT_", "PYTHONPATH"))}
    environment.pop("RULELOOP_STORE", None)
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, encoding="utf-8", timeout=600)
    assert done.returncode == 0, done.stderr
    return done.stdout


def built_wheel(folder):
    run(find_uv_bin(), "build", "--out-dir", folder, REPOSITORY, cwd=folder)
    return next(folder.glob("*.whl"))


def git_url(folder):
    """A repository of the files as they are now, committed or not."""
    for name in run("git", "ls-files", "-coz", "--exclude-standard", cwd=REPOSITORY).split("\0"):
        if (REPOSITORY / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(REPOSITORY / name, folder / name)
    git = ("git", "-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false")
    for command in ("init", "add .", "commit -m all"):
        run(*git, *command.split(), cwd=folder)
    return f"ruleloop @ git+file://localhost{folder.as_posix()}"


@pytest.mark.parametrize("source", [built_wheel, git_url])
def test_the_starter_holds_a_conversation(source, tmp_path, tmp_path_factory):
    requirement = source(tmp_path_factory.mktemp("source"))
    run(find_uv_bin(), "venv", "--python", sys.executable, "env", cwd=tmp_path)
    run(find_uv_bin(), "pip", "install", "--python", "env/bin/python", requirement, cwd=tmp_path)

    def ruleloop(*arguments):
        return run(tmp_path / "env/bin/ruleloop", *arguments, cwd=tmp_path)

    ruleloop("init", "desk")
    assert (tmp_path / "desk/ruleset.test.yaml").is_file()
    assert "哪台电脑" in ruleloop("run", "desk", "电脑很卡", "--session", "s")
    assert "2.5 GB" in ruleloop("run", "desk", "PC-1001", "--session", "s")
    for package in ("ruleloop", "ruleloop_plugins"):
        assert list(tmp_path.glob(f"env/lib/*/site-packages/{package}/py.typed"))
