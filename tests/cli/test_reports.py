"""Every report of `check`, `test` and `diff`, on names and words that each format must escape."""

import gzip
import json
from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree

import pytest
from jsonschema import Draft4Validator

from ruleloop.authoring.reports import Case, render
from ruleloop.diagnostics import Diagnostic, Place

SCHEMA = Path(__file__).parents[1] / "authoring/sarif/sarif-2.1.0-rtm.5.json.gz"
SARIF = Draft4Validator(json.loads(gzip.decompress(SCHEMA.read_bytes())))

FOLDER = "运费, 100% new"
ODD = "<b>]]> & [a](b)"
COMMANDS = {
    "check": (["check", FOLDER], "unreachable-rule", "fees.csv", 3),
    "test": (["test", FOLDER], "test-failed", "ruleset.test.yaml", 2),
    "diff": (["diff", "old", FOLDER], "changed-outcome", "fees.csv", 2),
}


@pytest.fixture(params=COMMANDS)
def report(request, cli, write, monkeypatch):
    """Runs a command that has one finding. Its code, file and line are in `expected`."""
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", "summary.md")
    monkeypatch.delenv("GITHUB_WORKSPACE", raising=False)
    for folder, fee in (("old", 1), (FOLDER, 2)):
        Path(folder).mkdir()
        write(f"{folder}/ruleset.yaml", "ruleloop: 1\nfields: {n: number}\nknowledge: {fees: {table: fees.csv}}")
        write(f"{folder}/fees.csv", f"name,when n,then\n{ODD},> 0,{fee}\nnever,> 5,3\nrest,-,0\n")
    test = f'{{name: "{ODD}", decide: fees, fields: {{n: 1}}, expect: {{value: 1}}}}'
    write(f"{FOLDER}/ruleset.test.yaml", f"tests:\n  - {test}\n")
    arguments, code, file, line = COMMANDS[request.param]

    def run(format):
        ran = cli(*arguments, "--strict", "--format", format)
        assert ran.status == 1
        return ran.out

    run.expected = code, f"{FOLDER}/{file}", line
    return run


def test_text_and_json(report):
    assert ODD in report("text")
    assert ODD in json.dumps(json.loads(report("json")))


def test_sarif_fits_its_schema(report):
    log = json.loads(report("sarif"))
    SARIF.validate(log)
    [run] = log["runs"]
    [result] = run["results"]
    where = result["locations"][0]["physicalLocation"]
    assert (
        result["ruleId"],
        unquote(where["artifactLocation"]["uri"]),
        where["region"]["startLine"],
    ) == report.expected
    assert [rule["id"] for rule in run["tool"]["driver"]["rules"]] == [result["ruleId"]]
    assert r"\[a\](b)" in result["message"]["text"]
    assert not SARIF.is_valid(log | {"runs": [run | {"results": [result | {"level": "grave"}]}]})


def test_junit(report):
    root = ElementTree.fromstring(report("junit"))
    [case] = root.findall(".//testcase[failure]")
    assert (root.get("failures"), case.get("file"), int(case.get("line"))) == ("1", *report.expected[1:])
    assert ODD in case.find("failure").text


def test_github(report):
    code, file, line = report.expected
    [annotation] = report("github").splitlines()
    _, command, message = annotation.split("::", 2)
    properties = dict(pair.split("=") for pair in command.partition(" ")[2].split(","))
    assert (properties["title"], unquote(properties["file"]), int(properties["line"])) == (code, file, line)
    assert ODD in unquote(message)
    assert "&lt;b&gt;]]&gt; &amp;" in Path("summary.md").read_text("utf-8")


def test_a_clean_report_and_one_of_errors_fit_the_schema_too(cli, write):
    for text, count in (("ruleloop: 1", 0), ("ruleloop: 1\nroutes: [", 1)):
        log = json.loads(cli("check", write("r.yaml", text), "--format", "sarif").out)
        SARIF.validate(log)
        assert len(log["runs"][0]["results"]) == count


def test_junit_keeps_cases_apart_and_holds_any_text():
    cases = [Case("group", name, Place("a.yaml"), "\x00\x1b") for name in ("a", "a", "a (2)")]
    root = ElementTree.fromstring(render("junit", title="t", cases=cases))
    assert len({case.get("name") for case in root.iter("testcase")}) == 3


def test_a_job_summary_stays_within_githubs_limit(monkeypatch):
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", "summary.md")
    render("github", title="t", diagnostics=[Diagnostic("code", "长" * 1000, "", Place("a.yaml"))] * 500)
    summary = Path("summary.md").read_bytes()
    assert len(summary) < 2**20
    assert summary.endswith(b" more.</p>\n\n")
