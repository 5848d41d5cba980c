"""Each target takes any text, and tells whether it was accepted. An exception that gets out of one is a fault."""

import asyncio
import json
from contextlib import suppress
from datetime import datetime
from functools import cache, partial
from itertools import islice, product
from zoneinfo import ZoneInfo

from fuzz import seeds
from ruleloop import Agent, MessageError, ProblemError, RulesetError
from ruleloop.authoring.checks import find_warnings
from ruleloop.authoring.trials.haste import HastyLoop
from ruleloop.authoring.trials.mocks import with_mocks
from ruleloop.authoring.trials.scripts import Script, with_script
from ruleloop.files import Stored
from ruleloop.language import (
    Env,
    EvaluationError,
    Unknown,
    compile_condition,
    compile_expression,
    compile_template,
    compile_text,
    show,
    to_plain,
    to_text,
)
from ruleloop.registry import Registry
from ruleloop.ruleset.load import compile_ruleset
from ruleloop_plugins.times import read_times

# The clocks go forward on the first, and the others are a leap day and a year's last second.
NOWS = (
    datetime(2027, 3, 14, 1, 30, tzinfo=ZoneInfo("America/New_York")),
    datetime(2028, 2, 29, tzinfo=ZoneInfo("Europe/London")),
    datetime(2025, 12, 31, 23, 59, 59, tzinfo=ZoneInfo("Asia/Shanghai")),
)

# The names that the seeds use, by type, with an everyday value and an extreme one.
_VALUES = (
    ("n m total 金额 order.total", "number", 2.5, -9e307),
    ("count", "integer", 3, 0),
    ("s city 等级 order.category", "string", "closed", ""),
    ("a b c paid 会员", "boolean", True, False),
    ("day", "date", "2027-01-31", "9999-12-31"),
    ("at order.confirmed_at", "datetime", "2027-03-14T03:00", "0001-01-03T00:00Z"),
    ("tier", ["basic", "gold", "vip", "<1kg"], "gold", "<1kg"),
    ("items list tags", "array", [{"price": 5, "new": True}, {"price": 7}], [None, 1, "urgent", [], {}]),
    ("data extra", "object", {"a": 1, "b": "x", "c": [1, 2]}, {"a": None, "b": {}, "": 1e-300}),
)
FIELDS, *FACTS = ({name: row[column] for row in _VALUES for name in row[0].split()} for column in (1, 2, 3))

_REGISTRY = Registry()
_side_files = cache(seeds.side_files)


def condition(text):
    rules, accepted = _fields_only(), False
    env = Env(NOWS[0], NOWS[0].tzinfo)
    for compile_ in (compile_condition, compile_expression, compile_template, compile_text):
        try:
            compiled = compile_(text, rules.types, env.zone)
        except ProblemError:
            continue
        accepted |= compile_ is compile_condition
        for given in (*FACTS, {}):
            facts = rules.facts.reader_of(compiled.reads)(given, env.zone)
            with suppress(EvaluationError):
                _tell(compiled.evaluate(facts, env), env.zone)
            if compile_ is compile_condition:
                compiled.explain(facts, env)
    if accepted:
        _load_table({"rules": [{"when": text, "then": 1}]})
    return accepted


def sheet(text):
    return _load_table({"table": "t.csv"}, {"t.csv": text.encode()})


def ruleset(text):
    rules = _load(text, _side_files())
    if rules is None:
        return False
    for warning in find_warnings(rules):
        str(warning)
    # Any other model would be downloaded.
    if all(model.remote for model in rules.models.values()):
        with asyncio.Runner(loop_factory=HastyLoop) as runner:
            runner.run(_converse(rules))
    return True


def times(text):
    found = [each for now in NOWS for each in read_times(text, now)]
    for each in found:
        assert each.text
        assert each.start.timestamp() < each.end.timestamp(), "A time ends after it starts."
    return bool(found)


TARGETS = {
    "condition": (condition, seeds.conditions),
    "sheet": (sheet, partial(seeds.sheets, list(FIELDS))),
    "ruleset": (ruleset, seeds.rulesets),
    "times": (times, seeds.times),
}


def _load(text, others):
    # Documents are read from the disk, and this starter has some.
    files = Stored({**others, "main.yaml": text.encode()}, seeds.ROOT / "rulesets/finance")
    try:
        return compile_ruleset(files, "main.yaml", _REGISTRY)
    except RulesetError:
        return None


@cache
def _fields_only():
    return _load(json.dumps({"ruleloop": 1, "fields": FIELDS}), {})


def _load_table(table, others=None):
    """A table has a faster evaluator than a lone condition, and both must give one answer."""
    # Fields that it doesn't name would only slow the loader.
    named = json.dumps(table, ensure_ascii=False) + "".join(map(bytes.decode, (others or {}).values()))
    fields = {name: type_ for name, type_ in FIELDS.items() if name in named} or {"n": "number"}
    document = {"ruleloop": 1, "fields": fields, "knowledge": {"t": table}}
    rules = _load(json.dumps(document, ensure_ascii=False), others or {})
    if rules is None:
        return False
    for given in (*FACTS, {}):
        facts = {name: given[name] for name in fields.keys() & given}
        fast, plain = (rules.decide("t", facts, now=NOWS[0], explain=explain) for explain in (False, True))
        assert (fast.status, fast.value) == (plain.status, plain.value), "Explaining changes no decision."
    find_warnings(rules)
    return True


def _tell(value, zone):
    if not isinstance(value, Unknown):
        show(value, zone)
        to_text(value, zone)
        json.dumps(to_plain(value), allow_nan=False)


async def _converse(rules):
    """Open the first few routes, and answer what they ask. Tools and models are mocked, so nothing is reached."""
    offline = with_script(with_mocks(rules, {}, lambda complaint: None), Script())
    words = (word for route in rules.routes.values() for word in (*route.summary.keywords, *route.summary.examples)[:1])
    openings = ["hello 明天", *islice(words, 3)]
    async with Agent(offline, "memory:", timers=False, watch=lambda event: None) as agent:
        for (session, opening), answer in product(enumerate(openings), (None, "A1234 1", "yes")):
            with suppress(MessageError):
                await agent.send(answer or opening, session=str(session), user="u1", now=NOWS[0])
