"""The ruleset format. `python -m ruleloop.ruleset.schema` writes it to schemas/ruleset.schema.json.

Short forms reach the compiler in their long form: a list of one, `{type: ...}` for a field, `{call: ...}` in `before`,
`{that: ...}` in `requires`, and `{reroute: ...}`.
"""

from __future__ import annotations

import json

from ruleloop.ruleset.reading.vocabulary import (
    BOOLEAN,
    INTEGER,
    SENTENCE,
    Schema,
    either,
    entries,
    hinted,
    list_of,
    map_of,
    record,
    shorthand,
    some,
)
from ruleloop.ruleset.schema.context import DOCUMENTS, ENTITIES, MEMORY, MODEL
from ruleloop.ruleset.schema.knowledge import CHOICES, FIELD, FILTER, TABLE, TYPE_NAME
from ruleloop.ruleset.schema.routes import BREAKER, HISTORY, LIMITS, PHRASES, ROUTE, ROUTING
from ruleloop.ruleset.schema.steps import STEP
from ruleloop.ruleset.schema.tools import JSON_SCHEMA_KEYWORDS, TOOL
from ruleloop.ruleset.schema.words import DESCRIPTION, JSON_SCHEMA, LANGUAGES, NAME, PATH

FORMAT_VERSION = 1

_SECTIONS = {
    "ruleloop": (
        hinted(
            {**INTEGER, "title": "a known version", "const": FORMAT_VERSION}, f'Write "ruleloop: {FORMAT_VERSION}".'
        ),
        "The version of the format. An included file may leave it out.",
    ),
    "name": (NAME, "Tells the timers and breakers of rulesets that share a store apart."),
    **DESCRIPTION,
    "timezone": (NAME, "The time zone of dates and times, such as Asia/Shanghai. The default is UTC."),
    "include": (some(PATH), "More files of this ruleset, from this file's folder. They are read at this line."),
    "fields": (
        entries(
            map_of(either("a field", shorthand("type", TYPE_NAME), shorthand("type", CHOICES), FIELD), "fields by name")
        ),
        "Every name that a condition or template may read. A dotted name is one key of an object.",
    ),
    "filters": (entries(list_of(FILTER, "a list of filters")), "What to block, mask or tag in text."),
    "knowledge": (entries(map_of(TABLE, "tables by name")), "Tables of rules, for `decide`."),
    "tools": (entries(map_of(TOOL, "tools by name")), "What the agent can call, and on what terms."),
    "documents": (entries(map_of(DOCUMENTS, "sets of documents by name")), "Files for `search` to look in."),
    "entities": (entries(map_of(ENTITIES, "kinds of entity by name")), "Things that users name, such as products."),
    "models": (entries(map_of(MODEL, "models by name")), "The models that steps, routers and filters may use."),
    "memory": (MEMORY, "Lets `search: memory` look in a user's past conversations."),
    "routes": (entries(list_of(ROUTE, "a list of routes")), "What the agent does for each kind of message."),
    "routing": (ROUTING, "How a message finds its route."),
    "breakers": (entries(list_of(BREAKER, "a list of breakers")), "What to do when something happens too often."),
    "limits": (LIMITS, "When a task is stopped and escalated."),
    "history": (HISTORY, "How long a conversation stays fresh."),
    "phrases": (PHRASES, "What the engine itself says and listens for."),
}

RULESET: Schema = {
    "$schema": "https://json-schema.org/draft/2020-12/schema",
    "description": "A ruleloop ruleset.",
    **entries(record("a ruleset", _SECTIONS, "ruleloop")),
    "$defs": {
        "steps": entries({**list_of(STEP, "a list of steps"), "minItems": 1}),
        "wording": either("something to say", SENTENCE, LANGUAGES),
        "jsonSchema": JSON_SCHEMA_KEYWORDS,
        "subschema": either(
            "a JSON Schema",
            JSON_SCHEMA,
            hinted({**BOOLEAN, "title": "a JSON Schema"}, "Write one such as {type: string}."),
        ),
    },
}
INCLUDED_FILE: Schema = {**RULESET, "required": []}


def published() -> str:
    return json.dumps(RULESET, indent=2, ensure_ascii=False) + "\n"
