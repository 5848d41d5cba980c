"""The steps of a route."""

from __future__ import annotations

from ruleloop.ruleset.reading.vocabulary import (
    BOOLEAN,
    DURATION,
    VALUE,
    Schema,
    at_least,
    either,
    hinted,
    one_of,
    record,
    shorthand,
    some,
)
from ruleloop.ruleset.schema.words import CONDITION, LANGUAGES, NAME, QUESTION, STEPS, VALUES, WORDING


def step(kind: str, keys: dict[str, tuple[Schema, str]], *required: str) -> Schema:
    return record(f'{"an" if kind[0] in "aei" else "a"} "{kind}" step', keys, kind, *required)


_INTO = {"into": (NAME, "The name to keep the result under.")}
_ON_ERROR = {"on_error": (STEPS, "The steps to take after a failure. Without them, the task escalates.")}
CALL = {
    "call": (NAME, "Call this tool."),
    "with": (VALUES, "The arguments. Braces compute. A required one left out is read from the field of its name."),
    **_INTO,
}
DO = {"do": (STEPS, "The steps to take, in order.")}
_FOR_EACH = {
    "for_each": (VALUE, 'Take the steps in `do` for each item of this list, such as "{order.items}".'),
    "as": (NAME, "The name of the current item."),
    "parallel": (at_least(1), "How many items to work on at once. They work on copies and cannot ask."),
    "collect": (VALUE, "A value to gather from each item, in list order."),
}
_RUN = {
    "run": (some(NAME, 1), "Run this route as a sub-task, or one of these routes."),
    "pick": (one_of("least_busy", "in_turn"), "How to choose among several routes."),
    "with": (VALUES, "Fields to set in the sub-task."),
    "collect": (VALUE, "A value to bring back from the sub-task."),
}
_WAIT_FOR = {
    "wait_for": (NAME, "Wait for the event of this name."),
    "timeout": (DURATION, "How long to wait at most."),
    "else": (STEPS, "The steps to take when the time is up."),
}
_IF = {
    "if": (CONDITION, "Choose between `then` and `else` by this condition."),
    "then": (STEPS, "The steps to take when the condition is true."),
    "else": (STEPS, "The steps to take when it is false."),
}
_CONFIRM = {
    "confirm": (either("a question", QUESTION, LANGUAGES), "Ask this, and wait for yes or no."),
    "else": (STEPS, "The steps to take after a no. Without them, the task is cancelled."),
}
_SEARCH = {
    "search": (NAME, "Look in these documents, or in `memory`: the user's past conversations."),
    "for": (VALUE, "What to look for. Braces compute. The default is the task's opening message."),
    "during": (VALUE, 'For `memory`: a period with a start and an end, such as "{message.times[0]}".'),
}
_WITH_A_MODEL = {
    "model": (NAME, "Which model. The default is the one called main, or else the first that can write."),
    "else": (STEPS, "The steps to take when no model may or can answer. Without them, the task escalates."),
}
_GENERATE = {
    "generate": (WORDING, "Have a model follow these instructions, and say what it writes."),
    "into": (some(NAME, 1), "The fields for it to fill, in place of a reply."),
}
_AGENT = {
    "agent": (WORDING, "Let a model converse by these instructions, until it is done or hands off."),
    "tools": (some(NAME), "The tools that it may pick. Each call goes through the tool's guards."),
    "routes": (some(NAME), "The routes that it may hand off to."),
}
_REROUTE = "Route the task's opening message again, with what is now known."
STEP = hinted(
    either(
        "a step",
        step("reply", {"reply": (WORDING, "Say this. Braces compute: Hello {name}.")}),
        step("ask", {"ask": (NAME, "Put this field's question, and wait for the answer.")}),
        step("confirm", _CONFIRM),
        step("call", CALL | _ON_ERROR),
        step("decide", {"decide": (NAME, "Consult this table."), **_INTO}, "into"),
        step("set", {"set": ({**VALUES, "minProperties": 1}, "Write these fields. Braces compute.")}),
        step("forget", {"forget": (NAME, "Clear this field.")}),
        step("if", _IF, "then"),
        step("while", {"while": (CONDITION, "Repeat `do` as long as this is true."), **DO}, "do"),
        step("for_each", _FOR_EACH | DO | _INTO | _ON_ERROR, "as", "do"),
        step("run", _RUN | _INTO),
        step(
            "reroute",
            {"reroute": (hinted({**BOOLEAN, "title": "true", "const": True}, 'Write "- reroute".'), _REROUTE)},
        ),
        step("wait", {"wait": (DURATION, "Pause for this long, even across a restart.")}),
        step("wait_for", _WAIT_FOR | _INTO),
        step("search", _SEARCH | _INTO, "into"),
        step("generate", _GENERATE | _WITH_A_MODEL),
        step("agent", _AGENT | _WITH_A_MODEL),
        step("end", {"end": (one_of("resolved", "escalated", "blocked", "cancelled"), "End the whole task so.")}),
        shorthand("reroute", {"title": "a step", "description": _REROUTE, "type": "string", "const": "reroute"}),
    ),
    'Each step starts with its own "- " and says what it does, such as "- reply: Hello".',
)
