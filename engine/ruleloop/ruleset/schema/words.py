"""The shapes that every part of the format is made of."""

from __future__ import annotations

from ruleloop.ruleset.reading.vocabulary import (
    CODE,
    SENTENCE,
    TEXT,
    VALUE,
    either,
    hinted,
    map_of,
    record,
    ref,
)

NAME = {**TEXT, "title": "a name"}
PATH = {**TEXT, "title": "a file's path"}
PATTERN = hinted({**CODE, "title": "a pattern"}, "Put the pattern in single quotes, such as '[A-Z]\\d{4}'.")
CONDITION = hinted({**CODE, "title": "a condition"}, "Write one condition, such as: total > 100 AND tier = 'vip'")
VALUES = map_of(VALUE, "names with their values")
STEPS, WORDING, JSON_SCHEMA = ref("steps"), ref("wording"), ref("jsonSchema")
DESCRIPTION = {"description": (TEXT, "A note for people who read the ruleset.")}

LANGUAGES = {
    **record("a wording by language", {"en": (SENTENCE, "In English."), "zh": (SENTENCE, "In Chinese.")}),
    "minProperties": 1,
}
QUESTION = hinted(
    {**SENTENCE, "title": "a question", "not": {"pattern": "^([Tt]rue|TRUE|[Yy]es|YES|[Nn]o|NO|[Oo]n|[Oo]ff)$"}},
    "Write the question that the user must answer yes to.",
)
QUESTION_OR_FALSE = either("a question or false", {"type": "boolean", "const": False}, QUESTION, LANGUAGES)
SHARE = hinted({"title": "a number", "type": "number", "minimum": 0, "maximum": 1}, "Write one from 0 to 1, like 0.8.")
