"""Filters: blocking, masking and tagging text by its terms and patterns."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from decimal import Decimal
from operator import attrgetter
from typing import Any, Literal

from msgspec import Struct

from ruleloop.diagnostics import Place, ProblemError
from ruleloop.text import Pattern, TermMatcher, fold_terms

_POSITION = attrgetter("start", "end")


@dataclass(frozen=True, slots=True)
class Filter:
    """One entry of `filters`. An empty term raises `ProblemError`, with a path of "terms" and its index."""

    name: str
    place: Place
    terms: tuple[str, ...]
    patterns: tuple[Pattern, ...]
    then: Literal["block", "mask", "tag"]
    distinct_terms: tuple[str, ...] = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        try:
            object.__setattr__(self, "distinct_terms", tuple(dict.fromkeys(fold_terms(self.terms))))
        except ProblemError as error:
            raise ProblemError(*(replace(each, path=("terms", *each.path)) for each in error.problems)) from None


# Hits and scans are structs because making a frozen dataclass takes longer than finding a hit.
class Hit(Struct, frozen=True, gc=False):
    """Where a filter matched, in characters of the original text. `end` is exclusive."""

    filter: str
    start: int
    end: int


class Scan(Struct, frozen=True, gc=False):
    """What the filters made of a text. `text` is masked, `hits` go by position, and `tags` in the filters' order."""

    text: str
    hits: tuple[Hit, ...] = ()
    tags: tuple[str, ...] = ()
    blocked_by: str | None = None

    @property
    def blocked(self) -> bool:
        return self.blocked_by is not None

    def to_json(self) -> dict[str, Any]:
        hits = [{"filter": hit.filter, "start": hit.start, "end": hit.end} for hit in self.hits]
        return {"text": self.text, "blocked": self.blocked, "hits": hits}


@dataclass(frozen=True, slots=True)
class ScannedValue:
    """What the filters made of a tool's result. `value` is masked."""

    value: Any
    tags: tuple[str, ...]
    blocked_by: str | None


class FilterSet:
    """The filters that scan one kind of text. All their terms are found in one pass."""

    def __init__(self, filters: Iterable[Filter]) -> None:
        self.filters = tuple(filters)
        self._owners = [each.name for each in self.filters for _ in each.distinct_terms]
        self._matcher = TermMatcher([term for each in self.filters for term in each.distinct_terms], self._owners)
        self._patterns = [(each.name, pattern) for each in self.filters for pattern in each.patterns]
        self._order = {each.name: position for position, each in enumerate(self.filters)}.__getitem__
        self._masking = {each.name for each in self.filters if each.then == "mask"}
        self._blocking = {each.name for each in self.filters if each.then == "block"}

    def __bool__(self) -> bool:
        return bool(self.filters)

    def scan(self, text: str) -> Scan:
        owners = self._owners
        matches = self._matcher.find(text) if owners else ()
        hits = [Hit(owners[term], start, end) for term, start, end in matches] if matches else []
        if self._patterns:
            hits += [Hit(name, *span) for name, pattern in self._patterns for span in pattern.spans(text)]
            hits = sorted(dict.fromkeys(hits), key=_POSITION)
        if not hits:
            return Scan(text)
        tags, blocked_by = self._verdict({hit.filter for hit in hits})
        return Scan(text if self._masking.isdisjoint(tags) else self._mask(text, hits), tuple(hits), tags, blocked_by)

    def scan_value(self, value: Any) -> ScannedValue:
        """Scan the texts, keys and numbers of a value, at any depth. A number that is masked becomes text."""
        names: set[str] = set()
        masked = self._mask_value(value, names) if self.filters else value
        return ScannedValue(masked, *self._verdict(names))

    def _verdict(self, names: set[str]) -> tuple[tuple[str, ...], str | None]:
        """The tags, and the first filter among them that blocks."""
        tags = tuple(sorted(names, key=self._order) if len(names) > 1 else names)
        for name in tags:
            if name in self._blocking:
                return tags, name
        return tags, None

    def _mask(self, text: str, hits: list[Hit]) -> str:
        masking = self._masking
        pieces: list[str] = []
        done = 0
        for hit in hits:
            if hit.end > done and hit.filter in masking:
                start = hit.start if hit.start > done else done
                pieces += text[done:start], "*" * (hit.end - start)
                done = hit.end
        return "".join(pieces) + text[done:]

    def _mask_value(self, value: Any, names: set[str]) -> Any:
        match value:
            case str():
                scan = self.scan(value)
                names.update(scan.tags)
                return scan.text
            case int() | Decimal() if not isinstance(value, bool):
                digits = format(Decimal(value), "f")
                masked = self._mask_value(digits, names)
                return value if masked == digits else masked
            case list():
                return [self._mask_value(item, names) for item in value]
            case dict():
                keys = _distinct([self._mask_value(key, names) for key in value])
                return {key: self._mask_value(item, names) for key, item in zip(keys, value.values(), strict=True)}
            case _:
                return value


def _distinct(keys: list[str]) -> Iterable[str]:
    """Number the keys that masking made alike, so that no entry is lost."""
    taken = set(keys)
    copies: Counter[str] = Counter()
    for key in keys:
        copies[key] += 1
        while copies[key] > 1 and f"{key} ({copies[key]})" in taken:
            copies[key] += 1
        yield f"{key} ({copies[key]})" if copies[key] > 1 else key
