"""Finds what plugins offer, by name. A clash or a broken plugin is an error only for whoever needs it."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from importlib.machinery import SourceFileLoader
from os import PathLike
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, Literal, cast, get_args
from zlib import crc32

import pluggy

from ruleloop import hooks
from ruleloop.actions import Action, FunctionAction
from ruleloop.diagnostics import Problem, ProblemError, did_you_mean

if TYPE_CHECKING:
    from importlib.metadata import Distribution

    from ruleloop.enrichers import Enricher
    from ruleloop.models import ModelProvider
    from ruleloop.routers import RouterFactory
    from ruleloop.stores import StoreFactory

Kind = Literal["action", "router", "enricher", "model", "store"]

_HOOKS: dict[str, Kind] = {f"ruleloop_{kind}s": kind for kind in get_args(Kind)}


@dataclass(frozen=True, slots=True)
class Offer:
    kind: Kind
    name: str
    plugin: str
    thing: Any


@dataclass(frozen=True, slots=True)
class Package:
    """A plugin's distribution. A local plugin has only the name of its file or module."""

    name: str
    version: str | None = None


@dataclass(frozen=True, slots=True)
class Failure:
    """Why a plugin, or a part of it, did not load. `kind` is None if it might have offered anything."""

    plugin: str
    cause: str
    kind: Kind | None = None


class Registry:
    """The installed plugins and the given modules. Nothing is imported until the first question."""

    def __init__(self, plugins: Iterable[object] = ()) -> None:
        self._given = tuple(plugins)

    def action(self, name: str) -> Action:
        return cast("Action", self._find("action", name))

    def router(self, name: str) -> RouterFactory:
        return cast("RouterFactory", self._find("router", name))

    def enricher(self, name: str) -> Enricher:
        return cast("Enricher", self._find("enricher", name))

    def model(self, provider: str) -> ModelProvider:
        return cast("ModelProvider", self._find("model", provider))

    def store(self, scheme: str) -> StoreFactory:
        return cast("StoreFactory", self._find("store", scheme))

    def names(self, kind: Kind) -> list[str]:
        return sorted(name for offered, name in self._catalogue.offers if offered == kind)

    @property
    def offers(self) -> list[Offer]:
        found = sorted(self._catalogue.offers.items())
        return [Offer(kind, name, plugin, thing) for (kind, name), rivals in found for plugin, thing in rivals]

    @cached_property
    def packages(self) -> dict[str, Package]:
        """The package of every plugin that was found, broken or not."""
        return {
            plugin: Package(source.name, source.version) if source else Package(Path(plugin).name)
            for plugin, source in self._catalogue.distributions.items()
        }

    @property
    def failures(self) -> tuple[Failure, ...]:
        return tuple(self._catalogue.failures)

    @cached_property
    def _catalogue(self) -> _Catalogue:
        from importlib.metadata import entry_points

        catalogue = _Catalogue()
        # Not pluggy's own loader, which stops at the first failure and drops an entry point whose name is taken.
        for entry in sorted(entry_points(group=hooks.PROJECT), key=lambda entry: entry.value):
            catalogue.distributions[entry.value] = entry.dist
            with catalogue.noting_failure(entry.value):
                catalogue.add(entry.value, entry.load())
        for plugin in self._given:
            label = getattr(plugin, "__file__", None) or str(getattr(plugin, "__name__", type(plugin).__name__))
            catalogue.distributions.setdefault(label, None)
            with catalogue.noting_failure(label):
                catalogue.add(label, plugin)
        return catalogue

    def _find(self, kind: Kind, name: str) -> object:
        match self._catalogue.offers.get((kind, name), []):
            case [(_, only)]:
                return only
            case []:
                raise ProblemError(self._not_found(kind, name))
            case several:
                plugins = " and ".join(plugin for plugin, _ in several)
                message = f'More than one {kind} is called "{name}": they come from {plugins}.'
                raise ProblemError(Problem("plugin-clash", message, "Remove one of the plugins, or rename one."))

    def _not_found(self, kind: Kind, name: str) -> Problem:
        known = self.names(kind)
        suggestion = did_you_mean(name, known)
        message = f'There is no {kind} called "{name}".'
        failures = [failure for failure in self.failures if failure.kind in (kind, None)]
        for failure in failures:
            message += f" It may belong to the plugin {failure.plugin}, which is broken: {failure.cause.rstrip('.')}."
        if failures and not suggestion:
            return Problem("broken-plugin", message, "Mend or reinstall that plugin.")
        hint = f"Install the plugin that has it, or use one of: {', '.join(known)}."
        return Problem(f"unknown-{kind}", message, suggestion or hint)


@dataclass(frozen=True)
class _Catalogue:
    offers: dict[tuple[Kind, str], list[tuple[str, object]]] = field(default_factory=dict)
    failures: list[Failure] = field(default_factory=list)
    plugins: list[object] = field(default_factory=list)
    distributions: dict[str, Distribution | None] = field(default_factory=dict)

    def add(self, label: str, plugin: object) -> None:
        if plugin in self.plugins:
            return
        self.plugins.append(plugin)
        # A manager for each plugin, so that one's failing hook cannot lose another's answer.
        manager = pluggy.PluginManager(hooks.PROJECT)
        manager.add_hookspecs(hooks)
        manager.register(plugin)
        self.failures.extend(Failure(label, cause) for cause in _idle_hooks(manager, plugin))
        for hook, kind in _HOOKS.items():
            with self.noting_failure(label, kind):
                for offered in getattr(manager.hook, hook)():
                    if not isinstance(offered, Iterable):
                        raise TypeError(f"{hook} must return a list")
                    for thing in offered:
                        self._offer(label, kind, thing)

    def _offer(self, label: str, kind: Kind, thing: Any) -> None:
        name = getattr(thing, "name", None)
        # On 3.11 the test for the protocol alone would run `sees_caller`, and so read every function's hints.
        if isinstance(name, str) and (
            isinstance(thing, FunctionAction | Action) if kind == "action" else callable(thing)
        ):
            rivals = self.offers.setdefault((kind, name), [])
            if all(rival is not thing for _, rival in rivals):
                rivals.append((label, thing))
        else:
            lack = "is not marked @ruleloop.action" if kind == "action" else 'must be callable and have a "name"'
            self.failures.append(Failure(label, f"{getattr(thing, '__name__', repr(thing))} {lack}", kind))

    @contextmanager
    def noting_failure(self, label: str, kind: Kind | None = None) -> Iterator[None]:
        try:
            yield
        except (Exception, SystemExit) as error:
            self.failures.append(Failure(label, _cause(error), kind))


def _idle_hooks(manager: pluggy.PluginManager, plugin: object) -> Iterator[str]:
    """What was meant as a hook and would never be called. `check_pending` finds only the first misspelt one."""
    for caller in manager.get_hookcallers(plugin) or ():
        if not caller.has_spec() and not all(impl.optionalhook for impl in caller.get_hookimpls()):
            yield f'there is no hook called "{caller.name}" (the hooks are {", ".join(_HOOKS)})'
    for hook in _HOOKS:
        if hasattr(plugin, hook) and not getattr(manager.hook, hook).get_hookimpls():
            yield f"{hook} is not marked @ruleloop.hookimpl"


def import_plugin(path: str | PathLike[str]) -> ModuleType:
    """Run a Python file as a plugin, once in a process. Raises `ProblemError`."""
    file = Path(path).resolve()
    # Named after the whole path, so that a plugin called `email.py` hides no other module.
    name = f"{file.stem.replace('.', '_')}_{crc32(bytes(file)):08x}"
    if name not in sys.modules:
        module = sys.modules[name] = ModuleType(name)
        module.__file__ = str(file)
        try:
            SourceFileLoader(name, str(file)).exec_module(module)
        except (Exception, SystemExit) as error:
            del sys.modules[name]
            message = f"The plugin {path} did not load: {_cause(error)}."
            raise ProblemError(Problem("broken-plugin", message, "Check the path, and run it with Python.")) from error
    return sys.modules[name]


def _cause(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"
