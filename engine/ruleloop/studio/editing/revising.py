"""Changes a table's cell by the fewest edits, so that the comments inside a list or a map stay."""

from __future__ import annotations

from typing import Any

from ruleloop.errors import RuleloopError
from ruleloop.studio.editing import yaml_text
from ruleloop.studio.editing.lines import common_ends
from ruleloop.studio.editing.values import shown
from ruleloop.studio.editing.yaml_text import Steps

_SHARED = "This cell is shared with other places, by an anchor (&) or an alias (*). Change it in the YAML itself."


def revise(text: str, path: Steps, old: Any, new: Any) -> str:
    """None stands for a key that is absent."""
    if shown(old) == shown(new) and (old is None) == (new is None):
        return text
    if yaml_text.is_shared(text, path):
        raise RuleloopError(_SHARED)
    if new is None:
        return yaml_text.remove(text, path)
    if isinstance(old, dict) and isinstance(new, dict) and new:
        for key in new | old:
            text = revise(text, [*path, key], old.get(key), new.get(key))
        return text
    if isinstance(old, list) and isinstance(new, list) and old and new:
        return _revise_list(text, path, old, new)
    return yaml_text.put(text, path, new)


def _revise_list(text: str, path: Steps, old: list[Any], new: list[Any]) -> str:
    head, tail = common_ends(list(map(shown, old)), list(map(shown, new)))
    paired = min(len(old), len(new)) - tail
    for at in range(head, paired):
        text = revise(text, [*path, at], old[at], new[at])
    for _ in range(len(old) - len(new)):
        text = yaml_text.remove(text, [*path, paired])
    for at in range(paired, len(new) - tail):
        text = yaml_text.insert(text, path, new[at], max(at, 1))
        text = text if at else yaml_text.swap(text, path, 0)
    return text
