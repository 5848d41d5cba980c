"""What all the steps of one turn share."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import TYPE_CHECKING, Any
from zoneinfo import ZoneInfo

from ruleloop.ruleset.model import Ruleset
from ruleloop.runtime.events import Noted, Watcher
from ruleloop.runtime.knowing.facts import Fact
from ruleloop.runtime.listening.enriching import EnrichedMessage
from ruleloop.runtime.models.streaming import Stream
from ruleloop.runtime.plan import plan_of
from ruleloop.runtime.privacy.vault import Vault
from ruleloop.runtime.state import Cell, Progress, State, Task
from ruleloop.runtime.storing.entries import Opening

if TYPE_CHECKING:
    from ruleloop.runtime.seam import Seam


def hide(rules: Ruleset, vault: Vault, path: str, value: Any) -> None:
    """Put in the vault whatever is masked of a field's value."""
    for masked in rules.masked:
        if f"{path}.".startswith(f"{masked}."):
            vault.add(value)
        elif masked.startswith(f"{path}."):
            vault.add(dig(value, masked.removeprefix(f"{path}.").split(".")))


def dig(value: Any, keys: list[str]) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def zone_of(rules: Ruleset, state: State, stated: str | None) -> ZoneInfo:
    """The message's zone, or else the last that its session was told, or else the ruleset's."""
    name = stated or state.session.zone
    return ZoneInfo(name) if name else rules.zone


class Scene:
    """With `explains`, events say why. `busy` counts the sub-tasks running in each route, across an Agent's turns."""

    def __init__(
        self,
        rules: Ruleset,
        session: str,
        state: State,
        opening: Opening,
        seam: Seam,
        watch: Watcher | None = None,
        explains: bool = False,
        busy: Counter[str] | None = None,
    ) -> None:
        self.rules = rules
        self.plan = plan_of(rules)
        self.session = session
        self.state = state
        self.opening = opening
        self.seam = seam
        self.watch = watch
        self.explains = explains
        self.busy = Counter() if busy is None else busy
        self.progress = state.progress or Progress()
        self.zone = zone_of(rules, state, opening.zone)
        self.now = datetime.fromtimestamp(opening.now, self.zone)
        self.facts: Mapping[str, Fact] = {}
        self.recalled: dict[str, Cell] = {}
        self.stream: Stream | None = None
        self.is_crowded = False
        self._enriched: dict[str, Any] = {}
        self.deadline = 0.0
        self.yielded = 0.0
        self.quiet_until = 0.0

    @property
    def message(self) -> dict[str, Any]:
        """What a ruleset reads as `message`."""
        session = self.state.session
        plain = {
            "text": self.opening.heard.text,
            "tags": list(self.progress.tags),
            "user": session.user,
            "session": self.session,
            "language": session.language,
        }
        return EnrichedMessage(plain, self.rules, self.now, self._enriched)

    @property
    def is_rules_only(self) -> bool:
        opened = self.progress.open_breakers
        return any(breaker.then == "rules_only" and breaker.name in opened for breaker in self.rules.breakers)

    def message_at(self, plain: Mapping[str, Any], now: datetime) -> dict[str, Any]:
        """An earlier message, as it read then."""
        return EnrichedMessage(plain, self.rules, now, {})

    def hide(self, path: str, value: Any) -> None:
        hide(self.rules, self.state.vault, path, value)

    def tag(self, tags: Iterable[str]) -> None:
        self.progress.tags = tuple(dict.fromkeys((*self.progress.tags, *tags)))

    def note(self, task: Task | None, note: str) -> None:
        if self.watch:
            self.watch(Noted(task.id if task else "", note))
