"""Values as JSON and back, with nothing lost: decimals stay exact, and times keep their zone."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import date, datetime, timedelta
from decimal import Decimal
from hashlib import blake2b
from typing import Any
from zoneinfo import ZoneInfo

from msgspec import DecodeError, Raw, json

from ruleloop.language import MASK

_encode = json.Encoder(decimal_format="number").encode
_encode_sorted = json.Encoder(decimal_format="number", order="sorted", enc_hook=dict).encode
_decode = json.Decoder(float_hook=Decimal).decode
_DIGEST_BYTES = 12
_SCALARS = frozenset({str, int, bool, Decimal, float, type(None)})

NULL = Raw(b"null")


def encode(value: Any) -> Raw:
    kind = type(value)
    is_plain = kind in _SCALARS or (
        kind is dict and "$" not in value and _SCALARS.issuperset(map(type, value.values()))
    )
    return Raw(_encode(value if is_plain else _tagged(value)))


def decode(data: Raw | bytes) -> Any:
    if data is NULL:
        return None
    value = _decode(data)
    return _untagged(value) if b'{"$":' in bytes(data) else value


def decode_foreign(text: str) -> Any:
    """JSON that someone else wrote, in which nothing is a tag. Raises `DecodeError`."""
    try:
        return _decode(text)
    except RecursionError:
        raise DecodeError("it is nested too deeply") from None


def digest(text: str) -> str:
    return blake2b(text.encode(), digest_size=_DIGEST_BYTES).hexdigest()


def digest_value(*values: Any) -> str:
    """The same for equal values, whatever the order of their keys."""
    return blake2b(_encode_sorted(values), digest_size=_DIGEST_BYTES).hexdigest()


def _tagged(value: Any) -> Any:
    """What JSON has no spelling for becomes `{"$": [kind, ...]}`, and so does an object that could pass for one."""
    if type(value) in _SCALARS:
        return value
    if isinstance(value, dict):
        entries = {key: item if type(item) in _SCALARS else _tagged(item) for key, item in value.items()}
        return {"$": ["object", list(entries.items())]} if "$" in entries else entries
    if isinstance(value, (list, tuple)):
        return [item if type(item) in _SCALARS else _tagged(item) for item in value]
    if isinstance(value, datetime):
        return {"$": ["datetime", value.isoformat(), getattr(value.tzinfo, "key", None)]}
    if isinstance(value, date):
        return {"$": ["date", value.isoformat()]}
    if isinstance(value, timedelta):
        return {"$": ["duration", value.days, value.seconds, value.microseconds]}
    return _tagged(dict(value)) if isinstance(value, Mapping) else value


def _untagged(value: Any) -> Any:
    match value:
        case {"$": ["object", entries]}:
            return {key: _untagged(item) for key, item in entries}
        case {"$": ["datetime", moment, zone]}:
            parsed = datetime.fromisoformat(moment)
            return parsed.astimezone(ZoneInfo(zone)) if zone else parsed
        case {"$": ["masked", _]}:  # Read without its session's vault.
            return MASK
        case {"$": ["date", day]}:
            return date.fromisoformat(day)
        case {"$": ["duration", *parts]}:
            return timedelta(*parts)
        case dict():
            return {key: _untagged(item) for key, item in value.items()}
        case list():
            return [_untagged(item) for item in value]
    return value
