"""Runs the commands of the GitHub Action, the pre-commit hooks and the GitLab job on a repository of one ruleset."""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from ruamel.yaml import YAML

ROOT = Path(__file__).parents[1]
read = YAML(typ="safe", pure=True).load

ACTION = read(ROOT / "action.yml")
WORKFLOW, GITLAB, _ = map(
    read, re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/guides/ci.md").read_text("utf-8"), re.DOTALL)
)
RULES = """ruleloop: 1
fields: {n: number}
knowledge: {fee: {rules: [{when: n < 2, then: 1}, {when: n >= 2, then: 2}]}}
"""
TESTS = """tests:
  - {decide: fee, fields: {n: 1}, expect: {value: 1}}
  - {decide: fee, fields: {n: 2}, expect: {value: 2}}
"""


@pytest.fixture
def bash(tmp_path):
    """A shell in the repository. The installed ruleloop lies where the action would have put it."""
    (tmp_path / "shop").mkdir()
    (tmp_path / "shop/ruleset.yaml").write_text(RULES)
    (tmp_path / "shop/ruleset.test.yaml").write_text(TESTS)
    (tmp_path / ".runner/ruleloop").mkdir(parents=True)
    (tmp_path / ".runner/ruleloop/bin").symlink_to(programs := Path(sys.executable).parent)
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("GIT", "RULELOOP_STORE"))}
    environment |= {
        "RUNNER_TEMP": ".runner",
        "GIT_CONFIG_GLOBAL": os.devnull,
        "PATH": f"{programs}:{os.environ['PATH']}",
    }

    def bash(script, **variables):
        command = ["bash", "-eo", "pipefail", "-c", script]
        return subprocess.run(command, cwd=tmp_path, env=environment | variables, capture_output=True, text=True)

    bash("git init && git add shop && git -c user.name=test -c user.email=test commit -m rules").check_returncode()
    return bash


def open_a_gap(folder):
    (folder / "shop/ruleset.yaml").write_text(RULES.replace(">= 2", "> 2"))


def test_the_action(bash, tmp_path):
    def step(name, **given):
        [found] = (step for step in ACTION["runs"]["steps"] if step.get("name") == name)
        inputs = {key: given.get(key.replace("-", "_"), each["default"]) for key, each in ACTION["inputs"].items()}
        variables = {
            key: inputs[re.fullmatch(r"\${{ inputs\.(\S+) }}", value)[1]] for key, value in found["env"].items()
        }
        return bash(found["run"], **variables)

    assert [step("Check").returncode, step("Test", min_coverage="100").returncode] == [0, 0]
    open_a_gap(tmp_path)
    checked = step("Check", sarif_file="all found.sarif")
    assert (checked.returncode, checked.stdout.partition(",")[0]) == (1, "::warning file=shop/ruleset.yaml")
    assert json.loads((tmp_path / "all found.sarif").read_text())["runs"][0]["results"][0]["ruleId"] == "table-gap"
    assert [step("Check", strict="false").returncode, step("Test").returncode] == [0, 1]
    compared = step("Compare", path="shop", diff_base="HEAD")
    assert (compared.returncode, "title=changed-outcome" in compared.stdout) == (0, True)


def test_the_manual_gives_the_action_only_inputs_that_it_has():
    assert WORKFLOW["jobs"]["rules"]["steps"][-1]["with"].keys() <= ACTION["inputs"].keys()


def test_the_hooks(bash, tmp_path):
    commands = [f"{hook['entry']} {shlex.join(hook.get('args', []))}" for hook in read(ROOT / ".pre-commit-hooks.yaml")]
    assert [bash(command).returncode for command in commands] == [0, 0]
    open_a_gap(tmp_path)
    assert [bash(command).returncode for command in commands] == [1, 1]


def test_the_gitlab_job_writes_its_reports_even_when_it_fails(bash, tmp_path):
    job = GITLAB["ruleloop"]
    script = "\n".join(job["script"])
    assert bash(script, CI_MERGE_REQUEST_DIFF_BASE_SHA="HEAD").returncode == 0
    open_a_gap(tmp_path)
    assert bash(script, CI_MERGE_REQUEST_DIFF_BASE_SHA="HEAD").returncode == 1
    assert all("<failure" in (tmp_path / name).read_text() for name in job["artifacts"]["reports"]["junit"])
