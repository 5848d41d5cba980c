"""What every command shares: `--plugin`, `--store`, and how it ends.

A command is a function, sync or async, that takes a `Setup` and then its Typer parameters. It prints through
`printing`, returns its exit status (None is 0), and raises `RuleloopError` if it cannot run.
"""

from __future__ import annotations

import gc
import inspect
import os
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Annotated, Any

import typer

import ruleloop
from ruleloop.cli.printing import complain, reserved_stdout
from ruleloop.errors import RuleloopError

if TYPE_CHECKING:
    from ruleloop.registry import Registry

FINE, ERRORS_FOUND, COULD_NOT_RUN = 0, 1, 2

Plugins = Annotated[
    list[Path] | None, typer.Option("--plugin", metavar="FILE.py", help="Add a local plugin. May be repeated.")
]
StoreUrl = Annotated[
    str | None,
    typer.Option(
        "--store",
        metavar="URL",
        help="Where conversations are kept: sqlite:///PATH, postgresql://… or memory:. "
        "Default: RULELOOP_STORE, or under .ruleloop/.",
    ),
]
RulesetPath = Annotated[
    Path, typer.Argument(metavar="RULESET", help="The main YAML file, or a folder that holds ruleset.yaml.")
]
SessionName = Annotated[str, typer.Argument(metavar="SESSION", help="As `ruleloop sessions` lists it.")]


@dataclass(frozen=True, slots=True)
class Setup:
    """The shared options, whether they came before or after the command's name."""

    plugins: tuple[ModuleType, ...]
    named_store: str | None

    @property
    def store(self) -> str:
        from ruleloop.runtime.storing.storage import DEFAULT_STORE

        return DEFAULT_STORE if self.named_store is None else self.named_store

    @property
    def registry(self) -> Registry:
        from ruleloop.registry import Registry

        return Registry(self.plugins)

    def open_store(self) -> AbstractAsyncContextManager[ruleloop.Store]:
        """A store to look into. A mistyped path must not pass for an empty one."""
        from ruleloop.runtime.storing.storage import open_store

        path = self.store.removeprefix("sqlite:///")
        if path != self.store and not Path(path).expanduser().exists():
            raise RuleloopError(f"There is no store at {path}. Name one with --store.")
        return open_store(self.store, self.registry)

    def load(self, path: Path) -> ruleloop.Ruleset:
        return ruleloop.load(path, self.plugins)


def as_command(function: Callable[..., Any]) -> Callable[..., None]:
    """The function as Typer must see it: with the shared options in place of its `Setup`."""

    def command(*, context: typer.Context, plugin: Plugins = None, store: StoreUrl = None, **own: Any) -> None:
        gc.freeze()  # What has been imported stays, so no collection need walk it: not even those at exit.
        earlier = context.find_root().params
        files = [*(earlier["plugin"] or ()), *(plugin or ())]
        stores = (store, earlier["store"], os.environ.get("RULELOOP_STORE") or None)
        named_store = next((url for url in stores if url is not None), None)
        raise typer.Exit(_exit_status(lambda: function(Setup(_import_plugins(files), named_store), **own)))

    _, *own = inspect.signature(function, eval_str=True).parameters.values()
    *shared, _ = inspect.signature(command, eval_str=True).parameters.values()
    command.__dict__["__signature__"] = inspect.Signature([*own, *shared])
    command.__doc__ = function.__doc__
    return command


def _import_plugins(files: list[Path]) -> tuple[ModuleType, ...]:
    from ruleloop.registry import import_plugin

    return tuple(dict.fromkeys(map(import_plugin, files)))


def _exit_status(run: Callable[[], Any]) -> int:
    try:
        with reserved_stdout():
            status = run()
            if inspect.iscoroutine(status):
                import asyncio

                status = asyncio.run(status)
        return status or FINE
    except (BrokenPipeError, typer.BadParameter, typer.Exit):
        raise  # Typer ends these well.
    except RuleloopError as error:
        complain(str(error))
    except OSError as error:
        complain(f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror or error}.")
    except Exception as error:
        if os.environ.get("RULELOOP_DEBUG"):
            raise
        complain(f"A fault in ruleloop or a plugin: {type(error).__name__}: {error}\nRULELOOP_DEBUG=1 shows where.")
    return COULD_NOT_RUN
