import json
from pathlib import Path

from jsonschema import Draft202012Validator
from ruamel.yaml import YAML

from ruleloop.ruleset.phrases import HEARS, SAYS
from ruleloop.ruleset.schema import RULESET, published

PUBLISHED = Path(__file__).parents[2] / "schemas" / "ruleset.schema.json"


def test_the_published_schema_is_fresh():
    assert PUBLISHED.read_text(encoding="utf-8") == published(), "run: python -m ruleloop.ruleset.schema"


def test_an_editor_accepts_a_good_ruleset_and_marks_a_bad_one():
    Draft202012Validator.check_schema(RULESET)
    editor = Draft202012Validator(json.loads(published()))
    ruleset = YAML(typ="safe", pure=True).load(Path(__file__).parent / "reading" / "every_section.yaml")
    editor.validate(ruleset)
    ruleset["routes"][0]["do"] = [{"repyl": "Hi"}]
    assert not editor.is_valid(ruleset)


def test_the_phrases_are_those_of_the_engine():
    assert RULESET["properties"]["phrases"]["properties"].keys() == SAYS.keys() | HEARS.keys()
