"""What clauses allow and forbid, and the order of their rules in a table."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from ruleloop.authoring.importing.parts import Clause, Rule, Table, distinct, is_chinese, name_for
from ruleloop.authoring.importing.phrases import Condition

_CHINESE = {"forbidden": "不允许", "excepted": "例外", "unmet": "条件不符", "too_late": "超过时效", "allowed": "允许"}


@dataclass(frozen=True, slots=True, kw_only=True)
class Provision:
    """It speaks only of what is in its `scope`. One that `restricts` adds to what others require."""

    clause: Clause
    action: str
    effect: Literal["forbids", "restricts", "allows"]
    scope: tuple[Condition, ...] = ()
    requires: tuple[Condition, ...] = ()
    window: Condition | None = None
    exceptions: Condition | None = None

    @property
    def conditions(self) -> list[Condition]:
        return [*self.scope, *self.requires, *filter(None, (self.window, self.exceptions))]

    def rivals(self, other: Provision) -> bool:
        """Whether both may allow one case on their own terms, with neither the more particular."""
        if self.effect != "allows" or other.effect != "allows" or bool(self.scope) != bool(other.scope):
            return False
        ours, theirs = (each.scope[0].categories if each.scope else frozenset() for each in (self, other))
        return not (ours and theirs and ours.isdisjoint(theirs))


def table_of(provisions: Sequence[Provision]) -> Table:
    """What forbids comes first, and a particular permission before a general one."""
    limits = [each for each in provisions if each.effect != "allows"]
    permissions = sorted((each for each in provisions if each.effect == "allows"), key=lambda each: not each.scope)
    rules = [rule for each in limits for rule in _refusals(each)]
    for each in permissions:
        rules += [*_refusals(each), _permission(each)]
    if not permissions:
        rules += [_permission(each) for each in limits if each.effect == "restricts" and not each.scope][:1]
    fields = {name: kind for each in provisions for test in each.conditions for name, kind in test.fields.items()}
    named = (replace(rule, name=name) for rule, name in zip(rules, distinct(rule.name for rule in rules), strict=True))
    return Table(name_for(provisions[0].action), fields, tuple(named))


def _refusals(provision: Provision) -> Iterator[Rule]:
    if provision.effect == "forbids":
        yield _rule(provision, "forbidden")
    if provision.exceptions:
        yield _rule(provision, "excepted", provision.exceptions.holds)
    if provision.window:
        yield _rule(provision, "too_late", provision.window.fails)
    for requirement in provision.requires:
        yield _rule(provision, "unmet", requirement.fails)


def _permission(provision: Provision) -> Rule:
    needed = (*provision.requires, *filter(None, [provision.window]))
    unless = [provision.exceptions.fails] if provision.exceptions and not needed else []
    return _rule(provision, "allowed", *(each.holds for each in needed), *unless)


def _rule(provision: Provision, name: str, *tests: str) -> Rule:
    when = " AND ".join([*(each.holds for each in provision.scope), *tests])
    shown = _CHINESE[name] if is_chinese(provision.clause.body) else name
    return Rule(shown, when, {"allowed": name == "allowed"}, provision.clause)
