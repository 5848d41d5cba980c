import json
from pathlib import Path
from xml.etree import ElementTree

import pytest

RULES = "ruleloop: 1\nfilters: [{name: rude, terms: [idiot], then: block}]"
PASSING = "tests: [{scan: idiot, expect: {blocked: true}}]"
ONE_OF_EACH = "- {scan: hi, expect: {blocked: false}}\n- {name: a <b>, scan: hi, expect: {blocked: true}}"


@pytest.mark.parametrize("starter", sorted(Path(__file__).parents[3].glob("rulesets/*/")), ids=lambda path: path.name)
def test_every_starter_passes_with_full_coverage_and_no_mutant_unnoticed(cli, starter):
    ran = cli("test", starter, "--fail-under", "100", "--mutate", "--strict")
    assert ran.status == 0, ran.out


@pytest.mark.parametrize(
    ("paths", "count"),
    [(".", 2), ("a.yaml", 1), ("a.test.yaml", 1), ("a.yaml a.test.yaml . sub", 2), ("sub/b.yml c.yaml", 1)],
)
def test_paths(write, cli, paths, count):
    for name in ("a.yaml", "sub/b.yml", ".hidden/d.yaml"):
        write(name, RULES)
        write(name.replace(".y", ".test.y"), PASSING)
    write("c.yaml", RULES)
    write("docker-compose.test.yml", "services:\n  tests:\n    image: python")
    assert cli("test", *paths.split())[:2] == (0, f"{count} passed, 0 failed.\n")


@pytest.mark.parametrize(
    ("files", "path", "said"),
    [
        ({}, ".", "No test was found"),
        ({}, "nowhere", "no file or folder"),
        ({"a.yaml": RULES}, "a.yaml", "there is no a.test.yaml"),
        ({"a.yaml": RULES, "a.test.yaml": "tests: []"}, ".", "No test was found"),
        ({"a.yaml": RULES, "a.test.yaml": PASSING, "old.test.yaml": PASSING}, ".", "There is no old.yaml"),
        ({"a.yaml": RULES, "a.test.yaml": PASSING, "sub/b.test.yaml": PASSING}, ".", "There is no sub/b.yaml"),
        ({"a.yaml": RULES, "a.test.yaml": PASSING, "b/b.yaml": "name: b", "b/b.test.yaml": PASSING}, ".", "b/b.yaml:1"),
        ({"a.yaml": RULES + "\nrouts: []", "a.test.yaml": PASSING}, ".", "a.yaml:3:1  error[unknown-key]"),
    ],
)
def test_it_cannot_run(write, cli, files, path, said):
    for name, text in files.items():
        write(name, text)
    ran = cli("test", path)
    assert ran.status == 2
    assert said in ran.out + ran.err


def test_junit_counts_only_tests(shop, run):
    ran = run(ONE_OF_EACH, "--coverage", format="junit")
    root = ElementTree.fromstring(ran.out)
    assert (ran.status, root.get("tests"), root.get("failures")) == (1, "2", "1")
    assert root.find(".//testcase[failure]").get("name") == "a <b>"


def test_github_annotates_failures_and_gaps(shop, run):
    lines = run(ONE_OF_EACH, "--coverage", format="github").out.splitlines()
    assert lines[-1].startswith("::error file=ruleset.test.yaml,line=3,")
    assert lines[0].startswith("::warning file=ruleset.yaml,")


def test_sarif(shop, run):
    results = json.loads(run(ONE_OF_EACH, format="sarif").out)["runs"][0]["results"]
    assert [result["ruleId"] for result in results] == ["test-failed"]
