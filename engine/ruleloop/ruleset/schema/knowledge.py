"""Fields, filters and tables."""

from __future__ import annotations

from ruleloop.ruleset.reading.vocabulary import (
    BOOLEAN,
    DURATION,
    SENTENCE,
    TEXT,
    VALUE,
    either,
    entries,
    hinted,
    list_of,
    map_of,
    one_of,
    record,
    some,
)
from ruleloop.ruleset.schema.words import CONDITION, DESCRIPTION, NAME, PATH, PATTERN, QUESTION_OR_FALSE, SHARE, WORDING

TYPE_NAME = one_of("string", "number", "integer", "boolean", "date", "datetime", "array", "object")
CHOICES = {**list_of(TEXT, "a list of choices"), "minItems": 1}
_TYPE = either("a type or a list of choices", TYPE_NAME, CHOICES)
FIELD = record(
    "a field",
    {
        "type": (_TYPE, "The kind of value, or a list of the values allowed."),
        "default": (VALUE, "The value while none is set. Not with `ask`."),
        "value": (VALUE, "A constant that nothing may write."),
        "ask": (WORDING, "The question put when the field is needed and not set."),
        "extract": (PATTERN, "A pattern that fills the field from any message: group 1, or else the whole match."),
        "entity": (NAME, "Fills the field with the id of the entity of this kind that a message names."),
        "choose": (VALUE, 'A list for the user to pick from, by number or words, such as "{order.items}".'),
        "show": (SENTENCE, 'How each item of `choose` is listed, such as "{it.name}".'),
        "keep": (one_of("turn", "task", "session", "user"), "How long the value lasts. The default is the task."),
        "confirm": (
            QUESTION_OR_FALSE,
            "For `keep: user`: the question before what a user said is remembered, or false.",
        ),
        "expires": (DURATION, "For `keep: user`: how long it is remembered."),
        "min_confidence": (SHARE, "For `keep: user`: a fact less certain than this is not recalled."),
        "per": (NAME, "For `keep: user`: a fact is kept for each value of this field."),
        "visible_to": (some(NAME, 1), "The only routes that may read it."),
        "mask": (BOOLEAN, "Show stars for it in replies, history and explanations. Tools get it whole."),
        **DESCRIPTION,
    },
)

FILTER = record(
    "a filter",
    {
        "name": (NAME, "Added to `message.tags` when the filter hits."),
        "scan": (some(one_of("input", "output", "results"), 1), "What to look in. The default is input."),
        "terms": (some(TEXT), "Words and phrases to find, whatever their letter case or width."),
        "file": (PATH, "A text file with a term on each line."),
        "patterns": (some(PATTERN), "Patterns to find: group 1, or else the whole match."),
        "model": (NAME, "The model that judges `intent`. If it cannot, the text is blocked."),
        "intent": (SENTENCE, "A sentence that says which texts the filter is for."),
        "then": (one_of("block", "mask", "tag"), "Stop the message, hide the match with stars, or only tag it."),
        "reply": (WORDING, "What to say when the filter blocks."),
        **DESCRIPTION,
    },
    "name",
    "then",
)

_RULE = record(
    "a rule",
    {
        "name": (NAME, "Shown in decisions and explanations."),
        "when": (CONDITION, "The condition under which the rule matches."),
        "then": (VALUE, "The value that the rule gives. Braces compute."),
        **DESCRIPTION,
    },
    "when",
    "then",
)
_ANY_TABLE = {
    "hit": (
        one_of("first", "unique", "all", "sum", "min", "max", "count"),
        "How the rules that match make the answer. The default is the first.",
    ),
    "otherwise": (VALUE, "The value when no rule matches."),
    **DESCRIPTION,
}
_RULES = {"rules": (entries(list_of(_RULE, "a list of rules")), "The rules, in order.")}
SPREADSHEET = {
    "table": (PATH, "A CSV, TSV or Excel file in which each row is a rule."),
    "sheet": (NAME, "Which sheet of the Excel file to read."),
    "encoding": (NAME, "How a CSV or TSV file was saved, if not as UTF-8. For example gb18030."),
    "types": (map_of(_TYPE, "columns with their types"), "The types of the `then` columns."),
}
TABLE = hinted(
    either(
        "a table",
        record("a table of rules", _RULES | _ANY_TABLE, "rules"),
        record("a spreadsheet table", SPREADSHEET | _ANY_TABLE, "table"),
    ),
    'A table has either "rules", or "table" with the name of a spreadsheet.',
)
