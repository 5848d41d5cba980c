"""Drafts fields, tables and tests from a policy. Every clause ends up cited by a rule, or listed."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Protocol, cast

from ruleloop.authoring.importing.clauses import Passage, find_clauses
from ruleloop.authoring.importing.parts import Clause, Draft, distinct, name_for
from ruleloop.authoring.importing.prose import Drafter
from ruleloop.authoring.importing.structured import draft_structured
from ruleloop.errors import RuleloopError
from ruleloop.files import Files, Folder
from ruleloop.registry import Registry
from ruleloop.ruleset.compiling.documents import ACTION

MOST_CLAUSES = 2_000
_KINDS = (".md", ".markdown", ".txt", ".text", ".pdf")


class _Reader(Protocol):
    def passages(self, path: str, files: Files) -> Sequence[Passage]: ...


def read_clauses(policy: Path, registry: Registry) -> list[Clause]:
    if not policy.is_file():
        raise RuleloopError(f"There is no file called {policy}.")
    if policy.suffix.lower() not in _KINDS:
        raise RuleloopError(f"{policy} is not Markdown, text or PDF. Save it as one of: {', '.join(_KINDS)}.")
    real = policy.resolve()
    passages = cast("_Reader", registry.action(ACTION)).passages(real.name, Folder(real.parent))
    clauses = list(islice(find_clauses(passages), MOST_CLAUSES + 1))
    if not clauses:
        raise RuleloopError(f"{policy} holds no text.")
    if len(clauses) > MOST_CLAUSES:
        raise RuleloopError(f"{policy} has more than {MOST_CLAUSES:,} clauses. Import it in parts.")
    return clauses


async def draft_policy(clauses: Sequence[Clause], registry: Registry, drafter: Drafter | None = None) -> Draft:
    draft = draft_structured(clauses, registry)
    draft.left.sort(key=lambda each: each.clause.position)
    if drafter:
        await drafter.extend(draft)
        draft.left.sort(key=lambda each: each.clause.position)
    tables = sorted(draft.tables, key=lambda table: min(clause.position for clause in table.clauses))
    uses = Counter(table.name for table in tables)
    names = distinct(
        name_for(table.name, *table.clauses[0].headings[-1:]) if uses[table.name] > 1 else table.name
        for table in tables
    )
    draft.tables = [replace(table, name=name) for table, name in zip(tables, names, strict=True)]
    return draft
