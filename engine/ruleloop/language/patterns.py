"""The patterns of `matches`, which RE2 runs in time linear in the text."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Any

from ruleloop.diagnostics import Problem, ProblemError

_PROGRAM_BYTES = 32 << 20
# RE2's own classes know only ASCII.
_CLASSES = {"d": r"\p{Nd}", "w": r"\pL\pM\pN_", "s": r"\s\v\pZ\x{85}"}
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|.)", re.DOTALL)
_SET_OR_ESCAPE = re.compile(r"\\Q.*?(?:\\E|\Z)|(?P<set>\[\^?\]?(?:\[:\w+:\]|\\.|[^\]])*+\]?)|\\u....|\\.", re.DOTALL)


@lru_cache(maxsize=256)
def compile_pattern(source: str) -> Any:
    """Raises ProblemError."""
    import re2

    options = re2.Options()
    options.log_errors = False
    options.never_capture = True
    options.max_mem = _PROGRAM_BYTES
    try:
        return re2.compile(_SET_OR_ESCAPE.sub(_widened, source), options)
    except re2.error as error:
        cause = error.args[0].decode(errors="replace").partition(":")[0]
        hint = r"Put \ before a sign to match the sign itself. Look-ahead, look-behind and \1 are not available."
        raise ProblemError(Problem("bad-pattern", f"This pattern cannot be read ({cause}).", hint)) from None


def _widened(part: re.Match[str]) -> str:
    if part[0].startswith(r"\Q"):
        return part[0]
    return _ESCAPE.sub(lambda escape: _escape(escape[1], in_set=bool(part["set"])), part[0])


def _escape(name: str, *, in_set: bool) -> str:
    if len(name) > 1:
        return rf"\x{{{name[1:]}}}"
    if name in _CLASSES:
        return _CLASSES[name] if in_set else f"[{_CLASSES[name]}]"
    if name in "DWS" and not in_set:
        return f"[^{_CLASSES[name.lower()]}]"
    return {"D": r"\P{Nd}", "Z": r"\z"}.get(name, f"\\{name}")
