"""An install outside the checkout, with no extra, holds a conversation and takes a new plugin."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from uv import find_uv_bin

REPOSITORY = Path(__file__).parents[1]


def run(*command, cwd, status=0):
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("GIT_", "PYTHONPATH"))}
    environment.pop("RULELOOP_STORE", None)
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, encoding="utf-8", timeout=600)
    assert done.returncode == status, done.stdout + done.stderr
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


def test_a_plugin_goes_from_its_scaffold_to_a_red_check(tmp_path, tmp_path_factory):
    def uv(*arguments):
        run(find_uv_bin(), *arguments, cwd=tmp_path)

    def ruleloop(*arguments, status=0):
        return run(tmp_path / "env/bin/ruleloop", *arguments, cwd=tmp_path, status=status)

    def ship():
        uv("build", "acme-post")
        (wheel,) = tmp_path.glob("acme-post/dist/*.whl")
        uv("pip", "install", "--python", "env", "--reinstall-package", "acme-post", f"{wheel}[test]")

    example, source = "acme-post/example", tmp_path / "acme-post/src/acme_post/__init__.py"
    uv("venv", "--python", sys.executable, "env")
    uv("pip", "install", "--python", "env", built_wheel(tmp_path_factory.mktemp("source")))
    ruleloop("new-plugin", "acme-post")
    ship()
    run(tmp_path / "env/bin/pytest", cwd=tmp_path / "acme-post")
    assert "acme-post 0.1.0 (acme_post)" in ruleloop("plugins")
    assert ruleloop("run", example, "A label for W123, please") == "Your label is L-W123.\n"
    ruleloop("lock", example)

    uv("pip", "uninstall", "--python", "env", "acme-post")
    ruleloop("check", "--strict", example)
    ruleloop("test", example)

    source.write_text(source.read_text().replace("waybill_id", "waybill"))
    ship()
    found = json.loads(ruleloop("check", example, "--format", "json", status=1))
    (error,) = (each for each in found if each["code"] == "api-changed")
    lines = (tmp_path / error["file"]).read_text("utf-8").splitlines()
    assert lines[error["line"] - 1].strip() == 'waybill_id: "{waybill_id}"'
    assert 'no longer takes "waybill_id", and now takes "waybill"' in error["message"]
