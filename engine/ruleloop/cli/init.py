"""`ruleloop init`"""

from __future__ import annotations

import shlex
from collections.abc import Iterator
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Annotated

import typer

from ruleloop.cli.options import Setup
from ruleloop.cli.printing import note
from ruleloop.cli.writing import write_new
from ruleloop.diagnostics import did_you_mean
from ruleloop.errors import RuleloopError


def init(
    setup: Setup,
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to put it. No file is overwritten.")],
    starter: Annotated[str, typer.Option("--from", metavar="STARTER", help="The starter to copy.")] = "support-desk",
) -> None:
    """Start a ruleset, with its tests, from a starter."""
    starters = {each.name: each for each in files("ruleloop_starters").iterdir() if (each / "ruleset.yaml").is_file()}
    if starter not in starters:
        hint = did_you_mean(starter, starters, f"The starters are: {', '.join(sorted(starters))}.")
        raise RuleloopError(f'There is no starter called "{starter}". {hint}')
    write_new({path: source.read_bytes() for path, source in _copies(starters[starter], folder)})
    name = shlex.quote(str(folder))
    locked = (starters[starter] / "ruleset.lock.json").is_file()
    plugins = f"  install its plugin, as the top of {folder / 'ruleset.yaml'} says\n" if locked else ""
    note(
        f"Copied the {starter} starter. Next:\n{plugins}"
        f"  talk to it   ruleloop run {name}\n"
        f"  change it    in {folder / 'ruleset.yaml'}\n"
        f"  check it     ruleloop check {name}"
    )


def _copies(source: Traversable, folder: Path) -> Iterator[tuple[Path, Traversable]]:
    for entry in sorted(source.iterdir(), key=lambda entry: entry.name):
        if entry.is_file():
            yield folder / entry.name, entry
        elif not entry.name.startswith((".", "__")):
            yield from _copies(entry, folder / entry.name)
