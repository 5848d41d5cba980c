"""The optional parts of an install."""

from __future__ import annotations

import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from ruleloop.errors import RuleloopError


class MissingExtraError(RuleloopError):
    """Its text quotes no message or secret, so it may be logged."""


def how_to_install(extra: str) -> str:
    """Names this Python: any other pip would look for ruleloop on PyPI, where the name is not ours."""
    return f'Install it with: {shlex.quote(sys.executable)} -m pip install "ruleloop[{extra}]"'


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Around the imports that an extra provides, so that a missing one names its install command."""
    try:
        yield
    except ModuleNotFoundError as error:
        lack = f'This needs the extra "{extra}" ({error.name} is missing).'
        raise MissingExtraError(f"{lack} {how_to_install(extra)}") from None
