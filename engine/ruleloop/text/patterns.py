"""An author's regular expression, for a filter, for a field's `extract`, or for `matches` in a condition."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import lru_cache

import re2

from ruleloop.diagnostics import Problem, ProblemError
from ruleloop.text.characters import well_formed
from ruleloop.text.dialect import Dialect
from ruleloop.text.folding import CASELESS, ORDINARY_WIDTH, Folding, Match, restore
from ruleloop.text.searching import FRAMED_CELL, Found, Program, Search
from ruleloop.text.words import end_of_word, splits_word

# Each kind of place where \b, ^ or $ could let a pattern match nothing at all.
_EMPTY_PLACES = ((b"", 0), (b"a", 0), (b"a", 1), (b"aa", 1))
# A match that starts inside a word is sought again from the next, unless that would make the search quadratic.
_LONGEST_RETRIED = 200
# As JavaScript writes it. Without flags, it may well be a path.
_WITH_SLASHES = re.compile(r"/.+/(?:i|g|gi|ig|gm|gim|gmi|iu|giu)")

_BRACKET_HINT = r"For the bracket itself, write \( or \)."
_SIZE_HINT = "Use smaller counts (1000 at most), or + for any number, or split it into several patterns."
# By the words that RE2's own message begins with.
_FAULTS = {
    "missing )": ("A ( is never closed.", _BRACKET_HINT),
    "unexpected )": ("A ) has no ( before it.", _BRACKET_HINT),
    "no argument": ("A *, + or ? has nothing before it to repeat.", r"Write .* for any text, or \* for a star."),
    "bad repetition": ("Two repeat signs follow each other.", r"Remove one, or put \ before it for the sign itself."),
    "invalid repetition": ("A count in {braces} is too large, or runs backwards.", _SIZE_HINT),
    "pattern too large": ("This pattern is too large.", _SIZE_HINT),
    "invalid character class": (
        "A range runs backwards, or a class of characters has an unknown name.",
        r"Write ranges as [a-z] and scripts as \p{Han}. For a hyphen in [square brackets], write \-.",
    ),
    "invalid perl": ("A (? is followed by something unknown.", "Use (?:...), (?P<name>...), (?i), (?m) or (?s)."),
}


class Pattern:
    """Matches whatever the width, accent encoding, invisible characters or runs of white space, in linear time."""

    def __init__(self, source: str, *, fold_case: bool) -> None:
        self.source = source
        self._folding = CASELESS if fold_case else ORDINARY_WIDTH
        if _WITH_SLASHES.fullmatch(source):
            hint = r"Remove the slashes and the letters after them. For a slash itself at the start, write \/."
            raise ProblemError(Problem("bad-pattern", "A pattern is not written between slashes.", hint))
        self._program, self._beyond_ascii = _programs(source, self._folding)
        # As in Python, $ overlooks a final line break.
        self._overlooked = "\n" if "$" in source and r"\n" not in source else ""
        if any(self._program.regexp.fullmatch(text, at, at) for text, at in _EMPTY_PLACES):
            message = "This pattern matches even where there is no text."
            hint = "Make it need at least one visible character: write + in place of *, or remove a ? or a stray |."
            raise ProblemError(Problem("empty-pattern", message, hint))
        self._unexpanded = Pattern(f"(?i){source}", fold_case=False) if fold_case else None

    def __repr__(self) -> str:
        return f"Pattern({self.source!r}, fold_case={self._folding.folds_case})"

    def spans(self, text: str) -> list[tuple[int, int]]:
        """The start and end, in the original text, of each match's group 1, or else of the whole match."""
        folded, edits = self._folding.apply(text)
        search = self._search(folded)
        matches: list[Match] = []
        position = 0
        while found := search.first_from(position):
            matches.append((0, found.wanted_start, found.wanted_end))
            position = found.end
        if not matches and not edits:
            return []
        # The ends of an empty group cross if invisible characters lie there.
        spans = [(min(start, end), end) for _, start, end in restore(matches, edits)]
        # Folded, "ß" counts as two, and `\S{8}` would leave the end of a secret showing. So also read it as one.
        if self._unexpanded and any(end - start > 1 for start, end, _, _ in edits):
            return _merged(spans + self._unexpanded.spans(text))
        return spans

    def extract(self, text: str) -> list[str]:
        """The distinct values in the text, at ordinary width. None is part of a word that the pattern doesn't cover."""
        folded, _ = self._folding.apply(text)
        search = self._search(folded)
        values = []
        position = 0
        while found := search.first_from(position):
            position = end_of_word(folded, found.end) if _cut_at_end(found, folded) else found.end
            # `\d{4}|\d{6}` prefers four digits, but can take a word of six.
            whole = search.exactly(found.start, position) if position > found.end else found
            if whole and not _cut_at_start(whole, folded):
                values.append(folded[whole.wanted_start : whole.wanted_end])
            elif _cut_at_start(found, folded) and found.end - found.start <= _LONGEST_RETRIED:
                position = end_of_word(folded, found.start + 1)
        return list(dict.fromkeys(filter(None, values)))

    def _search(self, folded: str) -> Search:
        program = self._program if folded.isascii() else self._beyond_ascii
        return Search(program, folded.removesuffix(self._overlooked))


@lru_cache(maxsize=256)
def exact_matcher(source: str) -> Callable[[str], bool]:
    """Whether the pattern occurs in a text, with nothing folded. Raises ProblemError."""
    program, beyond_ascii = _programs(source, None)
    return lambda text: Search(program if text.isascii() else beyond_ascii, text).finds_any()


def _programs(source: str, folding: Folding | None) -> tuple[Program, Program]:
    """One for ASCII text, and one for any other."""

    def compiled(dialect: Dialect) -> Program:
        syntax, framed = dialect.translate(well_formed(source)), dialect.cell == FRAMED_CELL
        try:
            return Program(syntax, fold_case=bool(folding and folding.folds_case), framed=framed)
        except re2.error as error:
            raise ProblemError(_problem(error.args[0].decode(errors="replace"))) from None

    plain = compiled(Dialect(folding))
    return plain, compiled(Dialect(folding, FRAMED_CELL)) if re.search(r"\\[bB]", source) else plain


def _merged(spans: list[tuple[int, int]]) -> list[tuple[int, int]]:
    merged: list[tuple[int, int]] = []
    for start, end in sorted(set(spans)):
        if merged and start < merged[-1][1]:
            merged[-1] = merged[-1][0], max(merged[-1][1], end)
        else:
            merged.append((start, end))
    return merged


def _cut_at_start(found: Found, folded: str) -> bool:
    return _inside_word(folded, found.start, found.wanted_start)


def _cut_at_end(found: Found, folded: str) -> bool:
    return _inside_word(folded, found.wanted_end, found.end)


def _inside_word(folded: str, first: int, last: int) -> bool:
    """The first position nearly always settles it, and is quicker to try alone."""
    return splits_word(folded, first) and all(splits_word(folded, position) for position in range(first + 1, last + 1))


def _problem(fault: str) -> Problem:
    other = (f"This pattern cannot be read ({fault}).", r"For a backslash itself, write \\.")
    return Problem("bad-pattern", *next((words for key, words in _FAULTS.items() if fault.startswith(key)), other))
