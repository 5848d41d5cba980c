"""Reads a YAML file against a schema, into typed nodes and diagnostics.

`parsing` makes drafts of the text, `shaping` types them by the schema, and `causes` and `misfits` word what is wrong.
"""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable
from typing import Any

from ruleloop import cache
from ruleloop.diagnostics import Place, ProblemError
from ruleloop.files import Files
from ruleloop.ruleset.nodes import Node
from ruleloop.ruleset.reading.drafts import DataPath, Source
from ruleloop.ruleset.reading.vocabulary import Schema
from ruleloop.ruleset.report import Report

__all__ = ["DataPath", "read_yaml"]


def read_yaml(
    files: Files,
    path: str,
    schema: Schema,
    report: Report,
    *,
    named_at: Place | None = None,
    on_prune: Callable[[DataPath, Any], None] = lambda path, written: None,
) -> Node | None:
    """The part of a file that fits `schema`, or None if nothing does. All the rest is in `report`.

    A file that can't be opened is reported at `named_at`. `on_prune` hears of each entry that is left out.
    """
    shown = files.shown(path)
    try:
        text = re.sub(r"\r\n?", "\n", files.text(path))
    except ProblemError as error:
        report.problem(error.problems[0], named_at or Place(shown))
        return None

    folder = posixpath.dirname(path)
    key = cache.key("yaml", schema, shown, folder, text)
    if (cached := cache.load(key, Node)) is not None:
        return cached

    # These bring in ruamel.yaml and jsonschema, which an unchanged file never needs.
    from ruleloop.ruleset.reading.parsing import parse
    from ruleloop.ruleset.reading.shaping import shape

    source = Source(text, shown, folder)
    draft = parse(source)
    root = shape(draft, schema, source, on_prune) if draft else None
    for problem, span in dict.fromkeys(source.faults):
        report.problem(problem, Place(shown, *span))
    if not source.faults:
        cache.save(key, root)
    return root
