"""A ruleset cut off from the world, made once for all the trials that are held with it."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property

from ruleloop.authoring.trials.mocks import mock_tool, with_mocks
from ruleloop.authoring.trials.model import Mock
from ruleloop.authoring.trials.scripts import Script, with_script
from ruleloop.ruleset.model import Ruleset, Tool


class Stage:
    """Holds one conversation at a time. `complaints` are of the calls and answers that its trial did not foresee."""

    def __init__(self, rules: Ruleset) -> None:
        self.rules = rules
        self.script = Script()
        self.complaints: list[str] = []
        self._mocked: dict[str, Tool] = {}

    def set(self, mocks: Mapping[str, Mock]) -> Ruleset:
        """Clear away the last trial, and give the ruleset with these mocks."""
        for leftovers in (self.script.answers, self.complaints, self._mocked):
            leftovers.clear()
        for name, mock in mocks.items():
            self._mocked[name] = mock_tool(self.rules.tools[name], mock, self.complaints.append)
        return self._cut_off

    @cached_property
    def _cut_off(self) -> Ruleset:
        rules = with_script(with_mocks(self.rules, {}, self.complaints.append), self.script)
        return replace(rules, tools=ChainMap(self._mocked, dict(rules.tools)))
