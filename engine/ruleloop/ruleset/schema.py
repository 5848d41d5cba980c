"""The ruleset format. `python -m ruleloop.ruleset.schema` writes it to schemas/ruleset.schema.json.

Short forms reach the compiler in their long form: a list of one, `{type: ...}` for a field, `{call: ...}` in `before`,
`{that: ...}` in `requires`, and `{reroute: ...}`.
"""

from __future__ import annotations

import json
from pathlib import Path

from ruleloop.ruleset.reading.vocabulary import (
    BOOLEAN,
    CODE,
    DURATION,
    INTEGER,
    JSON,
    SENTENCE,
    TEXT,
    VALUE,
    Schema,
    at_least,
    either,
    entries,
    hinted,
    list_of,
    map_of,
    one_of,
    record,
    ref,
    shorthand,
    some,
)

FORMAT_VERSION = 1

_NAME = {**TEXT, "title": "a name"}
_PATH = {**TEXT, "title": "a file's path"}
_PATTERN = hinted({**CODE, "title": "a pattern"}, "Put the pattern in single quotes, such as '[A-Z]\\d{4}'.")
_CONDITION = hinted({**CODE, "title": "a condition"}, "Write one condition, such as: total > 100 AND tier = 'vip'")
_VALUES = map_of(VALUE, "names with their values")
_STEPS, _WORDING, _JSON_SCHEMA = ref("steps"), ref("wording"), ref("jsonSchema")
_DESCRIPTION = {"description": (TEXT, "A note for people who read the ruleset.")}

_LANGUAGES = {
    **record("a wording by language", {"en": (SENTENCE, "In English."), "zh": (SENTENCE, "In Chinese.")}),
    "minProperties": 1,
}
_QUESTION = hinted(
    {**SENTENCE, "title": "a question", "not": {"pattern": "^([Tt]rue|TRUE|[Yy]es|YES|[Nn]o|NO|[Oo]n|[Oo]ff)$"}},
    "Write the question that the user must answer yes to.",
)
_QUESTION_OR_FALSE = either("a question or false", {"type": "boolean", "const": False}, _QUESTION, _LANGUAGES)
_SHARE = hinted({"title": "a number", "type": "number", "minimum": 0, "maximum": 1}, "Write one from 0 to 1, like 0.8.")

_TYPE_NAME = one_of("string", "number", "integer", "boolean", "date", "datetime", "array", "object")
_CHOICES = {**list_of(TEXT, "a list of choices"), "minItems": 1}
_TYPE = either("a type or a list of choices", _TYPE_NAME, _CHOICES)
_FIELD = record(
    "a field",
    {
        "type": (_TYPE, "The kind of value, or a list of the values allowed."),
        "default": (VALUE, "The value while none is set. Not with `ask`."),
        "value": (VALUE, "A constant that nothing may write."),
        "ask": (_WORDING, "The question put when the field is needed and not set."),
        "extract": (_PATTERN, "A pattern that fills the field from any message: group 1, or else the whole match."),
        "entity": (_NAME, "Fills the field with the id of the entity of this kind that a message names."),
        "choose": (VALUE, 'A list for the user to pick from, by number or words, such as "{order.items}".'),
        "show": (SENTENCE, 'How each item of `choose` is listed, such as "{it.name}".'),
        "keep": (one_of("turn", "task", "session", "user"), "How long the value lasts. The default is the task."),
        "confirm": (
            _QUESTION_OR_FALSE,
            "For `keep: user`: the question before what a user said is remembered, or false.",
        ),
        "expires": (DURATION, "For `keep: user`: how long it is remembered."),
        "min_confidence": (_SHARE, "For `keep: user`: a fact less certain than this is not recalled."),
        "per": (_NAME, "For `keep: user`: a fact is kept for each value of this field."),
        "visible_to": (some(_NAME, 1), "The only routes that may read it."),
        "mask": (BOOLEAN, "Show stars for it in replies, history and explanations. Tools get it whole."),
        **_DESCRIPTION,
    },
)

_FILTER = record(
    "a filter",
    {
        "name": (_NAME, "Added to `message.tags` when the filter hits."),
        "scan": (some(one_of("input", "output", "results"), 1), "What to look in. The default is input."),
        "terms": (some(TEXT), "Words and phrases to find, whatever their letter case or width."),
        "file": (_PATH, "A text file with a term on each line."),
        "patterns": (some(_PATTERN), "Patterns to find: group 1, or else the whole match."),
        "model": (_NAME, "The model that judges `intent`. If it cannot, the text is blocked."),
        "intent": (SENTENCE, "A sentence that says which texts the filter is for."),
        "then": (one_of("block", "mask", "tag"), "Stop the message, hide the match with stars, or only tag it."),
        "reply": (_WORDING, "What to say when the filter blocks."),
        **_DESCRIPTION,
    },
    "name",
    "then",
)

_RULE = record(
    "a rule",
    {
        "name": (_NAME, "Shown in decisions and explanations."),
        "when": (_CONDITION, "The condition under which the rule matches."),
        "then": (VALUE, "The value that the rule gives. Braces compute."),
        **_DESCRIPTION,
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
    **_DESCRIPTION,
}
_RULES = {"rules": (entries(list_of(_RULE, "a list of rules")), "The rules, in order.")}
_SPREADSHEET = {
    "table": (_PATH, "A CSV, TSV or Excel file in which each row is a rule."),
    "sheet": (_NAME, "Which sheet of the Excel file to read."),
    "encoding": (_NAME, "How a CSV or TSV file was saved, if not as UTF-8. For example gb18030."),
    "types": (map_of(_TYPE, "columns with their types"), "The types of the `then` columns."),
}
_TABLE = hinted(
    either(
        "a table",
        record("a table of rules", _RULES | _ANY_TABLE, "rules"),
        record("a spreadsheet table", _SPREADSHEET | _ANY_TABLE, "table"),
    ),
    'A table has either "rules", or "table" with the name of a spreadsheet.',
)


def _step(kind: str, keys: dict[str, tuple[Schema, str]], *required: str) -> Schema:
    return record(f'{"an" if kind[0] in "aei" else "a"} "{kind}" step', keys, kind, *required)


_INTO = {"into": (_NAME, "The name to keep the result under.")}
_ON_ERROR = {"on_error": (_STEPS, "The steps to take after a failure. Without them, the task escalates.")}
_CALL = {
    "call": (_NAME, "Call this tool."),
    "with": (_VALUES, "The arguments. Braces compute. A required one left out is read from the field of its name."),
    **_INTO,
}
_DO = {"do": (_STEPS, "The steps to take, in order.")}
_FOR_EACH = {
    "for_each": (VALUE, 'Take the steps in `do` for each item of this list, such as "{order.items}".'),
    "as": (_NAME, "The name of the current item."),
    "parallel": (at_least(1), "How many items to work on at once. They work on copies and cannot ask."),
    "collect": (VALUE, "A value to gather from each item, in list order."),
}
_RUN = {
    "run": (some(_NAME, 1), "Run this route as a sub-task, or one of these routes."),
    "pick": (one_of("least_busy", "in_turn"), "How to choose among several routes."),
    "with": (_VALUES, "Fields to set in the sub-task."),
    "collect": (VALUE, "A value to bring back from the sub-task."),
}
_WAIT_FOR = {
    "wait_for": (_NAME, "Wait for the event of this name."),
    "timeout": (DURATION, "How long to wait at most."),
    "else": (_STEPS, "The steps to take when the time is up."),
}
_IF = {
    "if": (_CONDITION, "Choose between `then` and `else` by this condition."),
    "then": (_STEPS, "The steps to take when the condition is true."),
    "else": (_STEPS, "The steps to take when it is false."),
}
_CONFIRM = {
    "confirm": (either("a question", _QUESTION, _LANGUAGES), "Ask this, and wait for yes or no."),
    "else": (_STEPS, "The steps to take after a no. Without them, the task is cancelled."),
}
_SEARCH = {
    "search": (_NAME, "Look in these documents, or in `memory`: the user's past conversations."),
    "for": (VALUE, "What to look for. Braces compute. The default is the task's opening message."),
    "during": (VALUE, 'For `memory`: a period with a start and an end, such as "{message.times[0]}".'),
}
_WITH_A_MODEL = {
    "model": (_NAME, "Which model. The default is the one called main, or else the first that can write."),
    "else": (_STEPS, "The steps to take when no model may or can answer. Without them, the task escalates."),
}
_GENERATE = {
    "generate": (_WORDING, "Have a model follow these instructions, and say what it writes."),
    "into": (some(_NAME, 1), "The fields for it to fill, in place of a reply."),
}
_AGENT = {
    "agent": (_WORDING, "Let a model converse by these instructions, until it is done or hands off."),
    "tools": (some(_NAME), "The tools that it may pick. Each call goes through the tool's guards."),
    "routes": (some(_NAME), "The routes that it may hand off to."),
}
_REROUTE = "Route the task's opening message again, with what is now known."
_STEP = hinted(
    either(
        "a step",
        _step("reply", {"reply": (_WORDING, "Say this. Braces compute: Hello {name}.")}),
        _step("ask", {"ask": (_NAME, "Put this field's question, and wait for the answer.")}),
        _step("confirm", _CONFIRM),
        _step("call", _CALL | _ON_ERROR),
        _step("decide", {"decide": (_NAME, "Consult this table."), **_INTO}, "into"),
        _step("set", {"set": ({**_VALUES, "minProperties": 1}, "Write these fields. Braces compute.")}),
        _step("forget", {"forget": (_NAME, "Clear this field.")}),
        _step("if", _IF, "then"),
        _step("while", {"while": (_CONDITION, "Repeat `do` as long as this is true."), **_DO}, "do"),
        _step("for_each", _FOR_EACH | _DO | _INTO | _ON_ERROR, "as", "do"),
        _step("run", _RUN | _INTO),
        _step(
            "reroute",
            {"reroute": (hinted({**BOOLEAN, "title": "true", "const": True}, 'Write "- reroute".'), _REROUTE)},
        ),
        _step("wait", {"wait": (DURATION, "Pause for this long, even across a restart.")}),
        _step("wait_for", _WAIT_FOR | _INTO),
        _step("search", _SEARCH | _INTO, "into"),
        _step("generate", _GENERATE | _WITH_A_MODEL),
        _step("agent", _AGENT | _WITH_A_MODEL),
        _step("end", {"end": (one_of("resolved", "escalated", "blocked", "cancelled"), "End the whole task so.")}),
        shorthand("reroute", {"title": "a step", "description": _REROUTE, "type": "string", "const": "reroute"}),
    ),
    'Each step starts with its own "- " and says what it does, such as "- reply: Hello".',
)

_TRIP = {
    "threshold": (at_least(1), "How many it takes to open the breaker."),
    "within": (DURATION, "The time in which they are counted."),
    "cooldown": (DURATION, "How long the breaker stays open. The default is the same as within."),
}
_REQUIREMENT = record(
    "a requirement",
    {
        "that": (_CONDITION, "What must be true. It sees the arguments as `args`."),
        "else": (_WORDING, "What to say when it is not."),
    },
    "that",
)
_OPERATION = record(
    "an OpenAPI operation",
    {
        "file": (_PATH, "An OpenAPI 3.0 or 3.1 file, in JSON or YAML."),
        "operation": (_NAME, "Its operationId, or its method and path, such as: POST /pickups"),
    },
    "file",
    "operation",
)
_TOOL = record(
    "a tool",
    {
        "action": (_NAME, "The plugin action that does the work, such as lookup or http."),
        "config": (map_of(JSON, "the action's settings"), "Constant settings. \"{secret('name')}\" reads a secret."),
        "openapi": (_OPERATION, "An operation in an OpenAPI file, which gives `parameters` and `returns`."),
        "parameters": (_JSON_SCHEMA, "A JSON Schema of the arguments, in place of the action's own."),
        "returns": (_JSON_SCHEMA, "A JSON Schema of the result."),
        "param_mapping": (map_of(_NAME, "our names with the API's"), "Renames arguments. Our name: the API's name."),
        "with": (_VALUES, "Arguments that are pinned for every call."),
        "before": (
            some(either("a call", shorthand("call", _NAME), _step("call", _CALL))),
            "Repeatable calls to make first, so that `requires` sees fresh facts.",
        ),
        "requires": (
            some(either("a requirement", shorthand("that", _CONDITION), _REQUIREMENT)),
            "What must be true for the call to be made.",
        ),
        "confirm": (
            _QUESTION_OR_FALSE,
            "The question that the user must answer yes to, or false to state that none is needed.",
        ),
        "into": (_NAME, "The name to keep the result under, whoever called."),
        "repeatable": (BOOLEAN, "Whether calling twice is harmless. Needed for `retry` and `cache`."),
        "retry": (at_least(0), "How many more times to try after a failure."),
        "cache": (DURATION, "How long a result may be used again."),
        "timeout": (DURATION, "How long a call may take."),
        "errors": (map_of(_NAME, "the API's codes with our names"), "Failures after which nothing has happened."),
        "fails_when": (_CONDITION, "A condition on `result` which means that the call failed."),
        "breaker": (
            record("a tool's breaker", _TRIP, "threshold", "within"),
            "Stop calling for a while after many failures.",
        ),
        "fallback": (_NAME, "Another tool to call when this one fails."),
        "queue": (_NAME, "The queue whose workers make the call."),
        **_DESCRIPTION,
    },
    "action",
)

_DOCUMENTS = record(
    "a set of documents",
    {
        "files": (some(_PATH, 1), "Markdown, text and PDF files, folders, or patterns such as policy/*.md."),
        "extract": (map_of(_PATTERN, "names with their patterns"), "More keys of `doc`, read from each passage."),
        "max_age": (DURATION, "A passage that is older than this, or has no date, is withheld."),
        "requires": (some(_CONDITION), "What must be true of a passage's `doc`, or else it is withheld."),
        "fallback": (_NAME, "Other documents to search when these cannot be."),
        "model": (_NAME, "An embedding model, to search by meaning as well as by words."),
        "alert": (_NAME, "A route to run when these documents cannot be searched."),
        **_DESCRIPTION,
    },
    "files",
)
_MEMORY = record(
    "the memory settings",
    {
        "conversations": (DURATION, "How far back to recall."),
        "model": (_NAME, "An embedding model, to search by meaning as well as by words."),
    },
    "conversations",
)
_ENTITIES = record(
    "a kind of entity",
    {
        "file": (_PATH, "A CSV, TSV or Excel file in which each row is one thing."),
        "id": (_NAME, "The column that holds its id."),
        "names": (some(_NAME, 1), "The column of its name, and then those of its aliases."),
        "sheet": _SPREADSHEET["sheet"],
        "encoding": _SPREADSHEET["encoding"],
        **_DESCRIPTION,
    },
    *("file", "id", "names"),
)
_MODEL = record(
    "a model",
    {
        "provider": (_NAME, "The plugin that runs it, such as openai or onnx."),
        "model": (_NAME, "What the provider calls it."),
        "config": (map_of(JSON, "the provider's settings"), "Constant settings. \"{secret('name')}\" reads a secret."),
        "budget": (at_least(200), "About how many tokens a prompt may hold. The default is 8000."),
        "max_tokens": (at_least(1), "The most tokens in one answer."),
        **_DESCRIPTION,
    },
    *("provider", "model"),
)

_ROUTE = record(
    "a route",
    {
        "name": (_NAME, "What steps, turns and `routing` call this route."),
        "keywords": (some(TEXT), "Words and phrases that lead here."),
        "examples": (some(SENTENCE), "Messages that should lead here, for the examples router."),
        "intent": (SENTENCE, "A sentence that says what this route is for, for a model to read."),
        "group": (_NAME, "The group of routes that this one belongs to."),
        "when": (_CONDITION, "What must be true for this route to be taken."),
        "priority": (INTEGER, "Routes with a higher number are tried first. The default is 0."),
        "interrupt": (BOOLEAN, "Whether this route may take over while a task waits for an answer."),
        **_DO,
        **_DESCRIPTION,
    },
    "name",
    "do",
)
_ROUTER_WITH_OPTIONS = hinted(
    {
        **map_of(map_of(JSON, "the router's options"), "one router with its options"),
        "minProperties": 1,
        "maxProperties": 1,
    },
    "Give each router an entry of its own, such as {examples: {threshold: 0.6}}.",
)
_ROUTING = record(
    "the routing settings",
    {
        "chain": (some(either("a router", _NAME, _ROUTER_WITH_OPTIONS), 1), "The routers to ask, in turn."),
        "fallback": (_NAME, "The route to take when no router answers."),
        "on_escalate": (_NAME, "The route to run when a task escalates."),
        "notify": (_NAME, "The tool that delivers replies made after a wait."),
    },
)

_BREAKER = record(
    "a breaker",
    {
        "name": (_NAME, "Shown in logs and explanations."),
        "count": (_NAME, "What to count: messages, blocked, tool_error, or a filter's name."),
        "per": (one_of("session", "user", "address", "all"), "Who has their own count. The default is session."),
        **_TRIP,
        "then": (
            either(
                "what the breaker does",
                one_of("clear_history", "rules_only", "block"),
                record("a route to run", {"run": (_NAME, "The route to run when the breaker opens.")}, "run"),
            ),
            "What happens when the breaker opens.",
        ),
    },
    *("name", "count", "threshold", "within", "then"),
)
_LIMITS = record(
    "the limits",
    {
        "max_steps": (at_least(1), "The most routings, loop rounds and sub-tasks in a turn. The default is 50."),
        "no_progress": (at_least(1), "The most rounds in a row that change nothing. The default is 3."),
        "max_tokens": (at_least(1), "Once a turn's models have read and written this many, no more are asked."),
        "step_timeout": (DURATION, "How long a step may take. The default is 30s."),
        "task_timeout": (DURATION, "How long a task may work, without its waiting. The default is 5m."),
    },
)
_HISTORY = record(
    "the history settings",
    {
        "turns": (at_least(0), "How many recent exchanges a model is shown whole. The default is 5."),
        "idle": (DURATION, "When an open question lapses. The default is 15m."),
        "summary": (_NAME, "A model that sums up older exchanges. Without one, their openings are quoted."),
    },
)
_PHRASES = record(
    "the phrases",
    {
        "yes": (some(TEXT, 1), "The whole messages that mean yes."),
        "no": (some(TEXT, 1), "The whole messages that mean no."),
        "cancel": (some(TEXT), "The whole messages that cancel a waiting task."),
        "not_understood": (_WORDING, "Said when an answer doesn't fit the question."),
        "yes_or_no": (_WORDING, "Said when the answer to a confirmation is unclear."),
        "which": (_WORDING, "Said when a message holds several values for one field."),
        "hand_over": (_WORDING, "Said when a task escalates."),
        "blocked": (_WORDING, "Said when a filter without a reply blocks."),
        "slow_down": (_WORDING, "Said when a breaker blocks."),
        "cancelled": (_WORDING, "Said when a task is cancelled."),
        "remember": (_WORDING, "Asked before a value is remembered, where its field has no `confirm`."),
        "remembered": (_WORDING, "Said after a yes to remembering."),
        "not_remembered": (_WORDING, "Said after a no to remembering."),
        "goodbye": (_WORDING, "Said when an `agent` step finishes without a word."),
        "paused": (_WORDING, "Said while a task is paused."),
    },
)

# Only the keywords that hold text or schemas, so that `required: [404]` is text. A tool's contract checks the rest.
_JSON_SCHEMA_KEYWORDS = record(
    "a JSON Schema",
    {
        "type": (either("a type", TEXT, list_of(TEXT)), "string, number, integer, boolean, array, object or null."),
        "properties": (map_of(ref("subschema"), "keys with their schemas"), "The schema of each key."),
        "required": (list_of(_NAME), "The keys that must be given."),
        "items": (ref("subschema"), "The schema of each item."),
        "pattern": (_PATTERN, "A pattern that the text must match."),
        "title": ({**TEXT, "minLength": 0}, "A short name for the value."),
        "description": ({**TEXT, "minLength": 0}, "What the value means."),
    },
) | {"additionalProperties": JSON}

_SECTIONS = {
    "ruleloop": (
        hinted(
            {**INTEGER, "title": "a known version", "const": FORMAT_VERSION}, f'Write "ruleloop: {FORMAT_VERSION}".'
        ),
        "The version of the format. An included file may leave it out.",
    ),
    "name": (_NAME, "Tells the timers and breakers of rulesets that share a store apart."),
    **_DESCRIPTION,
    "timezone": (_NAME, "The time zone of dates and times, such as Asia/Shanghai. The default is UTC."),
    "include": (some(_PATH), "More files of this ruleset, from this file's folder. They are read at this line."),
    "fields": (
        entries(
            map_of(
                either("a field", shorthand("type", _TYPE_NAME), shorthand("type", _CHOICES), _FIELD), "fields by name"
            )
        ),
        "Every name that a condition or template may read. A dotted name is one key of an object.",
    ),
    "filters": (entries(list_of(_FILTER, "a list of filters")), "What to block, mask or tag in text."),
    "knowledge": (entries(map_of(_TABLE, "tables by name")), "Tables of rules, for `decide`."),
    "tools": (entries(map_of(_TOOL, "tools by name")), "What the agent can call, and on what terms."),
    "documents": (entries(map_of(_DOCUMENTS, "sets of documents by name")), "Files for `search` to look in."),
    "entities": (entries(map_of(_ENTITIES, "kinds of entity by name")), "Things that users name, such as products."),
    "models": (entries(map_of(_MODEL, "models by name")), "The models that steps, routers and filters may use."),
    "memory": (_MEMORY, "Lets `search: memory` look in a user's past conversations."),
    "routes": (entries(list_of(_ROUTE, "a list of routes")), "What the agent does for each kind of message."),
    "routing": (_ROUTING, "How a message finds its route."),
    "breakers": (entries(list_of(_BREAKER, "a list of breakers")), "What to do when something happens too often."),
    "limits": (_LIMITS, "When a task is stopped and escalated."),
    "history": (_HISTORY, "How long a conversation stays fresh."),
    "phrases": (_PHRASES, "What the engine itself says and listens for."),
}

RULESET: Schema = {
    "$schema": "https://json-schema.org/draft/2020-12/schema",
    "description": "A ruleloop ruleset.",
    **entries(record("a ruleset", _SECTIONS, "ruleloop")),
    "$defs": {
        "steps": entries({**list_of(_STEP, "a list of steps"), "minItems": 1}),
        "wording": either("something to say", SENTENCE, _LANGUAGES),
        "jsonSchema": _JSON_SCHEMA_KEYWORDS,
        "subschema": either(
            "a JSON Schema",
            _JSON_SCHEMA,
            hinted({**BOOLEAN, "title": "a JSON Schema"}, "Write one such as {type: string}."),
        ),
    },
}
INCLUDED_FILE: Schema = {**RULESET, "required": []}


def published() -> str:
    return json.dumps(RULESET, indent=2, ensure_ascii=False) + "\n"


if __name__ == "__main__":
    Path("schemas/ruleset.schema.json").write_text(published(), encoding="utf-8")
