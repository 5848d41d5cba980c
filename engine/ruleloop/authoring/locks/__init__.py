"""Loads a ruleset without its plugins, from the contracts in its lock."""

from __future__ import annotations

from collections.abc import Iterable
from os import PathLike

from ruleloop.authoring.locks.file import read_lock
from ruleloop.files import Files
from ruleloop.registry import Registry
from ruleloop.ruleset.compiling.context import pairs, setting
from ruleloop.ruleset.document import read_document
from ruleloop.ruleset.load import compile_ruleset, locate
from ruleloop.ruleset.model import Ruleset
from ruleloop.ruleset.report import Report


def load_for_review(path: str | PathLike[str], plugins: Iterable[object] = ()) -> Ruleset:
    """As `ruleloop.load`, but the lock stands in for absent plugins: their tools have no action."""
    return compile_for_review(*locate(path), Registry(plugins))


def compile_for_review(files: Files, main: str, registry: Registry) -> Ruleset:
    """`load_for_review` for files anywhere, such as those of a git revision."""
    lock = read_lock(files, main)
    if lock is None:
        return compile_ruleset(files, main, registry)
    here = {package.name for package in registry.packages.values()}
    signatures = {
        name: locked.signature
        for name, node in pairs(read_document(files, main, Report(files)), "tools")
        if (locked := lock.tools.get(name))
        and locked.action == setting(node, "action")
        and locked.package not in here
        and locked.action not in registry.names("action")
    }
    return compile_ruleset(files, main, registry, signatures, [n for n, p in lock.routers.items() if p not in here])
