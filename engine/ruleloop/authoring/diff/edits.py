"""Lists all that is written differently, but for comments, layout, rules' names, and descriptions that no model sees.

It goes through the documents, so that no key can be overlooked, and asks the compiled rulesets what is only spelling.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import replace
from difflib import SequenceMatcher
from typing import Any

from ruleloop.authoring.diff.contents import differing, entity_files
from ruleloop.authoring.diff.findings import Edit, Evidence
from ruleloop.authoring.diff.meaning import meaning
from ruleloop.authoring.diff.pairing import Pairing
from ruleloop.authoring.diff.sides import Side
from ruleloop.diagnostics import Place
from ruleloop.language import Template, show
from ruleloop.rules.filters import Filter
from ruleloop.rules.tables import Rule
from ruleloop.ruleset.model import Ruleset
from ruleloop.ruleset.nodes import Node
from ruleloop.ruleset.steps import Block, Step

_NOUNS = {
    "fields": "field",
    "filters": "filter",
    "knowledge": "table",
    "tools": "tool",
    "routes": "route",
    "breakers": "breaker",
}
# Keys that a compiled field, tool or route holds under the same name, and wholly.
_COMPILED = frozenset(
    "ask keep when priority interrupt before requires confirm fails_when repeatable retry cache timeout".split()  # noqa: SIM905
)
_UNORDERED = ("keywords", "examples", "patterns", "scan", "yes", "no", "cancel")
_SHOWN_WORDS = 5
# The sections that a lone fact or message meets, and which of their keys.
_MET_BY: dict[str, Evidence] = {"fields": "facts", "filters": "messages", "routes": "messages", "routing": "messages"}
_MET_KEYS = frozenset("type default value patterns then keywords examples when priority group chain fallback".split())  # noqa: SIM905


def find_edits(old: Side, new: Side, pairings: Mapping[str, Pairing], only_table: str | None = None) -> Iterator[Edit]:
    """With `only_table`, facts meet no other table."""
    for section in _keys(old.document, new.document):
        before, after = old.document.get(section), new.document.get(section)
        if section in _NOUNS:
            yield from _section(section, old.rules, new.rules, _entries(before), _entries(after))
        elif section not in ("limits", "history") or _bounds(old.rules) != _bounds(new.rules):
            yield from _setting(section, before, after, Place(new.document.file))
    for name, tool in new.rules.tools.items():
        if name in old.rules.tools and meaning(old.rules.tools[name].signature) != meaning(tool.signature):
            yield Edit(f"tool {name}", "what its action takes or returns differs", tool.place)
    for name, pairing in pairings.items():
        met_by: Evidence | None = "facts" if only_table in (None, name) else None
        yield from (replace(edit, met_by=met_by) for edit in table_edits(pairing))
    for path in differing(
        *({**side.data, **side.documents, **entity_files(side.rules, side.document)} for side in (old, new))
    ):
        yield Edit(f"file {path}", "what is read from it differs", Place(str(new.rules.folder / path)))


def table_edits(pairing: Pairing) -> Iterator[Edit]:
    old, new, subject = pairing.old, pairing.new, f"table {pairing.new.name}"
    if old.hit != new.hit:
        yield Edit(subject, f"hit {old.hit} -> {new.hit}", new.place)
    if meaning(old.otherwise) != meaning(new.otherwise):
        yield Edit(subject, f"otherwise {_template(old.otherwise)} -> {_template(new.otherwise)}", new.place)
    for at in pairing.reworked:
        before, after = old.rules[at], new.rules[pairing.pairs[at]]
        if meaning(before.when) != meaning(after.when):
            what = f"when {_one_line(before.when.text)} -> {_one_line(after.when.text)}"
            yield Edit(subject, f"{after.name}: {what}", after.place)
        if meaning(before.then) != meaning(after.then):
            yield Edit(subject, f"{after.name}: then {_template(before.then)} -> {_template(after.then)}", after.place)
    for at in pairing.added:
        yield Edit(subject, f"added {_rule(new.rules[at])}", new.rules.places[at])
    for at in pairing.removed:
        yield Edit(subject, f"removed {_rule(old.rules[at])}", new.place)
    for at in pairing.moved:
        to = pairing.pairs[at]
        yield Edit(subject, f"{new.rules.names[to]}: moved from place {at + 1} to {to + 1}", new.rules.places[to])


def filters_of(rules: Ruleset) -> dict[str, Filter]:
    sets = (rules.input_filters, rules.output_filters, rules.result_filters)
    return {each.name: each for filters in sets for each in filters.filters}


def _bounds(rules: Ruleset) -> object:
    return rules.limits, rules.history


def _section(
    section: str, old: Ruleset, new: Ruleset, before: dict[str, Node], after: dict[str, Node]
) -> Iterator[Edit]:
    heard = {each.name for rules in (old, new) for each in rules.input_filters.filters}
    # A model is shown the descriptions of fields and tools.
    described = section in ("fields", "tools") and bool(new.models)
    for name, node in (before | after).items():
        subject = f"{_NOUNS[section]} {name}"
        met_by = _MET_BY.get(section) if section != "filters" or name in heard else None
        if name not in before or name not in after:
            yield Edit(subject, "added" if name in after else "removed", node.key_place, met_by)
        elif section != "knowledge":
            compiled = [_compiled(rules, section).get(name) for rules in (old, new)]
            keys = _keys(before[name], node, described=described)
            yield from _entry(subject, keys, met_by, before[name], node, *compiled)
    was, now = [name for name in before if name in after], [name for name in after if name in before]
    if was != now and section in ("routes", "filters", "breakers"):
        first, second = next(names for names in zip(was, now, strict=True) if names[0] != names[1])
        what = f"the order differs: {second} now comes before {first}"
        yield Edit(section, what, after[second].place, _MET_BY.get(section))


def _compiled(rules: Ruleset, section: str) -> Mapping[str, Any]:
    if section == "filters":
        return filters_of(rules)
    return getattr(rules, section) if section in ("fields", "tools", "routes") else {}


def _entry(
    subject: str, keys: list[str], met_by: Evidence | None, before: Node, after: Node, old: Any, new: Any
) -> Iterator[Edit]:
    if isinstance(old, Filter) and isinstance(new, Filter) and (what := _words(old.distinct_terms, new.distinct_terms)):
        yield Edit(subject, f"terms {what}", after.place, met_by)
    for key in keys:
        if key == "do":
            yield from _steps(subject, old.do, new.do, after.place)
        elif not _is_settled(key, old, new) and (what := _difference(key, before.get(key), after.get(key))):
            yield Edit(subject, what, (after.get(key) or after).key_place, met_by if key in _MET_KEYS else None)


def _is_settled(key: str, old: Any, new: Any) -> bool:
    """Whether the compiled entries have said all that there is to say of a key."""
    if isinstance(old, Filter) and isinstance(new, Filter):
        return key in ("terms", "file")
    return key in _COMPILED and hasattr(old, key) and meaning(getattr(old, key)) == meaning(getattr(new, key))


def _setting(section: str, before: Node | None, after: Node | None, place: Place) -> Iterator[Edit]:
    if all(node is None or node.kind == "map" for node in (before, after)):
        was, now = _entries(before), _entries(after)
        for key in was | now:
            if what := _difference(key, was.get(key), now.get(key)):
                met_by = _MET_BY.get(section) if key in _MET_KEYS else None
                yield Edit(section, what, now[key].key_place if key in now else place, met_by)
    elif what := _difference(section, before, after):
        yield Edit("ruleset", what, after.key_place if after else place)


def _difference(key: str, before: Node | None, after: Node | None) -> str | None:
    was, now = (None if node is None else node.plain() for node in (before, after))
    if key in _UNORDERED and was is not None and now is not None:
        what = _words(was, now)
        return what and f"{key} {what}"
    if meaning(was) == meaning(now):
        return None
    while isinstance(was, dict) and isinstance(now, dict):
        differing = [part for part in was | now if meaning(was.get(part)) != meaning(now.get(part))]
        if len(differing) != 1:
            break
        key, was, now = f"{key}.{differing[0]}", was.get(differing[0]), now.get(differing[0])
    return f"{key} {_value(was)} -> {_value(now)}"


def _words(old: Iterable[str], new: Iterable[str]) -> str | None:
    was, now = set(old), set(new)
    parts = []
    for verb, words in (("added", sorted(now - was)), ("removed", sorted(was - now))):
        more = f" and {len(words) - _SHOWN_WORDS:,} more" if len(words) > _SHOWN_WORDS else ""
        parts += [f"{verb} {', '.join(map(show, words[:_SHOWN_WORDS]))}{more}"] if words else []
    return ", ".join(parts) or None


def _steps(subject: str, old: Block, new: Block, place: Place) -> Iterator[Edit]:
    before, after = list(_flat(old)), list(_flat(new))
    matcher = SequenceMatcher(None, [key for key, _ in before], [key for key, _ in after])
    for kind, start, end, new_start, new_end in matcher.get_opcodes():
        if kind != "equal":
            was, now = [step for _, step in before[start:end]], [step for _, step in after[new_start:new_end]]
            told = ["; ".join(f"[{step.source}]" for step in steps) for steps in (was, now)]
            if told[0] == told[1]:
                what = f"step moved {told[1]}"
            else:
                what = "step " + (
                    " -> ".join(told) if was and now else f"added {told[1]}" if now else f"removed {told[0]}"
                )
            yield Edit(subject, what, now[0].place if now else place)


def own_meaning(step: Step) -> Hashable:
    """A step's meaning, without the steps nested in it."""
    nothing: dict[str, Any] = dict.fromkeys(step.blocks, ())
    return meaning(replace(step, **nothing))


def _flat(block: Block, under: tuple[str, ...] = ()) -> Iterator[tuple[Hashable, Step]]:
    for step in block:
        yield (under, own_meaning(step)), step
        for key, nested in step.blocks.items():
            yield from _flat(nested, (*under, key))


def _entries(section: Node | None) -> dict[str, Node]:
    if section is None:
        return {}
    return {entry["name"].text: entry for entry in section} if section.kind == "list" else dict(section.items())


def _keys(before: Node, after: Node, *, described: bool = False) -> list[str]:
    return [key for key in _entries(before) | _entries(after) if described or key != "description"]


def _value(value: Any) -> str:
    return "(not set)" if value is None else show(value)


def _template(template: Template | None) -> str:
    return _value(template and template.source)


def _rule(rule: Rule) -> str:
    return f"{rule.name}: when {_one_line(rule.when.text)} then {_template(rule.then)}"


def _one_line(text: str) -> str:
    return " ".join(text.split())
