"""Writes new files, and never over old ones."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path

from ruleloop.errors import RuleloopError


def write_new(contents: Mapping[Path, bytes]) -> None:
    """Write all of the files, or none if any of them exists."""
    if taken := [str(path) for path in contents if os.path.lexists(path)]:
        raise RuleloopError(f"Nothing was written, since it would overwrite {', '.join(taken)}. Name a new folder.")
    for path, content in contents.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("xb") as file:
            file.write(content)
