import pytest

from ruleloop.diagnostics import Problem, ProblemError
from ruleloop.files import Stored
from ruleloop.ruleset.reading import read_yaml
from ruleloop.ruleset.reading.vocabulary import VALUE
from ruleloop.ruleset.report import Report


def marked(text, problem_in):
    """The source that a diagnostic underlines, for a problem raised about the value of `a`."""
    files = Stored({"r.yaml": text.encode()})
    report = Report(files)
    node = read_yaml(files, "r.yaml", VALUE, report)["a"]
    with report.at(node):
        raise ProblemError(problem_in(node))
    (diagnostic,) = report.diagnostics
    return diagnostic.source[diagnostic.column - 1 :][: diagnostic.place.length]


@pytest.mark.parametrize(
    "written",
    [
        "x > 1 AND here",
        "金额 > 1 且 here",
        "x > 1\n   AND   here = 2",
        "'it''s ''so'' here'",
        r'"say \"a\"\n\t\u00e9\ud83d\ude00 here"',
        '"one \\\n   two\n\n   here"',
        ">-  # a comment\n  x > 1\n  AND here\n",
        "|\r\n  x\r\n\r\n    here\r\n",
        "&name x AND here",
    ],
)
def test_offsets_lead_through_quotes_and_folded_lines(written):
    def problem_in(node):
        start = node.value.index("here")
        return Problem("code", "Message.", "Hint.", start, start + 4)

    assert marked(f"a: {written}", problem_in) == "here"


@pytest.mark.parametrize(
    ("path", "expected"), [(("b", 1), "second"), (("b",), "b"), (("b", 7), "b"), (("absent",), "a"), ((), "a")]
)
def test_a_path_is_followed_as_far_as_it_exists(path, expected):
    assert marked("a:\n  b: [first, second]", lambda node: Problem("code", "Message.", "Hint.", path=path)) == expected
