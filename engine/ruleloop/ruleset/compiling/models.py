"""`models`, and the places that name one."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import nullcontext, suppress
from typing import Literal

from ruleloop.diagnostics import ProblemError
from ruleloop.files import Folder
from ruleloop.registry import Registry
from ruleloop.ruleset.compiling.context import Context, listed, setting
from ruleloop.ruleset.model import History, Model
from ruleloop.ruleset.nodes import Node
from ruleloop.secrets import find_secrets

_PREFERRED = "main"


def compile_models(context: Context, registry: Registry, *, optional: bool) -> dict[str, Model]:
    """Where providers are `optional`, a model whose provider is not installed can be named, but never answers."""
    models = {}
    for name, node in context.entries["models"].items():
        provider, identity = setting(node, "provider"), setting(node, "model")
        config, provided, remote = {}, None, True
        if not optional or provider in registry.names("model"):
            with context.report.at(node["provider"]):
                provide = registry.model(provider)
                with context.report.at(node["config" if "config" in node else "model"]):
                    config = find_secrets(setting(node, "config", {}))
                    remote = provide.remote
                    # An old version must still be explained after its model's folder has gone.
                    with suppress(ProblemError) if optional else nullcontext():
                        provided = provide(identity, config, Folder(context.files.folder.absolute()))
        limits = {key: setting(node, key) for key in ("budget", "max_tokens") if key in node}
        models[name] = Model(
            name=name, provider=provider, model=identity, config=config, provided=provided, remote=remote, **limits
        )
    return models


def refer_to_model(context: Context, models: Mapping[str, Model], node: Node, job: Literal["chat", "embed"]) -> str:
    name = context.refer("models", node)
    if name in models and not (models[name].can_chat if job == "chat" else models[name].can_embed):
        does = "write text" if job == "chat" else "give embeddings"
        message = f'The model "{name}" comes from "{models[name].provider}", which cannot {does}.'
        context.report.error("wrong-model", message, "Name another model.", node.place)
    return name


def chat_model(context: Context, models: Mapping[str, Model], named: Node | None) -> str | None:
    """The model that is named, or else the usual one."""
    return usual_chat_model(models) if named is None else refer_to_model(context, models, named, "chat")


def embedding_model(context: Context, models: Mapping[str, Model], section: Node | None) -> str | None:
    return (
        refer_to_model(context, models, section["model"], "embed")
        if section is not None and "model" in section
        else None
    )


def usual_chat_model(models: Mapping[str, Model]) -> str | None:
    able = [name for name, model in models.items() if model.can_chat]
    return _PREFERRED if _PREFERRED in able else next(iter(able), None)


def read_history(context: Context, models: Mapping[str, Model]) -> History:
    node = context.document.get("history")
    summary = next((refer_to_model(context, models, named, "chat") for named in listed(node, "summary")), None)
    return History(setting(node, "turns", History.turns), summary)
