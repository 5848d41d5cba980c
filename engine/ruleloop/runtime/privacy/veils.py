"""What an explanation may show. A value is hidden by the masked name that holds it, and wherever else it turns up."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from msgspec import structs

from ruleloop.language import MASK, overlaps
from ruleloop.rules.contracts import Arguments
from ruleloop.ruleset.model import Ruleset
from ruleloop.ruleset.steps import Call, Decide, Step, walk
from ruleloop.runtime.events import Called, Decided, Event, Reached, Replied, Stopped, Tested, Wrote
from ruleloop.runtime.privacy.vault import Vault
from ruleloop.runtime.storing.codec import encode
from ruleloop.runtime.tools.runner import Request


def by_name(masked: Collection[str], path: str, value: Any) -> Any:
    """A field's value, less what is masked of it."""
    if value is None or not overlaps((path,), masked):
        return value
    if isinstance(value, Mapping) and not any(f"{path}.".startswith(f"{name}.") for name in masked):
        return {key: by_name(masked, f"{path}.{key}", item) for key, item in value.items()}
    return MASK


@dataclass(frozen=True)
class Veil:
    rules: Ruleset
    vaults: tuple[Vault, ...]

    def __bool__(self) -> bool:
        return bool(self.rules.masked) or any(self.vaults)

    def value(self, value: Any) -> Any:
        for vault in filter(None, self.vaults):
            value = vault.veil(value)
        return value

    def text(self, text: str) -> str:
        for vault in self.vaults:
            text = vault.star(text)
        return text

    def field(self, path: str, value: Any) -> Any:
        return self.value(by_name(self.rules.masked, path, value))

    def arguments(self, tool: str, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """An argument goes by the field that it is read from, or else by its own name."""
        templates = [each for call in self._calls(tool) for each in call.arguments.items()]
        templates += self.rules.tools[tool].pinned.items() if tool in self.rules.tools else ()
        secret = {name for name, template in templates if overlaps(template.reads, self.rules.masked)}
        # The vault hides all else, and leaves the rest of a text or an object to be read.
        return {
            name: MASK if name in secret and isinstance(value, bool) else self.field(name, value)
            for name, value in arguments.items()
        }

    def request(self, request: Request) -> Request:
        shown = Arguments(self.arguments(request.tool.name, request.arguments.ours), {})
        return structs.replace(request, arguments=shown) if self else request

    def event(self, event: Event) -> Event:
        match event:
            case Wrote(field=path):
                return replace(event, old=self.field(path, event.old), new=self.field(path, event.new))
            case Called(tool=tool, outcome=outcome):
                result, detail = encode(self._result(tool, outcome.value)), self.value(outcome.detail)
                outcome = structs.replace(outcome, json=result, detail=detail)
                return replace(event, arguments=self.arguments(tool, event.arguments), outcome=outcome)
            case Reached(fields=fields):
                return replace(
                    event, fields=lambda: {name: (self.field(name, it), by) for name, (it, by) in fields().items()}
                )
            case Decided(decision=decision) if decision.explanation:
                return replace(event, decision=decision.explained(self._explanation(event), decision.verdicts))
            case Tested():
                return replace(event, why=self.text(event.why))
            case Replied():
                return replace(event, text=self.text(event.text))
            case Stopped(ending=ending):
                return replace(event, ending=structs.replace(ending, detail=self.value(ending.detail)))
        return event

    def _result(self, tool: str, result: Any) -> Any:
        for into in filter(None, (self.rules.tools[tool].into, *(call.into for call in self._calls(tool)))):
            result = by_name(self.rules.masked, into, result)
        return self.value(result)

    def _explanation(self, event: Decided) -> str:
        decision = event.decision
        outcome, *verdicts = (decision.explanation or "").split("\n")
        intos = (step.into for step in self._steps if isinstance(step, Decide) and step.table == event.table)
        if decision.status == "decided" and overlaps(intos, self.rules.masked):
            outcome = f"{event.table}: {MASK} ({', '.join(decision.rules) or 'otherwise'})"
        return self.text("\n".join((outcome, *verdicts)))

    def _calls(self, tool: str) -> Iterator[Call]:
        return (step for step in self._steps if isinstance(step, Call) and step.tool == tool)

    @cached_property
    def _steps(self) -> list[Step]:
        guards = [call for tool in self.rules.tools.values() for call in tool.before]
        return [*guards, *(step for route in self.rules.routes.values() for step in walk(route.do))]
