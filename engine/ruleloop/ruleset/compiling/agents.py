"""What must hold of the tools that an `agent` step lets a model pick."""

from __future__ import annotations

from collections.abc import Mapping

from ruleloop.ruleset.compiling.context import Context
from ruleloop.ruleset.compiling.tools import tools_called
from ruleloop.ruleset.model import Tool
from ruleloop.ruleset.steps import Agent


def check_agent(context: Context, step: Agent, tools: Mapping[str, Tool]) -> None:
    for tool in (called for name in step.tools for called in tools_called(context, name, tools)):
        if not tool.repeatable and not tool.states_confirm:
            message = f'A model may pick "{tool.name}", which may have a side effect and does not state "confirm".'
            hint = 'Give the tool a "confirm" question, or "confirm: false" if it needs none.'
            context.report.error("unconfirmed-choice", message, hint, step.place)
