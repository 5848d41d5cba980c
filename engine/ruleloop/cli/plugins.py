"""`ruleloop plugins`"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Annotated, Any, Literal

import typer

from ruleloop.actions import Action, FunctionAction, plain_result
from ruleloop.cli.options import ERRORS_FOUND, FINE, Setup
from ruleloop.cli.printing import show, show_json
from ruleloop.diagnostics import ProblemError
from ruleloop.files import Stored
from ruleloop.language import Type, type_from_schema
from ruleloop.registry import Offer, Registry
from ruleloop.rules.contracts import Contract

Entry = dict[str, Any]


def plugins(
    setup: Setup,
    format: Annotated[Literal["text", "json"], typer.Option(help="JSON has the whole schemas.")] = "text",
) -> int:
    """List the installed plugins, what they offer, and any that are broken."""
    registry = setup.registry
    entries = [_entry(registry, plugin) for plugin in registry.packages]
    if format == "json":
        show_json(entries)
    else:
        show("\n\n".join("\n".join(_lines(entry)) for entry in entries))
    return ERRORS_FOUND if any(entry["failures"] for entry in entries) else FINE


def _entry(registry: Registry, plugin: str) -> Entry:
    offers, failures = [], [failure.cause for failure in registry.failures if failure.plugin == plugin]
    for offer in registry.offers:
        if offer.plugin != plugin:
            continue
        failures += _clashes(registry, offer)
        offers.append({"kind": offer.kind, "name": offer.name})
        if offer.kind == "action":
            try:
                offers[-1] |= _schemas(offer.thing)
            except Exception as error:
                failures.append(f'The action "{offer.name}" cannot be described: {error}')
    package = registry.packages[plugin]
    return {
        "plugin": plugin,
        "package": package.name,
        "version": package.version,
        "offers": offers,
        "failures": failures,
    }


def _clashes(registry: Registry, offer: Offer) -> Iterator[str]:
    for rival in registry.offers:
        if (rival.kind, rival.name) == (offer.kind, offer.name) and rival.thing is not offer.thing:
            yield f'The {offer.kind} "{offer.name}" clashes with one from {rival.plugin}.'


def _schemas(action: Action) -> Entry:
    """Nothing, for an action whose schemas depend on a tool's config."""
    if isinstance(action, FunctionAction):
        signature = action.signature
    else:
        try:
            signature = action.describe({}, Stored({}))
        except ProblemError:
            return {}
    Contract(signature.parameters, signature.returns)
    return dict(plain_result(signature))


def _lines(entry: Entry) -> Iterator[str]:
    yield f"{entry['package']} {entry['version']} ({entry['plugin']})" if entry["version"] else entry["plugin"]
    for offer in entry["offers"]:
        heading = f"  {offer['kind']} {offer['name']}"
        if "parameters" not in offer:
            yield f"{heading} (its schemas depend on its config)" if offer["kind"] == "action" else heading
            continue
        yield f"{heading} (repeatable)" if offer["repeatable"] else heading
        contract = Contract(offer["parameters"])
        for name, type_ in contract.parameters.items():
            yield f"    takes {name}: {_said(type_)}{'' if name in contract.required else ' (optional)'}"
        if contract.invites_others:
            yield "    takes whatever its tool's parameters allow"
        if offer["returns"] not in (None, {"type": "null"}):
            yield f"    returns {_said(type_from_schema(offer['returns']))}"
    yield from (f"  FAILED: {failure}" for failure in entry["failures"])


def _said(type_: Type) -> str:
    return "{" + ", ".join(f"{name}: {key}" for name, key in type_.keys.items()) + "}" if type_.keys else str(type_)
