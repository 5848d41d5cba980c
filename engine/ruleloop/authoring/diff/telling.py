"""Tells a comparison: in words, as JSON, and as findings for CI."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from textwrap import indent
from typing import Any

from ruleloop.authoring.diff.findings import Cause, Comparison, Example, Group, Tally
from ruleloop.diagnostics import Diagnostic, Place, Severity

# For each kind of evidence: its heading, and what is counted.
_WORDS = {
    "conversations": ("Recorded conversations", "conversation"),
    "facts": ("Facts", "decision"),
    "messages": ("Messages", "message"),
    "boundaries": ("Facts made up at the tables' boundaries", "case"),
    "words": ("Texts made of keywords and terms", "text"),
}
_SHOWN_GROUPS = 30
_SHOWN_EDITS = 100


def as_text(comparison: Comparison) -> str:
    parts = [part for tally in comparison.tallies for part in _tell_tally(tally)]
    if edits := comparison.edits:
        lines = [f"  {edit}" for edit in edits[:_SHOWN_EDITS]] + _more(len(edits) - _SHOWN_EDITS)
        parts.append("\n".join(["Written differently (what no example above shows has not been run):", *lines]))
    return "\n\n".join([*parts, verdict(comparison)])


def verdict(comparison: Comparison) -> str:
    edits = _counted(len(comparison.edits), "edit")
    if kinds := sum(len(tally.changes) for tally in comparison.tallies):
        return f"{_counted(kinds, 'change')} for users, from {edits}."
    if not comparison.edits:
        return "No change."
    if uncleared := comparison.uncleared:
        return f"{_counted(len(uncleared), 'edit')} that may matter to users. Nothing that could be run shows how."
    return f"{edits}. All that was run comes out the same, but other inputs may not."


def as_json(comparison: Comparison) -> dict[str, Any]:
    return {
        "changed": comparison.has_changes,
        "summary": verdict(comparison),
        "runs": [_tally_json(tally) for tally in comparison.tallies],
        "edits": [{"subject": edit.subject, "what": edit.what, **_place_json(edit.place)} for edit in comparison.edits],
    }


def as_diagnostics(comparison: Comparison, main: Place, severity: Severity) -> Iterator[Diagnostic]:
    """An edit is a finding of its own only if no run has cleared it, or shown a change in the same entry."""
    for tally in comparison.tallies:
        for cause, group in _largest_first(tally.changes):
            heading, hint = _heading(tally, cause, group), "\n".join(map(_tell_example, group.examples))
            yield Diagnostic("changed-outcome", heading, hint, cause.place or main, severity=severity)
        for cause, group in tally.doubts.items():
            yield Diagnostic(
                "not-judged", _heading(tally, cause, group, "Can't be judged, "), "", main, severity="warning"
            )
    shown = {cause.subject for tally in comparison.tallies for cause in tally.changes}
    for edit in comparison.uncleared:
        if edit.subject not in shown:
            yield Diagnostic("edit-not-run", str(edit), "", edit.place, severity=severity)


def _tell_tally(tally: Tally) -> Iterator[str]:
    title, noun = _WORDS[tally.evidence]
    unjudged = f", {tally.unjudged:,} can't be judged" if tally.doubts else ""
    yield f"{title}: {_counted(tally.total, noun)}, {tally.changed:,} changed, {tally.same:,} the same{unjudged}"
    for groups, opening in ((tally.changes, ""), (tally.doubts, "Can't be judged, ")):
        for cause, group in _largest_first(groups)[:_SHOWN_GROUPS]:
            examples = (indent(_tell_example(example), "    ") for example in group.examples)
            yield "\n".join([f"  {_heading(tally, cause, group, opening)}", *examples])
        yield from _more(len(groups) - _SHOWN_GROUPS)


def _heading(tally: Tally, cause: Cause, group: Group, opening: str = "") -> str:
    return f"{opening}{cause}  ({_counted(group.count, _WORDS[tally.evidence][1])})"


def _tell_example(example: Example) -> str:
    lines = [": ".join(filter(None, (example.where, example.given.words)))]
    if example.old and example.new:
        lines += [f"  was  {example.old.words}", f"  now  {example.new.words}"]
    return "\n".join(line.replace("\n", "\\n") for line in lines)


def _tally_json(tally: Tally) -> dict[str, Any]:
    changes = [
        {"subject": cause.subject, "old": cause.old, "new": cause.new, **_place_json(cause.place), **_group_json(group)}
        for cause, group in _largest_first(tally.changes)
    ]
    doubts = [{"reason": cause.subject, **_group_json(group)} for cause, group in _largest_first(tally.doubts)]
    counts = {"total": tally.total, "same": tally.same, "changed": tally.changed, "unjudged": tally.unjudged}
    return {"on": tally.evidence, **counts, "changes": changes, "doubts": doubts}


def _group_json(group: Group) -> dict[str, Any]:
    examples = [
        {
            "where": each.where,
            "given": each.given.data,
            "old": each.old and each.old.data,
            "new": each.new and each.new.data,
        }
        for each in group.examples
    ]
    return {"count": group.count, "examples": examples}


def _place_json(place: Place | None) -> dict[str, Any]:
    return {"file": place and place.file, "line": place and place.line}


def _largest_first(groups: Mapping[Cause, Group]) -> list[tuple[Cause, Group]]:
    return sorted(groups.items(), key=lambda entry: -entry[1].count)


def _more(count: int) -> list[str]:
    return [f"  And {count:,} more, which --format json lists."] if count > 0 else []


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
