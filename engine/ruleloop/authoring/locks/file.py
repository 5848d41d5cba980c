"""`NAME.lock.json`: what plugins and servers said of a ruleset's tools. It holds no config, and so no secret."""

from __future__ import annotations

from typing import Any

import msgspec
from msgspec import Struct, json

from ruleloop.actions import Signature, plain_result
from ruleloop.diagnostics import Diagnostic, Place, ProblemError, RulesetError
from ruleloop.files import Files
from ruleloop.registry import Kind
from ruleloop.rules.contracts import Contract
from ruleloop.ruleset.model import Ruleset, Tool
from ruleloop.ruleset.served import AsksServers, Served
from ruleloop.ruleset.served import lock_name as lock_name

FORMAT_VERSION = 1

_BUILT_IN = "ruleloop"

_encode = json.Encoder(decimal_format="number", order="sorted").encode


class LockedTool(Struct, frozen=True, forbid_unknown_fields=True):
    action: str
    package: str
    parameters: dict[str, Any]
    returns: dict[str, Any] | None
    repeatable: bool

    @property
    def signature(self) -> Signature:
        return Signature(self.parameters, self.returns, self.repeatable)


class LockedEnricher(Struct, frozen=True, forbid_unknown_fields=True):
    package: str
    returns: dict[str, Any]


class _Versioned(Struct, frozen=True):
    ruleloop_lock: int


class Lock(_Versioned, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """`routers` and `providers` (of models) give each one's package. `served` goes by address."""

    tools: dict[str, LockedTool]
    routers: dict[str, str]
    providers: dict[str, str]
    enrichers: dict[str, LockedEnricher]
    served: dict[str, Served] = {}

    @classmethod
    def of_servers(cls, served: dict[str, Served]) -> Lock:
        return cls(FORMAT_VERSION, {}, {}, {}, {}, served)

    def to_bytes(self) -> bytes:
        return json.format(_encode(self), indent=2) + b"\n"


def address_of(tool: Tool) -> str:
    """Empty unless the tool's schemas come from a server."""
    return tool.action.address(tool.config) if isinstance(tool.action, AsksServers) else ""


def lock_of(rules: Ruleset, served: dict[str, Served] | None = None) -> Lock:
    """What the ruleset uses of the plugins that are here. Built-ins are always here, so they are left out."""
    packages: dict[tuple[Kind, str], str] = {
        (offer.kind, offer.name): source.name
        for offer in rules.plugins.offers
        if (source := rules.plugins.packages[offer.plugin]).name != _BUILT_IN
    }
    tools = {
        name: locked_tool(tool.action_name, package, tool.signature)
        for name, tool in rules.tools.items()
        if (package := packages.get(("action", tool.action_name)))
    }
    routers = {name: package for name, _ in rules.routing.chain if (package := packages.get(("router", name)))}
    providers = {
        model.provider: package
        for model in rules.models.values()
        if (package := packages.get(("model", model.provider)))
    }
    written = [text for path, text in rules.sources.items() if path != lock_name(next(iter(rules.sources)))]
    enrichers = {
        name: LockedEnricher(package, as_read_back(enricher.returns))
        for name, enricher in rules.enrichers.items()
        if (package := packages.get(("enricher", name))) and any(name.encode() in text for text in written)
    }
    return Lock(FORMAT_VERSION, tools, routers, providers, enrichers, served or {})


def locked_tool(action: str, package: str, signature: Signature) -> LockedTool:
    parameters, returns = as_read_back([signature.parameters, signature.returns])
    return LockedTool(action, package, parameters, returns, signature.repeatable)


def as_read_back(value: object) -> Any:
    """So that it compares with what a file holds."""
    return json.decode(_encode(plain_result(value)))


def read_lock(files: Files, main: str) -> Lock | None:
    """The lock beside a ruleset's main file, if it has one. Raises `RulesetError` if it cannot be used."""
    name = lock_name(main)
    try:
        text = files.text(name)
        if (version := json.decode(text, type=_Versioned).ruleloop_lock) > FORMAT_VERSION:
            message = f"This lock is in format {version}, and this version of ruleloop reads format {FORMAT_VERSION}."
            raise RulesetError([Diagnostic("newer-lock", message, "Upgrade ruleloop.", Place(files.shown(name)))])
        lock = json.decode(text, type=Lock)
        for tool in lock.tools.values():
            Contract(tool.parameters, tool.returns)
        for served in lock.served.values():
            Contract(served.parameters, served.returns)
        for enricher in lock.enrichers.values():
            Contract({"type": "object"}, enricher.returns)
    except ProblemError as error:
        if error.problems[0].code == "file-not-found":
            return None
        cause = error.problems[0].message
    except (msgspec.DecodeError, RecursionError) as error:
        cause = str(error)
    else:
        return lock
    hint = 'Run "ruleloop lock" with the plugins installed to write it again, also after a conflict in a merge.'
    message = f"This lock is damaged: {cause.rstrip('.')}."
    raise RulesetError([Diagnostic("damaged-lock", message, hint, Place(files.shown(name)))])
