"""Routes, and the settings that choose and stop them."""

from __future__ import annotations

from ruleloop.ruleset.reading.vocabulary import (
    BOOLEAN,
    DURATION,
    INTEGER,
    JSON,
    SENTENCE,
    TEXT,
    at_least,
    either,
    hinted,
    map_of,
    one_of,
    record,
    some,
)
from ruleloop.ruleset.schema.steps import DO
from ruleloop.ruleset.schema.tools import TRIP
from ruleloop.ruleset.schema.words import CONDITION, DESCRIPTION, NAME, WORDING

ROUTE = record(
    "a route",
    {
        "name": (NAME, "What steps, turns and `routing` call this route."),
        "keywords": (some(TEXT), "Words and phrases that lead here."),
        "examples": (some(SENTENCE), "Messages that should lead here, for the examples router."),
        "intent": (SENTENCE, "A sentence that says what this route is for, for a model to read."),
        "group": (NAME, "The group of routes that this one belongs to."),
        "when": (CONDITION, "What must be true for this route to be taken."),
        "priority": (INTEGER, "Routes with a higher number are tried first. The default is 0."),
        "interrupt": (BOOLEAN, "Whether this route may take over while a task waits for an answer."),
        **DO,
        **DESCRIPTION,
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
ROUTING = record(
    "the routing settings",
    {
        "chain": (some(either("a router", NAME, _ROUTER_WITH_OPTIONS), 1), "The routers to ask, in turn."),
        "fallback": (NAME, "The route to take when no router answers."),
        "on_escalate": (NAME, "The route to run when a task escalates."),
        "notify": (NAME, "The tool that delivers replies made after a wait."),
    },
)

BREAKER = record(
    "a breaker",
    {
        "name": (NAME, "Shown in logs and explanations."),
        "count": (NAME, "What to count: messages, blocked, tool_error, or a filter's name."),
        "per": (one_of("session", "user", "address", "all"), "Who has their own count. The default is session."),
        **TRIP,
        "then": (
            either(
                "what the breaker does",
                one_of("clear_history", "rules_only", "block"),
                record("a route to run", {"run": (NAME, "The route to run when the breaker opens.")}, "run"),
            ),
            "What happens when the breaker opens.",
        ),
    },
    *("name", "count", "threshold", "within", "then"),
)
LIMITS = record(
    "the limits",
    {
        "max_steps": (at_least(1), "The most routings, loop rounds and sub-tasks in a turn. The default is 50."),
        "no_progress": (at_least(1), "The most rounds in a row that change nothing. The default is 3."),
        "max_tokens": (at_least(1), "Once a turn's models have read and written this many, no more are asked."),
        "step_timeout": (DURATION, "How long a step may take. The default is 30s."),
        "task_timeout": (DURATION, "How long a task may work, without its waiting. The default is 5m."),
    },
)
HISTORY = record(
    "the history settings",
    {
        "turns": (at_least(0), "How many recent exchanges a model is shown whole. The default is 5."),
        "idle": (DURATION, "When an open question lapses. The default is 15m."),
        "summary": (NAME, "A model that sums up older exchanges. Without one, their openings are quoted."),
    },
)
PHRASES = record(
    "the phrases",
    {
        "yes": (some(TEXT, 1), "The whole messages that mean yes."),
        "no": (some(TEXT, 1), "The whole messages that mean no."),
        "cancel": (some(TEXT), "The whole messages that cancel a waiting task."),
        "not_understood": (WORDING, "Said when an answer doesn't fit the question."),
        "yes_or_no": (WORDING, "Said when the answer to a confirmation is unclear."),
        "which": (WORDING, "Said when a message holds several values for one field."),
        "what_time": (WORDING, "Said when the answer for a datetime names only a day."),
        "hand_over": (WORDING, "Said when a task escalates."),
        "blocked": (WORDING, "Said when a filter without a reply blocks."),
        "slow_down": (WORDING, "Said when a breaker blocks."),
        "cancelled": (WORDING, "Said when a task is cancelled."),
        "remember": (WORDING, "Asked before a value is remembered, where its field has no `confirm`."),
        "remembered": (WORDING, "Said after a yes to remembering."),
        "not_remembered": (WORDING, "Said after a no to remembering."),
        "goodbye": (WORDING, "Said when an `agent` step finishes without a word."),
        "paused": (WORDING, "Said while a task is paused."),
    },
)
