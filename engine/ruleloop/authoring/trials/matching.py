"""Holds what came out against what was expected."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from datetime import date, datetime, timedelta, tzinfo
from json import dumps
from typing import Any

from ruleloop.authoring.trials.model import Expected
from ruleloop.language import DATETIME, Misfit, fit, to_plain, to_text
from ruleloop.language.values import composed

_IN_ANY_ORDER = ("missing", "tags")
_SHOWN_CHARACTERS = 2_000


def differences(expect: Expected, got: Mapping[str, Any], zone: tzinfo) -> Iterator[str]:
    for key, expected in expect.items():
        if key == "reply_contains":
            lacking = [part for part in expected if composed(part) not in got["reply"]]
            yield from (_difference(key, part, got["reply"], zone) for part in lacking)
        elif key in _IN_ANY_ORDER:
            if set(map(composed, expected)) != set(got[key]):
                yield _difference(key, expected, got[key], zone)
        elif not matches(expected, got[key], zone):
            yield _difference(key, expected, got[key], zone)


def matches(expected: Any, got: Any, zone: tzinfo) -> bool:
    """An object matches on the keys that it names, and an absent key is null. A list matches item by item."""
    match expected, got:
        case dict(), dict() | None if expected:
            return all(matches(part, (got or {}).get(composed(key)), zone) for key, part in expected.items())
        case list(), list():
            pairs = zip(expected, got, strict=False)
            return len(expected) == len(got) and all(matches(*pair, zone) for pair in pairs)
        case str(), str():
            return composed(expected) == composed(got)
        case str(), datetime():
            try:
                return bool(fit(expected, DATETIME, zone) == got)
            except Misfit:
                return False
        case (str(), date() | timedelta()) | (date(), str()):
            return to_plain(expected) in (to_plain(got), to_text(got))
    return bool(expected == got) and isinstance(expected, bool) == isinstance(got, bool)


def _difference(key: str, expected: Any, got: Any, zone: tzinfo) -> str:
    if key == "calls" and not any("with" in call for call in expected):
        expected, got = ([call["call"] for call in calls] for calls in (expected, got))
    return f"{key}\n  expected: {_clipped(spell(expected, zone))}\n  got:      {_clipped(spell(got, zone))}"


def spell(value: Any, zone: tzinfo | None = None) -> str:
    """A value whole, as a test would write it."""
    match value:
        case None | str():
            return dumps(value, ensure_ascii=False)
        case list():
            return f"[{', '.join(spell(item, zone) for item in value)}]"
        case Mapping():
            return f"{{{', '.join(f'{key}: {spell(item, zone)}' for key, item in value.items())}}}"
        case datetime():
            return value.astimezone(zone or value.tzinfo).isoformat()
        case date():
            return value.isoformat()
    return to_text(value)


def _clipped(text: str) -> str:
    return text if len(text) <= _SHOWN_CHARACTERS else f"{text[:_SHOWN_CHARACTERS]}…"
