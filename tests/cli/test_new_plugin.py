import tomllib
from pathlib import Path

import pytest
from ruamel.yaml import YAML


@pytest.mark.parametrize(
    "name", ["", "Acme", "a b", "../up", "9lives", "a--b", "插件", "class", "json", "ruleloop", "httpx"]
)
def test_a_bad_name_is_refused(cli, name):
    assert cli("new-plugin", name).status == 2
    assert list(Path().iterdir()) == []


def test_nothing_is_overwritten(cli, write):
    write("README.md", "mine")
    ran = cli("new-plugin", "acme", ".")
    assert (ran.status, "README.md" in ran.err) == (2, True)
    assert [path.read_text() for path in Path().iterdir()] == ["mine"]


def test_nothing_installs_ruleloop_by_its_name_alone(cli):
    assert cli("new-plugin", "acme-post").status == 0
    project = tomllib.loads(Path("acme-post/pyproject.toml").read_text())["project"]
    assert (project["dependencies"], project["optional-dependencies"]) == ([], {"test": ["pytest"]})
    steps = YAML(typ="safe").load(Path("acme-post/.github/workflows/ci.yml"))["jobs"]["test"]["steps"]
    installs = [step["run"] for step in steps if "pip install" in step.get("run", "")]
    assert [command.split(" $")[0] for command in installs] == ['pip install "ruleloop @', "pip install '.[test]'"]
