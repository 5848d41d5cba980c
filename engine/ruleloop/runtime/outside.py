"""The live world: what an Agent's turns share, and ask through their seam."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable

from ruleloop.ruleset.model import Ruleset
from ruleloop.ruleset.steps import Run
from ruleloop.runtime.knowing.facts import Shelf
from ruleloop.runtime.knowing.libraries import Libraries
from ruleloop.runtime.models.chats import Chats
from ruleloop.runtime.storing.codec import digest_value
from ruleloop.runtime.storing.entries import Outcome
from ruleloop.runtime.tools.runner import Request
from ruleloop.runtime.tools.toolbox import Toolbox
from ruleloop.stores import Store


class Outside:
    def __init__(self, rules: Ruleset, store: Store, on_late: Callable[[Request, Outcome], None]) -> None:
        self.store = store
        self.toolbox = Toolbox(rules, store, on_late)
        self.libraries = Libraries(rules, store)
        self.chats = Chats()
        self.shelf = Shelf(store, rules.name)
        self.busy: Counter[str] = Counter()
        self._name = rules.name
        self._picks: dict[str, int] = {}

    async def pick(self, step: Run) -> str:
        """The route whose turn it is, or the least busy one from there on."""
        key = "picks:" + digest_value(self._name, step.routes)
        if key not in self._picks:
            earlier = int(await self.store.get(key) or 0)
            self._picks.setdefault(key, earlier)
        first = self._picks[key] % len(step.routes)
        self._picks[key] += 1
        await self.store.put(key, b"%d" % self._picks[key])
        if step.pick == "in_turn":
            return step.routes[first]
        return min(step.routes[first:] + step.routes[:first], key=self.busy.__getitem__)
