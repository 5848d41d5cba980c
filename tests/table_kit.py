"""Loads a ruleset that holds only fields and tables."""

import json

from ruleloop.files import Stored
from ruleloop.registry import Registry
from ruleloop.ruleset.load import compile_ruleset

FIELDS = {"a": "boolean", "b": "boolean", "c": "boolean", "n": "number", "s": "string"}


def load_text(text):
    return compile_ruleset(Stored({"rules.yaml": text.encode()}), "rules.yaml", Registry())


def load_tables(tables, fields=FIELDS, **more):
    document = {"ruleloop": 1, "fields": fields, "knowledge": tables, **more}
    return load_text(json.dumps(document, ensure_ascii=False, indent=1))


def table(*rules, **options):
    """Each rule is a condition and a value."""
    return {"rules": [{"when": when, "then": then} for when, then in rules], **options}


def load_table(*rules, fields=FIELDS, **options):
    """A ruleset with one table, called `t`."""
    return load_tables({"t": table(*rules, **options)}, fields)
