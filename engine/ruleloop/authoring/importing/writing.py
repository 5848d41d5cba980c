"""A draft as YAML. The policy's words go in comments and quoted values, and are never read as anything else."""

from __future__ import annotations

import io
import textwrap
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any

from ruamel.yaml import YAML

from ruleloop.authoring.importing.parts import Draft, Fields, Left, Rule, Table

_WIDTH = 116


def draft_text(draft: Draft, source: str) -> str:
    opening = f"A draft from {source}. Nothing loads it: read each rule against its clause, and move it into a ruleset."
    listing = _comment(left_text(draft.left)) if draft.left else []
    return (
        "\n".join([*_comment(opening), ruleset_text(draft.tables, draft.fields, draft.left), *listing, ""]).rstrip()
        + "\n"
    )


def left_text(left: Sequence[Left]) -> str:
    lines = ["NOT DRAFTED"]
    for headings, group in groupby(left, lambda each: each.clause.headings):
        lines += ["", " > ".join(headings)] if headings else [""]
        for each in group:
            lines.append(f"  [{each.clause.citation}] {'in part, as ' if each.part else ''}{each.why}")
            lines += [f"    {line}" for line in (each.part or each.clause.text).split("\n")]
    return "\n".join(lines)


def ruleset_text(tables: Sequence[Table], fields: Fields, left: Sequence[Left] = ()) -> str:
    lines = ["ruleloop: 1"]
    if fields:
        lines += ["", as_yaml({"fields": dict(fields)})]
    if tables:
        lines += ["", "knowledge:"]
    nearby = defaultdict(list)
    for each in left:
        nearby[each.clause.headings].append(each.clause.citation)
    for table in tables:
        lines += [*_table(table, nearby), ""]
    return "\n".join(lines)


def as_yaml(value: Any, indent: str = "") -> str:
    yaml, stream = YAML(typ="safe", pure=True), io.StringIO()
    yaml.default_flow_style, yaml.allow_unicode, yaml.width = False, True, 1_000_000
    yaml.representer.sort_base_mapping_type_on_output = False
    yaml.representer.ignore_aliases = lambda _: True
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.dump(value, stream)
    return "\n".join(indent + line for line in stream.getvalue().rstrip("\n").split("\n"))


def _table(table: Table, nearby: Mapping[tuple[str, ...], Sequence[str]]) -> Iterator[str]:
    if headings := table.clauses[0].headings:
        yield from _comment(f"Under: {' > '.join(headings)}", "  ")
    if table.model:
        yield from _comment(f"Drafted by the model {table.model}.", "  ")
    if others := nearby.get(headings):
        listed = ", ".join(others[:10]) + " and more" * (len(others) > 10)
        yield from _comment(f"Not drafted, and may bear on it: {listed}", "  ")
    yield as_yaml({table.name: None}, "  ").removesuffix(" null")
    yield "    rules:"
    for clause, rules in groupby(table.rules, lambda rule: rule.clause):
        yield from _comment(f"[{clause.citation}] {clause.text}", "      ")
        yield as_yaml([_rule(rule) for rule in rules], "    ")


def _rule(rule: Rule) -> dict[str, Any]:
    then = {**rule.then, "clause": rule.clause.citation}
    literal = {
        key: value.replace("{", "{{").replace("}", "}}") if isinstance(value, str) else value
        for key, value in then.items()
    }
    return {"name": rule.name, "when": rule.when, "then": literal}


def _comment(text: str, indent: str = "") -> list[str]:
    lines = ("".join(each if each.isprintable() else " " for each in line) for line in text.split("\n"))
    wrapped = (
        textwrap.wrap(line, _WIDTH - len(indent), subsequent_indent="    ", break_on_hyphens=False) or [""]
        for line in lines
    )
    return [f"{indent}# {part}".rstrip() for parts in wrapped for part in parts]
