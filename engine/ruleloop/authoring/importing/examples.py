"""A draft's tests: its answers at each rule's boundaries, for a person to hold against the policy."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import Any

from ruleloop.authoring.importing.writing import as_yaml
from ruleloop.authoring.witnesses import CLOCK, boundary_facts
from ruleloop.ruleset.model import Ruleset

# Each case states every field of its table, so the cases of a very wide one would fill a book.
_WIDE = 50
_CASES_IF_WIDE = 100


def examples_text(rules: Ruleset) -> str | None:
    tests = [test for table in rules.tables for test in _tests(rules, table)]
    opening = "# What the draft answers at the edges of its rules. Read each answer against the policy."
    for name, table in rules.tables.items():
        if len(table.reads) > _WIDE:
            opening += f"\n# {name} reads over {_WIDE} fields, so it has at most {_CASES_IF_WIDE} cases, from the top."
    return f"{opening}\n{as_yaml({'tests': tests})}\n" if tests else None


def _tests(rules: Ruleset, name: str) -> Iterator[dict[str, Any]]:
    seen: Counter[str] = Counter()
    table = rules.tables[name]
    clock = {"now": CLOCK.isoformat()} if any("()" in rule.when.text for rule in table.rules) else {}
    for facts in islice(boundary_facts(rules, table), _CASES_IF_WIDE if len(table.reads) > _WIDE else None):
        decision = rules.decide(name, facts, now=CLOCK)
        seen[outcome := "".join(decision.rules) or decision.status] += 1
        if decision.status in ("decided", "no_match"):
            expect = (
                {"rules": list(decision.rules), "value": decision.value}
                if decision.rules
                else {"status": decision.status}
            )
            yield {
                "name": f"{name}, {outcome}, case {seen[outcome]}",
                "decide": name,
                **clock,
                "fields": facts,
                "expect": expect,
            }
