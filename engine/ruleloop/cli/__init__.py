"""The command line: parse, call, print."""

from __future__ import annotations

import gc
import io
import os
import sys
from importlib import import_module
from keyword import iskeyword
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from ruleloop.cli.options import Plugins, StoreUrl, as_command

# Each command is the function of its name in a module here, which is imported only when the command is wanted.
# The function's name has _ for -, and ends in _ if it would be a keyword.
COMMANDS = {
    "init": "init",
    "run": "run",
    "decide": "decide",
    "scan": "scan",
    "route": "route",
    "check": "check",
    "test": "test",
    "save-test": "save_test",
    "diff": "diff",
    "index": "index",
    "lock": "lock",
    "plugins": "plugins",
    "new-plugin": "new_plugin",
    "sessions": "sessions",
    "explain": "sessions",
    "replay": "sessions",
    "feed": "sessions",
    "pause": "operating",
    "resume": "operating",
    "cancel": "operating",
    "settle": "operating",
    "prune": "operating",
    "audit": "sessions",
    "memory": "users",
    "erase": "users",
    "context": "context",
    "serve": "serve",
    "worker": "worker",
    "publish": "publish",
    "migrate": "migrate",
    "studio": "studio",
    "import": "importing",
}


class _Commands(TyperGroup):
    def list_commands(self, ctx: Any) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if cmd_name not in COMMANDS:
            from ruleloop.diagnostics import did_you_mean

            ctx.fail(f'There is no command called "{cmd_name}". {did_you_mean(cmd_name, COMMANDS)}')
        name = f"{cmd_name}_" if iskeyword(cmd_name) else cmd_name.replace("-", "_")
        function = getattr(import_module(f"{__name__}.{COMMANDS[cmd_name]}"), name)
        single = typer.Typer(add_completion=False, rich_markup_mode=None)
        single.command(cmd_name)(as_command(function))
        return typer.main.get_command(single)


app = typer.Typer(
    cls=_Commands,
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["--help", "-h"], "max_content_width": 120},
)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"ruleloop {version('ruleloop')}")
        raise typer.Exit


@app.callback()
def _before_the_command(
    plugin: Plugins = None,
    store: StoreUrl = None,
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Run an AI agent from a YAML ruleset. Rules decide, models only suggest, plugins act."""


def main(arguments: list[str] | None = None) -> None:
    gc.set_threshold(50_000)  # Importing and loading make many objects, and next to no garbage.
    for name in ("stdin", "stdout", "stderr"):
        if getattr(sys, name) is None:  # Whoever started the process closed it.
            setattr(sys, name, Path(os.devnull).open("r+"))  # noqa: SIM115
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
    app(arguments, prog_name="ruleloop")
