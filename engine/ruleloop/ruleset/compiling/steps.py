"""The steps of a route: one small function for each kind."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any, TypedDict

from ruleloop.diagnostics import Place
from ruleloop.language import ARRAY, Template, to_text
from ruleloop.ruleset import steps
from ruleloop.ruleset.compiling.calls import Calls
from ruleloop.ruleset.compiling.context import Context, duration, listed, pairs, setting
from ruleloop.ruleset.compiling.documents import alert_steps, search_values, searched
from ruleloop.ruleset.compiling.models import chat_model
from ruleloop.ruleset.compiling.names import check_written, report_unknown_field
from ruleloop.ruleset.compiling.values import compile_value
from ruleloop.ruleset.durations import seconds
from ruleloop.ruleset.model import Field, Model
from ruleloop.ruleset.nodes import Node

NESTED = ("then", "else", "do", "on_error")


class _Origin(TypedDict):
    place: Place
    source: str


@dataclass(frozen=True)
class StepCompiler:
    context: Context
    calls: Calls
    fields: Mapping[str, Field]
    models: Mapping[str, Model]

    def block(self, node: Node, key: str) -> steps.Block:
        return tuple(self.step(step) for step in listed(node, key))

    def step(self, node: Node) -> steps.Step:
        return _KINDS[_kind_of(node)](self, node)

    def call(self, node: Node) -> steps.Call:
        tool = self.context.refer("tools", node["call"])
        arguments = self.calls.step_arguments(self.context, tool, node)
        self.calls.check_filled(tool, arguments, node["call"].place)
        return steps.Call(
            **_origin(node),
            tool=tool,
            arguments=arguments,
            into=setting(node, "into"),
            on_error=self.block(node, "on_error"),
        )

    def reply(self, node: Node) -> steps.Step:
        return steps.Reply(**_origin(node), text=self.context.wording(node["reply"]))

    def ask(self, node: Node) -> steps.Step:
        name, place = setting(node, "ask"), node["ask"].place
        if name in self.fields and not (self.fields[name].ask or self.fields[name].choose):
            hint = f'Give the field a question: "ask:" under "{name}" in "fields".'
            self.context.report.error("no-question", f'The field "{name}" has no question to ask.', hint, place)
        elif name not in self.context.names("fields"):
            report_unknown_field(self.context, name, self.fields, place)
        return steps.Ask(**_origin(node), field=name)

    def confirm(self, node: Node) -> steps.Step:
        question = self.context.wording(node["confirm"])
        return steps.Confirm(**_origin(node), question=question, otherwise=self.block(node, "else"))

    def decide(self, node: Node) -> steps.Step:
        table = self.context.refer("knowledge", node["decide"])
        return steps.Decide(**_origin(node), table=table, into=setting(node, "into"))

    def set(self, node: Node) -> steps.Step:
        return steps.Set(**_origin(node), values=self._assignments(node, "set"))

    def forget(self, node: Node) -> steps.Step:
        check_written(self.context, setting(node, "forget"), node["forget"].place)
        return steps.Forget(**_origin(node), field=setting(node, "forget"))

    def if_(self, node: Node) -> steps.Step:
        return steps.If(
            **_origin(node),
            condition=self.context.condition(node["if"]),
            then=self.block(node, "then"),
            otherwise=self.block(node, "else"),
        )

    def while_(self, node: Node) -> steps.Step:
        return steps.While(**_origin(node), condition=self.context.condition(node["while"]), do=self.block(node, "do"))

    def for_each(self, node: Node) -> steps.Step:
        return steps.ForEach(
            **_origin(node),
            items=compile_value(self.context, node["for_each"], ARRAY, "for_each"),
            name=setting(node, "as"),
            do=self.block(node, "do"),
            parallel=setting(node, "parallel"),
            collect=self._collect(node),
            into=setting(node, "into"),
            on_error=self.block(node, "on_error"),
        )

    def run(self, node: Node) -> steps.Step:
        return steps.Run(
            **_origin(node),
            routes=tuple(self.context.refer("routes", route) for route in listed(node, "run")),
            pick=setting(node, "pick", "in_turn"),
            values=self._assignments(node, "with"),
            collect=self._collect(node),
            into=setting(node, "into"),
        )

    def reroute(self, node: Node) -> steps.Step:
        return steps.Reroute(place=node.place, source="reroute")

    def wait(self, node: Node) -> steps.Step:
        return steps.Wait(**_origin(node), seconds=seconds(setting(node, "wait")))

    def wait_for(self, node: Node) -> steps.Step:
        return steps.WaitFor(
            **_origin(node),
            event=setting(node, "wait_for"),
            timeout=duration(node, "timeout"),
            into=setting(node, "into"),
            otherwise=self.block(node, "else"),
        )

    def search(self, node: Node) -> steps.Step:
        name, (query, during) = searched(self.context, node), search_values(self.context, node)
        into, alert = setting(node, "into"), alert_steps(self.context, name)
        return steps.Search(**_origin(node), documents=name, into=into, query=query, during=during, on_error=alert)

    def generate(self, node: Node) -> steps.Step:
        return steps.Generate(
            **_origin(node),
            instructions=self.context.wording(node["generate"]),
            model=self._model(node),
            fills=tuple(dict.fromkeys(name.plain() for name in listed(node, "into"))),
            otherwise=self.block(node, "else"),
        )

    def agent(self, node: Node) -> steps.Step:
        return steps.Agent(
            **_origin(node),
            instructions=self.context.wording(node["agent"]),
            model=self._model(node),
            tools=tuple(dict.fromkeys(self.context.refer("tools", tool) for tool in listed(node, "tools"))),
            routes=tuple(dict.fromkeys(self.context.refer("routes", route) for route in listed(node, "routes"))),
            otherwise=self.block(node, "else"),
        )

    def end(self, node: Node) -> steps.Step:
        return steps.End(**_origin(node), status=setting(node, "end"))

    def _model(self, node: Node) -> str | None:
        model = chat_model(self.context, self.models, node.get("model"))
        if model is None and "else" not in node:
            message = "This step needs a model that can write, and the ruleset has none."
            hint = 'Add one under "models", or give the step an "else".'
            self.context.report.error("no-model", message, hint, node.place)
        return model

    def _assignments(self, node: Node, key: str) -> Mapping[str, Template]:
        return MappingProxyType(
            {
                name: compile_value(self.context, value, check_written(self.context, name, value.key_place), name)
                for name, value in pairs(node, key)
            }
        )

    def _collect(self, node: Node) -> Template | None:
        for present, absent in (("collect", "into"), ("into", "collect")):
            if present in node and absent not in node:
                message = f'This step has "{present}" but no "{absent}".'
                hint = '"collect" says what to keep, and "into" says where. Write both, or neither.'
                self.context.report.error("collect-needs-into", message, hint, node[present].key_place)
        return compile_value(self.context, node["collect"], name="collect") if "collect" in node else None


_KINDS: dict[str, Callable[[StepCompiler, Node], steps.Step]] = {
    "reply": StepCompiler.reply,
    "ask": StepCompiler.ask,
    "confirm": StepCompiler.confirm,
    "call": StepCompiler.call,
    "decide": StepCompiler.decide,
    "set": StepCompiler.set,
    "forget": StepCompiler.forget,
    "if": StepCompiler.if_,
    "while": StepCompiler.while_,
    "for_each": StepCompiler.for_each,
    "run": StepCompiler.run,
    "reroute": StepCompiler.reroute,
    "wait": StepCompiler.wait,
    "wait_for": StepCompiler.wait_for,
    "search": StepCompiler.search,
    "generate": StepCompiler.generate,
    "agent": StepCompiler.agent,
    "end": StepCompiler.end,
}


def _kind_of(node: Node) -> str:
    return next(kind for kind in _KINDS if kind in node)


def _origin(node: Node) -> _Origin:
    return {"place": node.place, "source": _source(node)}


def _source(node: Node) -> str:
    """The kind comes first and the other keys by alphabet, so that no change of layout changes the text."""
    kind = _kind_of(node)
    keys = [kind, *sorted(key for key, _ in node.items() if key != kind and key not in NESTED)]
    return ", ".join(f"{key}: {_one_line(node[key].plain())}" for key in keys)


def _one_line(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {_one_line(item)}" for key, item in sorted(value.items())) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_one_line, value)) + "]"
    return " ".join(value.split()) if isinstance(value, str) else to_text(value)
