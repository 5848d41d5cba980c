"""Loads a ruleset without its plugins, from the contracts in its lock, and holds the plugins to those contracts."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from os import PathLike

from ruleloop.actions import Signature
from ruleloop.authoring.locks.changes import Change
from ruleloop.authoring.locks.file import Lock, LockedTool, address_of, lock_name, lock_of, locked_tool, read_lock
from ruleloop.authoring.locks.stand_ins import WithStandIns
from ruleloop.authoring.locks.uses import Uses
from ruleloop.diagnostics import Diagnostic, Place, ProblemError, RulesetError
from ruleloop.files import Files, Folder
from ruleloop.registry import Registry
from ruleloop.rules.contracts import Contract
from ruleloop.ruleset.compiling.context import pairs, setting
from ruleloop.ruleset.document import read_document
from ruleloop.ruleset.load import compile_ruleset, locate
from ruleloop.ruleset.model import Ruleset, Tool
from ruleloop.ruleset.nodes import Node
from ruleloop.ruleset.report import Report
from ruleloop.ruleset.served import AsksServers

__all__ = ["check_lock", "compile_for_review", "load_for_review"]

_RELOCK = 'Run "ruleloop lock" with the plugins installed.'


def load_for_review(path: str | PathLike[str], plugins: Iterable[object] = ()) -> Ruleset:
    """As `ruleloop.load`, but the lock stands in for absent plugins: their tools have no action."""
    return compile_for_review(*locate(path), Registry(plugins))


def compile_for_review(files: Files, main: str, registry: Registry) -> Ruleset:
    """`load_for_review` for files anywhere, such as those of a git revision."""
    lock = read_lock(files, main)
    if lock is None:
        return compile_ruleset(files, main, registry)
    tools = _tool_entries(files, main)
    locked = {name: old for name, node in tools if (old := lock.tools.get(name)) and old.action == node["action"].text}
    # A package that is here answers for itself, even if it is broken or has dropped the action.
    here, actions = {package.name for package in registry.packages.values()}, registry.names("action")
    absent = {name: old for name, old in locked.items() if old.package not in here and old.action not in actions}
    routers = [name for name, package in lock.routers.items() if package not in here]
    if enrichers := {name: old.returns for name, old in lock.enrichers.items() if old.package not in here}:
        registry = WithStandIns(registry, enrichers)
    try:
        rules = compile_ruleset(files, main, registry, _signatures(absent), routers)
        _require_providers(rules, files, [name for name, package in lock.providers.items() if package not in here])
        return rules
    except RulesetError as error:
        errors = [_with_advice(each) for each in error.diagnostics]
    breaks: list[Diagnostic] = []
    if locked != absent:
        with suppress(RulesetError):
            as_locked = compile_ruleset(files, main, registry, _signatures(locked), routers)
            breaks = _breaks(as_locked, lock, files)
    explained = {(each.file, each.line) for each in breaks}
    raise RulesetError([*breaks, *(each for each in errors if (each.file, each.line) not in explained)])


def check_lock(rules: Ruleset) -> list[Diagnostic]:
    """An error at each line that a changed API breaks, and a warning for each other way in which the lock is stale."""
    files, main = Folder(rules.folder), next(iter(rules.sources))
    lock = read_lock(files, main)
    if lock is None:
        return []
    if breaks := _breaks(rules, lock, files):
        return breaks
    report = Report(files)
    for message, place in _staleness(rules, lock, Place(files.shown(lock_name(main)))):
        report.error("stale-lock", message, _RELOCK, place)
    return [replace(each, severity="warning") for each in report.diagnostics]


def _require_providers(rules: Ruleset, files: Files, excused: Collection[str]) -> None:
    """Given signatures, the loader lets any provider be absent, even a misspelt one."""
    report = Report(files)
    for name, model in rules.models.items():
        if model.provided is None and model.provider not in excused:
            with report.at(read_document(files, next(iter(rules.sources)), Report(files))["models"][name]["provider"]):
                rules.plugins.model(model.provider)
    report.raise_errors()


def _tool_entries(files: Files, main: str) -> Iterator[tuple[str, Node]]:
    return pairs(read_document(files, main, Report(files)), "tools")


def _signatures(tools: Mapping[str, LockedTool]) -> dict[str, Signature]:
    return {name: tool.signature for name, tool in tools.items()}


def _with_advice(error: Diagnostic) -> Diagnostic:
    if error.code not in ("unknown-action", "unknown-router", "unknown-model"):
        return error
    return replace(error, hint=f'{error.hint} If its plugin is elsewhere, run "ruleloop lock" there.')


def _breaks(rules: Ruleset, lock: Lock, files: Files) -> list[Diagnostic]:
    report, uses = Report(files), Uses(rules)
    for name, node in _tool_entries(files, next(iter(rules.sources))):
        tool, old = rules.tools[name], lock.tools.get(name)
        if old and old.action == tool.action_name and (new := _live(rules, tool, old.package)) and new != old:
            relied_on = replace(old.signature, repeatable=old.repeatable and setting(node, "repeatable", True))
            for cause, hint, place in Change(tool, relied_on, new.signature, uses).breaks():
                message = f'The action "{old.action}" of the tool "{name}" {cause}.'
                report.error("api-changed", message, f'{hint} Then run "ruleloop lock" to accept the change.', place)
    return list(dict.fromkeys(report.diagnostics))


def _live(rules: Ruleset, tool: Tool, package: str) -> LockedTool | None:
    """What a tool's plugin says today. If it is absent or at fault, that is for the loader to report."""
    with suppress(ProblemError):
        action = rules.plugins.action(tool.action_name)
        if isinstance(action, AsksServers):
            return None
        signature = action.describe(tool.config, tool.files)
        Contract(signature.parameters, signature.returns)
        return locked_tool(tool.action_name, package, signature)
    return None


def _staleness(rules: Ruleset, lock: Lock, in_lock: Place) -> Iterator[tuple[str, Place]]:
    fresh = lock_of(rules)
    for name, new in fresh.tools.items():
        old, place = lock.tools.get(name), rules.tools[name].place
        if old is None:
            yield f'The tool "{name}" is not in the lock.', place
        elif old.action != new.action:
            yield f'The tool "{name}" is locked with the action "{old.action}", and now has "{new.action}".', place
        elif old.signature != new.signature:
            yield f'The action "{new.action}" has changed since it was locked. Nothing here breaks.', place
    for name in sorted(lock.tools.keys() - fresh.tools.keys()):
        if name not in rules.tools or rules.tools[name].action is not None:
            yield f'The lock holds the tool "{name}", which is gone or needs no plugin.', in_lock
    if all(tool.action for tool in rules.tools.values()):
        for address in sorted(lock.served.keys() - set(map(address_of, rules.tools.values()))):
            yield f'The lock holds "{address}", which no tool calls.', in_lock
    for kind, now, locked in (("router", fresh.routers, lock.routers), ("provider", fresh.providers, lock.providers)):
        for name in sorted(now.keys() - locked.keys()):
            yield f'The {kind} "{name}" is not in the lock.', in_lock
    for name, enricher in fresh.enrichers.items():
        if name not in lock.enrichers or lock.enrichers[name].returns != enricher.returns:
            yield f'The enricher "{name}" is not in the lock as it is now.', in_lock
