"""`documents` and `memory`, and the `search` step that looks in them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from types import MappingProxyType

from ruleloop.diagnostics import ProblemError
from ruleloop.files import Files, Folder, join
from ruleloop.language import BOOLEAN, DATE, DATETIME, NUMBER, OBJECT, STRING, Template, Type, choice_type
from ruleloop.registry import Registry
from ruleloop.ruleset.compiling.context import Context, duration, listed, pairs, setting
from ruleloop.ruleset.compiling.graphs import reachable
from ruleloop.ruleset.compiling.models import embedding_model
from ruleloop.ruleset.compiling.scope import object_of
from ruleloop.ruleset.compiling.values import compile_value
from ruleloop.ruleset.model import Documents, Model
from ruleloop.ruleset.nodes import Node
from ruleloop.ruleset.steps import MEMORY, WITHHELD_FOR, Block, Run
from ruleloop.text import Pattern

ACTION = "documents"

_DOC = object_of({"date": DATE}, open=True)
_PASSAGE = {
    "text": STRING,
    "source": STRING,
    "date": DATE,
    "score": NUMBER,
    "similarity": NUMBER,
    "heading": STRING,
    "doc": _DOC,
}
_RECALLED = {"text": STRING, "source": STRING, "date": DATETIME, "score": NUMBER, "similarity": NUMBER} | dict.fromkeys(
    ("reply", "route", "status"), STRING
)


def found_type(name: str) -> Type:
    """What a search writes: the best passage's own keys, and what became of the others."""
    passage = _RECALLED if name == MEMORY else _PASSAGE
    withheld = {"source": STRING, "date": passage["date"], "reason": choice_type(WITHHELD_FOR)}
    lists = {"passages": Type("array", items=object_of(passage)), "withheld": Type("array", items=object_of(withheld))}
    return object_of(passage | lists | dict.fromkeys((*WITHHELD_FOR, "fallback"), BOOLEAN))


def compile_documents(
    context: Context, files: Files, registry: Registry, models: Mapping[str, Model]
) -> dict[str, Documents]:
    """The documents are no part of a ruleset's version: they change without a deploy."""
    folder, entries = Folder(files.folder.absolute()), context.entries["documents"]
    documents = {name: _documents(context, name, node, folder, models) for name, node in entries.items()}
    for name, node in entries.items():
        if name == MEMORY:
            message = '"memory" means past conversations, so documents cannot have that name.'
            context.report.error("reserved-name", message, "Choose another name.", node.key_place)
        if isinstance(files, Folder):
            _check_files(context, documents[name], node, registry)
    return documents


def searched(context: Context, step: Node) -> str:
    if setting(step, "search") != MEMORY:
        if "during" in step:
            hint = 'Remove it. For documents, "max_age" and "requires" can test the date.'
            context.report.error(
                "conflicting-keys", '"during" is only for "search: memory".', hint, step["during"].place
            )
        return context.refer("documents", step["search"])
    if "memory" not in context.document:
        hint = 'Say how far back to look: add "memory: {conversations: 90d}" to the ruleset.'
        context.report.error("no-memory", "This ruleset does not recall conversations.", hint, step["search"].place)
    return MEMORY


def search_values(context: Context, step: Node) -> tuple[Template | None, Template | None]:
    """A step's `for` and `during`."""
    query = compile_value(context, step["for"], name="for") if "for" in step else None
    return query, compile_value(context, step["during"], OBJECT, "during") if "during" in step else None


def alert_steps(context: Context, name: str) -> Block:
    alerts = listed(context.entries["documents"].get(name), "alert")
    return tuple(Run(place=node.place, source=f"alert: {node.text}", routes=(node.text,)) for node in alerts)


def _documents(context: Context, name: str, node: Node, folder: Folder, models: Mapping[str, Model]) -> Documents:
    extract = {}
    for key, pattern in pairs(node, "extract"):
        with context.report.at(pattern):
            extract[key] = Pattern(pattern.plain(), fold_case=True)
    context.refer_if_any("routes", node.get("alert"))
    context.refer_if_any("documents", node.get("fallback"))
    return Documents(
        name=name,
        place=node.key_place,
        files=folder,
        config=MappingProxyType({"files": [join(file.folder, file.plain()) for file in listed(node, "files")]}),
        extract=MappingProxyType(extract),
        max_age=duration(node, "max_age"),
        requires=tuple(map(context.seeing(doc=_DOC).condition, listed(node, "requires"))),
        fallbacks=tuple(_with_fallbacks(context.entries["documents"], name)[1:]),
        model=embedding_model(context, models, node),
    )


def _with_fallbacks(entries: Mapping[str, Node], name: str) -> list[str]:
    return reachable([name], lambda each: [node.plain() for node in listed(entries.get(each), "fallback")])


def _check_files(context: Context, documents: Documents, node: Node, registry: Registry) -> None:
    try:
        registry.action(ACTION).describe(documents.config, documents.files)
    except ProblemError as error:
        # With a fallback, the loss of the files must not keep the agent from starting.
        for problem in error.problems:
            if problem.code != "no-documents" or not documents.fallbacks:
                context.report.problem(problem, node.place_of(replace(problem, path=problem.path or ("files",))))
