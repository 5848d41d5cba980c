"""What a comparison finds. However much is run, only counts and a few examples are kept."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

from ruleloop.diagnostics import Place

Evidence = Literal["conversations", "facts", "messages", "boundaries", "words"]

_GROUPS = 10_000


@dataclass(frozen=True, slots=True)
class Outcome:
    """What one version did: in an author's `words`, and as `data` for programs."""

    words: str
    data: Any = None


@dataclass(frozen=True, slots=True)
class Example:
    """`where` is a line of a file or a turn of a session. It is empty for an input that was made up."""

    where: str
    given: Outcome
    old: Outcome | None = None
    new: Outcome | None = None


@dataclass(frozen=True, slots=True)
class Cause:
    """Such as the `subject` "table fees", from the `old` rule "light" to the `new` rule "heavy"."""

    subject: str
    old: str = ""
    new: str = ""
    place: Place | None = field(default=None, compare=False)

    def __str__(self) -> str:
        rules = self.old if self.old == self.new else f"{self.old} -> {self.new}"
        return f"{self.subject}: {rules}" if rules else self.subject


@dataclass(slots=True)
class Group:
    count: int = 0
    examples: list[Example] = field(default_factory=list)


@dataclass
class Tally:
    """The results on one kind of evidence. Each input counts as same, changed or unjudged.

    `changes` may also show an unjudged one: that a call would be made is known, though not what would come of it.
    """

    evidence: Evidence
    examples: int
    same: int = 0
    changed: int = 0
    changes: dict[Cause, Group] = field(default_factory=dict)
    doubts: dict[Cause, Group] = field(default_factory=dict)

    @property
    def unjudged(self) -> int:
        return sum(group.count for group in self.doubts.values())

    @property
    def total(self) -> int:
        return self.same + self.changed + self.unjudged

    def change(self, cause: Cause, example: Callable[[], Example], *, judged: bool = True) -> None:
        self.changed += judged
        self._add(self.changes, cause, example)

    def doubt(self, reason: str, example: Example) -> None:
        self._add(self.doubts, Cause(reason), lambda: example)

    def _add(self, groups: dict[Cause, Group], cause: Cause, example: Callable[[], Example]) -> None:
        if cause not in groups:
            cause = cause if len(groups) < _GROUPS else Cause("other causes")
            groups.setdefault(cause, Group())
        group = groups[cause]
        group.count += 1
        if len(group.examples) < self.examples:
            group.examples.append(example())


@dataclass(frozen=True, slots=True)
class Edit:
    """Something that is written differently, and may matter. `place` is in the new version wherever it can be.

    Conversations can meet any edit. `met_by` is the kind of file that can too.
    """

    subject: str
    what: str
    place: Place
    met_by: Evidence | None = None

    def __str__(self) -> str:
        return f"{self.subject}: {self.what}"


@dataclass(frozen=True, slots=True)
class Comparison:
    edits: list[Edit]
    tallies: list[Tally]

    @property
    def has_changes(self) -> bool:
        return any(tally.changes for tally in self.tallies) or bool(self.uncleared)

    @property
    def uncleared(self) -> list[Edit]:
        """Only the caller's own inputs clear an edit: if they can meet it, are all judged, and come out the same."""
        if any(tally.changes or tally.doubts for tally in self.tallies):
            return self.edits
        brought = {tally.evidence for tally in self.tallies if tally.total}
        return [edit for edit in self.edits if brought.isdisjoint(("conversations", edit.met_by))]
