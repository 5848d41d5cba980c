"""The keys of `message` that are worked out only when read."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from ruleloop.diagnostics import ProblemError
from ruleloop.enrichers import Enricher
from ruleloop.language import INTEGER, STRING, Type, choice_type, type_from_schema
from ruleloop.registry import Registry
from ruleloop.ruleset.compiling.context import Context
from ruleloop.ruleset.compiling.scope import object_of


def find_enrichers(registry: Registry) -> Iterator[tuple[str, Enricher]]:
    """A name that two plugins claim is left out, so that only a ruleset which reads it fails to load."""
    for name in registry.names("enricher"):
        with suppress(ProblemError):
            yield name, registry.enricher(name)


def enriched_types(context: Context, enrichers: dict[str, Enricher]) -> dict[str, Type]:
    kinds = context.names("entities")
    mention = {"entity": choice_type(kinds) if kinds else STRING, "candidates": Type("array", items=STRING)}
    mention |= {"id": STRING, "text": STRING, "start": INTEGER, "end": INTEGER}
    types = {f"message.{name}": type_from_schema(enricher.returns) for name, enricher in enrichers.items()}
    return types | {"message.entities": Type("array", items=object_of(mention))}
