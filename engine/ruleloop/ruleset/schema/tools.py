"""Tools and their contracts."""

from __future__ import annotations

from ruleloop.ruleset.reading.vocabulary import (
    BOOLEAN,
    DURATION,
    JSON,
    TEXT,
    at_least,
    either,
    list_of,
    map_of,
    record,
    ref,
    shorthand,
    some,
)
from ruleloop.ruleset.schema.steps import CALL, step
from ruleloop.ruleset.schema.words import (
    CONDITION,
    DESCRIPTION,
    JSON_SCHEMA,
    NAME,
    PATH,
    PATTERN,
    QUESTION_OR_FALSE,
    VALUES,
    WORDING,
)

TRIP = {
    "threshold": (at_least(1), "How many it takes to open the breaker."),
    "within": (DURATION, "The time in which they are counted."),
    "cooldown": (DURATION, "How long the breaker stays open. The default is the same as within."),
}
_REQUIREMENT = record(
    "a requirement",
    {
        "that": (CONDITION, "What must be true. It sees the arguments as `args`."),
        "else": (WORDING, "What to say when it is not."),
    },
    "that",
)
_OPERATION = record(
    "an OpenAPI operation",
    {
        "file": (PATH, "An OpenAPI 3.0 or 3.1 file, in JSON or YAML."),
        "operation": (NAME, "Its operationId, or its method and path, such as: POST /pickups"),
    },
    "file",
    "operation",
)
TOOL = record(
    "a tool",
    {
        "action": (NAME, "The plugin action that does the work, such as lookup or http."),
        "config": (map_of(JSON, "the action's settings"), "Constant settings. \"{secret('name')}\" reads a secret."),
        "openapi": (_OPERATION, "An operation in an OpenAPI file, which gives `parameters` and `returns`."),
        "parameters": (JSON_SCHEMA, "A JSON Schema of the arguments, in place of the action's own."),
        "returns": (JSON_SCHEMA, "A JSON Schema of the result."),
        "param_mapping": (map_of(NAME, "our names with the API's"), "Renames arguments. Our name: the API's name."),
        "with": (VALUES, "Arguments that are pinned for every call."),
        "before": (
            some(either("a call", shorthand("call", NAME), step("call", CALL))),
            "Repeatable calls to make first, so that `requires` sees fresh facts.",
        ),
        "requires": (
            some(either("a requirement", shorthand("that", CONDITION), _REQUIREMENT)),
            "What must be true for the call to be made.",
        ),
        "confirm": (
            QUESTION_OR_FALSE,
            "The question that the user must answer yes to, or false to state that none is needed.",
        ),
        "into": (NAME, "The name to keep the result under, whoever called."),
        "repeatable": (BOOLEAN, "Whether calling twice is harmless. Needed for `retry` and `cache`."),
        "retry": (at_least(0), "How many more times to try after a failure."),
        "cache": (DURATION, "How long a result may be used again."),
        "timeout": (DURATION, "How long a call may take."),
        "errors": (map_of(NAME, "the API's codes with our names"), "Failures after which nothing has happened."),
        "fails_when": (CONDITION, "A condition on `result` which means that the call failed."),
        "breaker": (
            record("a tool's breaker", TRIP, "threshold", "within"),
            "Stop calling for a while after many failures.",
        ),
        "fallback": (NAME, "Another tool to call when this one fails."),
        "queue": (NAME, "The queue whose workers make the call."),
        **DESCRIPTION,
    },
    "action",
)

# Only the keywords that hold text or schemas, so that `required: [404]` is text. A tool's contract checks the rest.
JSON_SCHEMA_KEYWORDS = record(
    "a JSON Schema",
    {
        "type": (either("a type", TEXT, list_of(TEXT)), "string, number, integer, boolean, array, object or null."),
        "properties": (map_of(ref("subschema"), "keys with their schemas"), "The schema of each key."),
        "required": (list_of(NAME), "The keys that must be given."),
        "items": (ref("subschema"), "The schema of each item."),
        "pattern": (PATTERN, "A pattern that the text must match."),
        "title": ({**TEXT, "minLength": 0}, "A short name for the value."),
        "description": ({**TEXT, "minLength": 0}, "What the value means."),
    },
) | {"additionalProperties": JSON}
