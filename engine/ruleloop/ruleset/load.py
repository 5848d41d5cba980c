"""From files to a `Ruleset`, in stages. Every stage runs whatever the others found, so all errors come at once."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterable, Mapping
from hashlib import sha256
from itertools import chain
from os import PathLike
from os.path import isdir
from pathlib import Path
from types import MappingProxyType
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError, available_timezones

from ruleloop.actions import Signature
from ruleloop.diagnostics import did_you_mean
from ruleloop.files import Files, Folder
from ruleloop.language import to_plain
from ruleloop.registry import Registry
from ruleloop.rules.facts import FactReader
from ruleloop.ruleset.compiling.calls import Calls
from ruleloop.ruleset.compiling.context import Context, duration, index_entries, setting
from ruleloop.ruleset.compiling.documents import compile_documents
from ruleloop.ruleset.compiling.enrichers import enriched_types, find_enrichers
from ruleloop.ruleset.compiling.entities import compile_entities
from ruleloop.ruleset.compiling.fields import compile_fields, declare_fields
from ruleloop.ruleset.compiling.filters import compile_block_replies, compile_filters, compile_judges
from ruleloop.ruleset.compiling.interfaces import describe_tools
from ruleloop.ruleset.compiling.models import compile_models, embedding_model, read_history
from ruleloop.ruleset.compiling.phrases import compile_phrases
from ruleloop.ruleset.compiling.privacy import check_visibility, masked_names
from ruleloop.ruleset.compiling.results import infer_results
from ruleloop.ruleset.compiling.routes import compile_routes
from ruleloop.ruleset.compiling.routing import compile_breakers, compile_routing, read_limits
from ruleloop.ruleset.compiling.scope import InferredScope, reserved_types
from ruleloop.ruleset.compiling.steps import StepCompiler
from ruleloop.ruleset.compiling.tools import compile_tools
from ruleloop.ruleset.compiling.views import Recording
from ruleloop.ruleset.document import read_document
from ruleloop.ruleset.model import Ruleset, Tool
from ruleloop.ruleset.nodes import Node
from ruleloop.ruleset.report import Report
from ruleloop.ruleset.steps import Call
from ruleloop.ruleset.usage import Usage, reads_of


def load(path: str | PathLike[str], plugins: Iterable[object] = ()) -> Ruleset:
    """Load a ruleset's main file, or a folder's `ruleset.yaml`. Raises `RulesetError`, with every error.

    `plugins` are modules to use beside the installed ones.
    """
    return compile_ruleset(*locate(path), Registry(plugins))


def locate(path: str | PathLike[str]) -> tuple[Folder, str]:
    """A ruleset's folder and the name of its main file, from the path of either."""
    main = Path(path, "ruleset.yaml") if isdir(path) else Path(path)  # noqa: PTH112 (Path.is_dir can raise)
    return Folder(main.parent), main.name


def compile_ruleset(
    files: Files,
    main: str,
    registry: Registry,
    signatures: Mapping[str, Signature] | None = None,
    routers: Collection[str] | None = None,
) -> Ruleset:
    """A tool in `signatures` needs no plugin, and has no action.

    With `signatures`, a missing router is left out: any, or only those in `routers`.
    """
    report, sources, scope = Report(files), Recording(files), InferredScope()
    document = read_document(sources, main, report)
    zone = _zone(document, report)
    entries = index_entries(document)
    context = Context(document=document, entries=entries, files=sources, report=report, zone=zone, scope=scope)

    # First the type of every name, since all that follows may read any of them.
    declared, enrichers = declare_fields(context), dict(find_enrichers(registry))
    for name, type_ in (declared | enriched_types(context, enrichers) | reserved_types(context)).items():
        scope.declare(name, type_)
    interfaces = describe_tools(context, files, registry, signatures or {})
    tables = infer_results(context, scope, interfaces)
    types = MappingProxyType(dict(scope))

    fields = compile_fields(context, declared)
    defaults = {name: field.default for name, field in fields.items() if field.default is not None}
    facts = FactReader(types, defaults, frozenset(context.constants))
    models = compile_models(context, registry, optional=signatures is not None)
    steps = StepCompiler(context, Calls(context, interfaces), fields, models)
    tools = compile_tools(steps)
    documents = compile_documents(context, files, registry, models)
    routes = compile_routes(steps, tools, facts)
    routing = compile_routing(context, routes, registry, models, optional=() if signatures is None else routers)
    filters, block_replies = compile_filters(context), compile_block_replies(context)
    breakers, phrases = compile_breakers(context), compile_phrases(context)
    entities, judges = compile_entities(context), compile_judges(context, models)
    history, recall_model = read_history(context, models), embedding_model(context, models, document.get("memory"))
    usage = Usage(tools, tables, documents)
    notified = usage.reads(Call(place=document.place, source="", tool=routing.notify or ""))
    check_visibility(context, fields, routes, usage, chain(reads_of((block_replies, phrases.says)), notified))
    masked = masked_names(context, fields, routes, usage)
    report.raise_errors()

    return Ruleset(
        name=setting(document, "name", "ruleset"),
        digest=_digest(sources.contents, tools),
        folder=files.folder,
        sources=MappingProxyType(sources.contents),
        plugins=registry,
        zone=zone,
        fields=MappingProxyType(fields),
        types=types,
        results=scope.results,
        masked=masked,
        facts=facts,
        input_filters=filters["input"],
        output_filters=filters["output"],
        result_filters=filters["results"],
        block_replies=MappingProxyType(block_replies),
        tables=MappingProxyType(tables),
        tools=MappingProxyType(tools),
        documents=MappingProxyType(documents),
        recall=duration(document.get("memory"), "conversations"),
        recall_model=recall_model,
        entities=MappingProxyType(entities),
        enrichers=MappingProxyType(enrichers),
        models=MappingProxyType(models),
        judges=judges,
        history=history,
        routes=MappingProxyType(routes),
        routing=routing,
        breakers=breakers,
        limits=read_limits(document),
        phrases=phrases,
    )


def _zone(document: Node, report: Report) -> ZoneInfo:
    name = setting(document, "timezone", "UTC")
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        known = sorted(available_timezones())
        by_city = [zone for zone in known if zone.casefold().endswith("/" + name.casefold().replace(" ", "_"))]
        # The nearest spelling to "UTC+8" is eight hours off.
        near = [] if any(map(str.isdigit, name)) else known
        hint = did_you_mean([*by_city, name][0], near, "Write a region and a city, such as Asia/Shanghai.")
        report.error("unknown-timezone", f'There is no time zone called "{name}".', hint, document["timezone"].place)
        return ZoneInfo("UTC")


def _digest(sources: Mapping[str, bytes], tools: Mapping[str, Tool]) -> str:
    """The same wherever the folder lies, and different when a file or an action's signature changes."""
    version = (
        {path: sha256(content).hexdigest() for path, content in sources.items()},
        {name: (tool.signature.parameters, tool.signature.returns, tool.repeatable) for name, tool in tools.items()},
    )
    return sha256(json.dumps(version, sort_keys=True, default=_jsonable).encode()).hexdigest()


def _jsonable(value: object) -> object:
    return dict(value) if isinstance(value, Mapping) else to_plain(value)
