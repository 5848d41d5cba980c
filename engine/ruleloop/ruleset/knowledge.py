"""Compiles `knowledge`. Rules from YAML and from spreadsheets become the same `Table`."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from msgspec import Struct

from ruleloop import cache as disk
from ruleloop.diagnostics import Place, Problem, ProblemError
from ruleloop.files import Files
from ruleloop.language import Scope, Template, common_type, compile_condition, compile_expression, compile_template
from ruleloop.rules.fast import Plan, build_index, make_plans
from ruleloop.rules.policies import POLICIES
from ruleloop.rules.tables import Hit, Rule, Rules, Table
from ruleloop.ruleset.nodes import Node
from ruleloop.ruleset.report import Report

# A shorter table compiles in less time than it takes to find the cache.
WORTH_CACHING = 100
_READ_THE_ENV = frozenset({"now", "today", "source"})


class WrittenRule(NamedTuple):
    """A rule before it is compiled. `locate` finds the place of a problem in its "when" or its "then"."""

    name: str
    place: Place
    when: str
    then: Any
    locate: Callable[[str, Problem], Place]


class _Survey(Struct, frozen=True):
    """All that a table needs to know of its rules as a whole. With it, each can be compiled when it is first used.

    `samples` are the positions of one rule for each type of `then`.
    `types` tells what the top-level names that they read stood for, since a change there voids the rest.
    """

    plans: list[Plan]
    reads: list[str]
    samples: list[int]
    timeless: bool
    types: dict[str, str]


def compile_table(name: str, node: Node, scope: Scope, zone: ZoneInfo, files: Files, report: Report) -> Table | None:
    """None once what is wrong with it has been reported."""
    reported = len(report.diagnostics)
    otherwise = None
    if "otherwise" in node:
        with report.at(node["otherwise"]):
            otherwise = compile_template(node["otherwise"].plain(), scope, zone)
    if "table" in node:
        from ruleloop.ruleset.spreadsheets import spreadsheet_rules

        written = spreadsheet_rules(node, scope, zone, files, report)
        if written is None:
            return None
    else:
        written = list(_written(node.get("rules") or ()))

    _check_names(written, report)
    rules, survey = _compile_rules(written, scope, zone, report)
    hit: Hit = node["hit"].plain() if "hit" in node else "first"
    _check_kinds(hit, rules, survey.samples, report)
    _check_keys(rules, survey.samples, otherwise, node, report)
    if len(report.diagnostics) > reported:
        return None

    fallbacks = [] if otherwise is None else [otherwise]
    types = [POLICIES[hit].type(common_type(rules.then(position).type for position in survey.samples))]
    if otherwise and (hit, otherwise.source) != ("all", []):  # An empty list says nothing about the items.
        types.append(otherwise.type)
    return Table(
        name=name,
        place=node.key_place,
        hit=hit,
        rules=rules,
        otherwise=otherwise,
        type=common_type(types),
        reads=tuple(dict.fromkeys([*survey.reads, *(path for fallback in fallbacks for path in fallback.reads)])),
        zone=zone,
        timeless=survey.timeless and _timeless(part.tree for fallback in fallbacks for part in fallback.expressions),
        index=build_index(
            survey.plans, partial(compile_expression, scope=scope, zone=zone), rules.when, hit == "first"
        ),
    )


def _compile_rules(
    written: Sequence[WrittenRule], scope: Scope, zone: ZoneInfo, report: Report
) -> tuple[Rules, _Survey]:
    """Rules that have compiled before, with the same fields, are not even parsed until they are needed."""
    key = len(written) >= WORTH_CACHING and disk.key("table", zone.key, repr([(r.when, r.then) for r in written]))
    survey = disk.load(key, _Survey) if key else None
    if survey and survey.types == described_types(survey.types, scope):
        known = {name: scope[name] for name in survey.types}
        when = cache(lambda position: compile_condition(written[position].when, known, zone))
        then = cache(lambda position: compile_template(written[position].then, known, zone))
        return Rules([rule.name for rule in written], [rule.place for rule in written], when, then), survey

    def part(rule: WrittenRule, key: str, compile_part: Callable[[Any, Scope, ZoneInfo], Any]) -> Any:
        try:
            return compile_part(getattr(rule, key), scope, zone)
        except ProblemError as error:
            for problem in error.problems:
                report.problem(problem, rule.locate(key, problem))
            return None

    parts = [(rule, part(rule, "when", compile_condition), part(rule, "then", compile_template)) for rule in written]
    sound = [Rule(rule.name, rule.place, when, then) for rule, when, then in parts if when and then]
    rules, survey = _surveyed(sound, scope)
    if key and len(sound) == len(written):
        disk.save(key, survey)
    return rules, survey


def _written(rules: Iterable[Node]) -> Iterable[WrittenRule]:
    for number, rule in enumerate(rules, 1):
        name = rule.get("name")
        yield WrittenRule(
            name.text if name else f"rule {number}",
            (name or rule).place,
            rule["when"].text,
            rule["then"].plain(),
            partial(_locate, rule),
        )


def _locate(rule: Node, key: str, problem: Problem) -> Place:
    return rule[key].place_of(problem)


def _surveyed(rules: Sequence[Rule], scope: Scope) -> tuple[Rules, _Survey]:
    whens, thens = [rule.when for rule in rules], [rule.then for rule in rules]
    expressions = [part for rule in rules for part in (rule.when, *rule.then.expressions)]
    reads = list(dict.fromkeys(path for expression in expressions for path in expression.reads))
    by_type: dict[str, int] = {}
    for position, then in enumerate(thens):
        by_type.setdefault(repr(then.type), position)
    survey = _Survey(
        plans=make_plans(whens),
        reads=reads,
        samples=list(by_type.values()),
        timeless=_timeless(expression.tree for expression in expressions),
        types=described_types({path.partition(".")[0] for path in reads}, scope),
    )
    names, places = [rule.name for rule in rules], [rule.place for rule in rules]
    return Rules(names, places, whens.__getitem__, thens.__getitem__), survey


def described_types(names: Iterable[str], scope: Scope) -> dict[str, str]:
    return {name: repr(scope.get(name)) for name in names}


def _timeless(trees: Iterable[ast.expr]) -> bool:
    calls = (node.func for tree in trees for node in ast.walk(tree) if type(node) is ast.Call)
    return not any(isinstance(function, ast.Name) and function.id in _READ_THE_ENV for function in calls)


def _check_names(rules: Iterable[WrittenRule], report: Report) -> None:
    seen: dict[str, Place] = {}
    for name, place, *_ in rules:
        if (first := seen.setdefault(name, place)) is not place:
            message = f'This table already has a rule called "{name}", at {first.cell or f"line {first.line}"}.'
            report.error("duplicate-name", message, "Give each rule a name of its own, or none.", place)


def _check_keys(rules: Rules, samples: Sequence[int], otherwise: Template | None, node: Node, report: Report) -> None:
    """`Fee` in one rule and `fee` in another is a slip: whoever reads one would find it missing."""
    results = [(rules.then(position), rules.places[position]) for position in samples]
    spellings: dict[str, str] = {}
    for result, place in [*results, *([(otherwise, node["otherwise"].place)] if otherwise else [])]:
        keys = result.type.keys
        for key in keys:
            if (usual := spellings.setdefault(key.casefold(), key)) not in keys:
                message = f'This result has the key "{key}", which an earlier rule spells "{usual}".'
                report.error("unknown-key", message, "Spell it alike in every rule.", place)


def _check_kinds(hit: Hit, rules: Rules, samples: Sequence[int], report: Report) -> None:
    """The values must all be of one of the sorts that the policy can combine."""
    sorts = POLICIES[hit].sorts
    for position in samples if sorts else ():
        then = rules.then(position)
        if fitting := {words: kinds for words, kinds in sorts.items() if then.type.kind in (*kinds, "any")}:
            sorts = fitting
        else:
            message = f'"hit: {hit}" needs every "then" to be {" or ".join(sorts)}, but this one is {then.type}.'
            hint = "Write the value alone, with no quotes or keys, or choose another hit policy."
            report.error("wrong-type", message, hint, rules.places[position])
