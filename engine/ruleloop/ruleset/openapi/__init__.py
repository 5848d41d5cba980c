"""A tool's schemas, from an operation in an OpenAPI 3.0 or 3.1 file."""

from __future__ import annotations

from dataclasses import replace

from ruleloop import cache
from ruleloop.actions import Operation
from ruleloop.diagnostics import ProblemError
from ruleloop.files import Files


def read_operation(files: Files, path: str, name: str) -> Operation:
    """Raises `ProblemError`, whose paths are "file" or "operation"."""
    try:
        text = files.text(path)
        key = cache.key("openapi", text, name)
        if (operation := cache.load(key, Operation)) is None:
            from ruleloop.ruleset.openapi.operations import find_operation
            from ruleloop.ruleset.openapi.parsing import parse

            operation = find_operation(parse(text), name)
            cache.save(key, operation)
    except ProblemError as error:
        raise ProblemError(*(replace(each, path=each.path or ("file",)) for each in error.problems)) from None
    return operation
