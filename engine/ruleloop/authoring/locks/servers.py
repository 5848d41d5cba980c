"""Asks the servers behind a ruleset's tools for their schemas. Only `ruleloop lock` does."""

from __future__ import annotations

import asyncio
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import reduce
from operator import getitem
from typing import Any, NamedTuple

from ruleloop.actions import Signature
from ruleloop.authoring.locks.changes import Change
from ruleloop.authoring.locks.file import Lock, address_of, as_read_back
from ruleloop.authoring.locks.uses import Uses
from ruleloop.diagnostics import Diagnostic, ProblemError, did_you_mean
from ruleloop.files import Files, Folder
from ruleloop.registry import Registry
from ruleloop.rules.contracts import Contract
from ruleloop.ruleset.compiling.context import pairs, setting
from ruleloop.ruleset.document import read_document
from ruleloop.ruleset.load import compile_ruleset
from ruleloop.ruleset.model import Ruleset
from ruleloop.ruleset.nodes import Node
from ruleloop.ruleset.report import Report
from ruleloop.ruleset.served import AsksServers, Served, lock_name
from ruleloop.secrets import find_secrets


class Survey(NamedTuple):
    """`faults` has an error for each tool that is not `served` in a form that can be used."""

    served: dict[str, Served]
    faults: list[Diagnostic]


def ask_servers(files: Files, main: str, registry: Registry) -> Survey:
    """This goes by the YAML, since the ruleset may not load until its schemas are known."""
    report, served = Report(files), {}
    for action, tools in _served_tools(files, main, registry).items():
        offered = asyncio.run(action.survey([config for _, config in tools]))
        for node, config in tools:
            if (address := action.address(config)) not in offered:
                hint = did_you_mean(address, offered, f"The server offers: {', '.join(offered) or 'nothing'}.")
                report.error("api-changed", f'"{address}" is not on offer.', hint, node["config"].place)
                continue
            try:
                served[address] = _usable(offered[address])
            except ProblemError as error:
                if "parameters" not in node:
                    message = f'The schema of "{address}" cannot be used: {error.problems[0].message}'
                    report.error("bad-schema", message, 'Give the tool its own "parameters".', node["config"].place)
    return Survey(served, report.diagnostics)


def load_as_served(files: Folder, main: str, registry: Registry, served: dict[str, Served]) -> Ruleset:
    """The ruleset as it will be once these schemas are in its lock."""
    pending = _Replaced(files, lock_name(main), Lock.of_servers(served).to_bytes())
    return compile_ruleset(pending, main, registry)


def served_changes(rules: Ruleset, served: Mapping[str, Served]) -> list[Diagnostic]:
    """For a ruleset loaded from its lock: an error at each line that the servers would now break, or else a warning."""
    report, uses = Report(Folder(rules.folder)), Uses(rules)
    harmless = []
    for tool in rules.tools.values():
        if (address := address_of(tool)) in served and (new := served[address].signature) != tool.signature:
            breaks = list(Change(tool, tool.signature, new, uses).breaks())
            for cause, hint, place in breaks:
                advice = f'{hint} Then run "ruleloop lock" to accept the change.'
                report.error("api-changed", f'"{address}", behind the tool "{tool.name}", {cause}.', advice, place)
            if not breaks:
                message = f'"{address}" is not in the lock as it is now. Nothing here breaks.'
                harmless.append(Diagnostic("stale-lock", message, 'Run "ruleloop lock".', tool.place, "", "warning"))
    return [*dict.fromkeys(report.diagnostics), *harmless]


def _served_tools(files: Files, main: str, registry: Registry) -> dict[AsksServers, list[tuple[Node, Any]]]:
    found: dict[AsksServers, list[tuple[Node, Any]]] = defaultdict(list)
    for _, node in pairs(read_document(files, main, Report(files)), "tools"):
        with suppress(ProblemError):  # The loader reports it.
            action = registry.action(setting(node, "action"))
            if isinstance(action, AsksServers):
                action.describe(config := find_secrets(setting(node, "config", {})), files)
                found[action].append((node, config))
    return dict(found)


def _usable(signature: Signature) -> Served:
    """Less the keywords that no validator reads: in a ruleset they are slips, but a server's cannot be mended."""
    schemas = as_read_back({"parameters": signature.parameters, "returns": signature.returns})
    for *within, keyword in list(_unknown_keywords(schemas)):
        del reduce(getitem, within, schemas)[keyword]
    Contract(**schemas)
    return Served(**schemas)


def _unknown_keywords(schemas: Mapping[str, Any]) -> Iterator[tuple[str | int, ...]]:
    try:
        Contract(**schemas)
    except ProblemError as error:
        yield from (each.path for each in error.problems if each.code == "unknown-keyword")


class _Replaced(Folder):
    def __init__(self, files: Folder, path: str, content: bytes) -> None:
        super().__init__(files.folder)
        self._path, self._content = path, content

    def read(self, path: str) -> bytes:
        return self._content if path == self._path else super().read(path)
