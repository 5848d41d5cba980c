"""Users name the same few times all day. But a date with its year may be a birthday, which no cache may keep."""

from collections.abc import Callable
from typing import TypeVar, TypeVarTuple

_MOST_KEPT = 4096

_Arguments = TypeVarTuple("_Arguments")
_Result = TypeVar("_Result")


def remembered(function: Callable[[*_Arguments], _Result]) -> Callable[[*_Arguments], _Result]:
    """Keeps a function's results, unless a phrase among its arguments, or the result, names a year."""
    kept: dict[tuple[*_Arguments], _Result] = {}

    def call(*arguments: *_Arguments) -> _Result:
        if (result := kept.get(arguments)) is not None:
            return result
        result = function(*arguments)
        if not any(isinstance(each, tuple) and getattr(each, "year", None) for each in (*arguments, result)):
            if len(kept) >= _MOST_KEPT:
                kept.clear()
            kept[arguments] = result
        return result

    return call
