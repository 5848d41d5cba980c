"""The optional parts of an install."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from ruleloop.errors import RuleloopError


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Around the imports that an extra provides, so that a missing one names its install command."""
    try:
        yield
    except ModuleNotFoundError as error:
        advice = f'Install it with: pip install "ruleloop[{extra}]"'
        raise RuleloopError(f'This needs the extra "{extra}" ({error.name} is missing). {advice}') from None
