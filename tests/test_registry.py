import sys

import pytest

from ruleloop import ProblemError
from ruleloop.registry import Registry, import_plugin

OFFERS = """
import ruleloop

@ruleloop.action
def {name}(): ...

@ruleloop.hookimpl
def ruleloop_actions():
    return [{name}]
"""


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Lays out a package as pip would. Every package gives its entry point the same name."""
    packages = []

    def install(package, source):
        packages.append(package)
        folder = tmp_path / package
        record = folder / f"{package}-1.dist-info"
        record.mkdir(parents=True)
        (record / "METADATA").write_text(f"Name: {package}\nVersion: 1\n")
        (record / "entry_points.txt").write_text(f"[ruleloop]\nplugin = {package}\n")
        (folder / f"{package}.py").write_text(source)
        monkeypatch.syspath_prepend(folder)

    yield install
    for package in packages:
        sys.modules.pop(package, None)


def refusal(find, name):
    with pytest.raises(ProblemError) as raised:
        find(name)
    (problem,) = raised.value.problems
    return problem


def test_entry_points_with_one_name_all_load_and_only_when_asked(install):
    install("acme", OFFERS.format(name="label"))
    install("zenith", OFFERS.format(name="refund"))
    registry = Registry()
    assert "acme" not in sys.modules
    assert {"http", "label", "refund"} <= set(registry.names("action"))
    assert registry.failures == ()


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("import acme_sdk", "acme_sdk"),
        ("raise SystemExit('no licence')", "no licence"),
        ("def (", "SyntaxError"),
        (OFFERS.replace("return [{name}]", "raise KeyError('region')"), "region"),
        (OFFERS.replace("ruleloop_actions", "ruleloop_action"), 'no hook called "ruleloop_action"'),
        (OFFERS.replace("ruleloop_actions()", "ruleloop_actions(registry)"), "registry"),
        (OFFERS.replace("@ruleloop.action", ""), "label is not marked @ruleloop.action"),
        (OFFERS.replace("@ruleloop.hookimpl", ""), "not marked @ruleloop.hookimpl"),
        (OFFERS.replace("[{name}]", "{name}"), "must return a list"),
    ],
)
def test_a_broken_package_fails_only_what_needs_it_and_names_the_cause(install, source, cause):
    install("acme", source.format(name="label"))
    install("zenith", OFFERS.format(name="refund"))
    registry = Registry()
    assert registry.action("refund").name == "refund"
    problem = refusal(registry.action, "label")
    assert problem.code == "broken-plugin"
    assert "acme" in problem.message
    assert cause in problem.message


def test_a_clash_fails_only_the_name_that_clashes(install):
    install("zenith", OFFERS.format(name="label"))
    install("acme", OFFERS.format(name="label"))
    registry = Registry()
    assert registry.action("http").name == "http"
    problem = refusal(registry.action, "label")
    assert problem.code == "plugin-clash"
    assert "acme and zenith" in problem.message


def test_an_installed_plugin_given_again_does_not_clash_with_itself():
    import ruleloop_plugins

    assert Registry([ruleloop_plugins, ruleloop_plugins]).action("http").name == "http"


def test_an_unknown_name_gets_a_suggestion():
    problem = refusal(Registry().action, "htpp")
    assert (problem.code, problem.hint) == ("unknown-action", 'Did you mean "http"?')


def test_a_file_is_a_plugin_for_one_registry_alone(tmp_path):
    file = tmp_path / "json.py"
    file.write_text("""
from __future__ import annotations
import dataclasses, json, ruleloop

@dataclasses.dataclass
class Coin:
    seed: int
    name = json.loads('"coin"')

@ruleloop.hookimpl
def ruleloop_routers():
    return [Coin]

@ruleloop.hookimpl
def ruleloop_stores():
    yield Coin
""")
    module = import_plugin(file)
    registry = Registry([module, import_plugin(file)])
    assert registry.router("coin") is registry.store("coin") is module.Coin
    assert refusal(Registry().router, "coin").code == "unknown-router"


@pytest.mark.parametrize(("source", "cause"), [(None, "FileNotFoundError"), ("raise SystemExit(3)", "SystemExit: 3")])
def test_a_file_that_does_not_run_says_why(tmp_path, source, cause):
    if source:
        (tmp_path / "plugin.py").write_text(source)
    assert cause in refusal(import_plugin, tmp_path / "plugin.py").message
