import pytest

from ruleloop.diagnostics import ProblemError
from ruleloop.ruleset.durations import seconds


def test_every_unit():
    assert [seconds(text) for text in ("500ms", "30s", "3m", "1.5h", "7d")] == [0.5, 30, 180, 5400, 604800]


@pytest.mark.parametrize("text", ["30", "s", "-1s", "1w", "1h30m", "３s", "999999999d"])
def test_anything_else_is_refused(text):
    with pytest.raises(ProblemError, match="is not a duration"):
        seconds(text)
