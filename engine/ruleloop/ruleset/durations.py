"""Lengths of time, as a ruleset writes them: 500ms, 30s, 3m, 2h, 7d."""

import re

from ruleloop.diagnostics import Problem, ProblemError

# The digits are bounded so that any duration can be added to today's date.
DURATION_PATTERN = r"^([0-9]{1,9}(\.[0-9]{1,9})?(ms|s|m)|[0-9]{1,5}(\.[0-9]{1,9})?[hd])$"
DURATION_HINT = "Write a number and its unit, such as 500ms, 30s, 3m, 2h or 7d."

_UNIT_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}


def seconds(text: str) -> float:
    if not re.fullmatch(DURATION_PATTERN, text.strip()):
        raise ProblemError(Problem("bad-duration", f'"{text}" is not a duration.', DURATION_HINT))
    unit = text.strip().lstrip("0123456789.")
    return float(text.strip().removesuffix(unit)) * _UNIT_SECONDS[unit]
