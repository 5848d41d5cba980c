"""Reads a JSON object that came from outside: numbers stay exact, and whatever is ambiguous is refused."""

from __future__ import annotations

import json
from collections import Counter
from decimal import Decimal
from typing import Any, NoReturn

from ruleloop import limits
from ruleloop.errors import MessageError

_TOO_DEEP = f"is nested deeper than the limit of {limits.NESTING} levels."


class _Flaw(Exception):
    """The end of a sentence about the text."""


def read_object(text: str, what: str) -> dict[str, Any]:
    """Raises `MessageError`, with a sentence that starts with `what`, such as "This line"."""
    try:
        value = _decode(text)
    except json.JSONDecodeError as error:
        where = f"column {error.colno}" if error.lineno == 1 else f"line {error.lineno}, column {error.colno}"
        flaw = f"is not JSON: {error.msg.removesuffix(' at')} at {where}. Write one whole object."
    except (ValueError, ArithmeticError):
        flaw = "has a number that is too big."
    except RecursionError:
        flaw = _TOO_DEEP
    except _Flaw as error:
        flaw = str(error)
    else:
        if not isinstance(value, dict):
            flaw = 'is not a JSON object. Write it as {"name": value}.'
        elif text.count("[") + text.count("{") > limits.NESTING and _is_too_deep(value):
            flaw = _TOO_DEEP
        else:
            return value
    raise MessageError(f"{what} {flaw}")


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(value := dict(pairs)) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise _Flaw(f'has the key "{key[:100]}" twice. Remove one.')
    return value


def _refuse_constant(constant: str) -> NoReturn:
    raise _Flaw(f"has {constant}, which is not a number. Write null for a missing value.")


def _is_too_deep(value: dict[str, Any]) -> bool:
    level: list[Any] = [value]
    for _ in range(limits.NESTING):
        parts = (part for whole in level for part in (whole.values() if isinstance(whole, dict) else whole))
        level = [part for part in parts if isinstance(part, dict | list)]
    return bool(level)


_decode = json.JSONDecoder(parse_float=Decimal, parse_constant=_refuse_constant, object_pairs_hook=_object).decode
