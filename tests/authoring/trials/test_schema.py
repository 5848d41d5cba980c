import json
import re
from pathlib import Path

from jsonschema import Draft202012Validator
from ruamel.yaml import YAML

from ruleloop.authoring.trials.schema import published

ROOT = Path(__file__).parents[3]


def test_the_published_schema_is_up_to_date():
    stale = "Run: python -m ruleloop.authoring.trials.schema"
    assert (ROOT / "schemas/test.schema.json").read_text("utf-8") == published(), stale


def test_an_editor_accepts_the_starters_tests_and_refuses_a_slip():
    validator = Draft202012Validator(json.loads(published()))
    validator.validate(YAML(typ="safe").load(ROOT / "rulesets/support-desk/ruleset.test.yaml"))
    assert not validator.is_valid({"tests": [{"decide": "fee", "expct": {"value": 1}}]})


def test_the_manuals_first_example_passes(shop, cli, write):
    example = re.search(r"```yaml\n(.*?)```", (ROOT / "docs/testing.md").read_text("utf-8"), re.DOTALL)[1]
    write("ruleset.test.yaml", example)
    assert cli("test", ".").out == "3 passed, 0 failed.\n"
