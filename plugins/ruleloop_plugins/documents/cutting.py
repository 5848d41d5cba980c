"""Cuts a text at its headings and clause numbers, and never inside a clause or a table's row."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from ruleloop import normalize

# Past this, text that is no clause is cut at its next paragraph, sentence or row.
PASSAGE_CHARACTERS = 1000
_TITLE_BYTES = 60
_HEADING_CHARACTERS = 200

_NUMERAL = r"\s*[\d零〇一二三四五六七八九十百千两]{1,12}\s*"
_HASHES = re.compile(r" {0,3}(#{1,6})(?:\s+|(?=[\u3400-\u9fff]))(\S.*)")
_UNDERLINE = re.compile(r"={3,}|-{3,}")
_RULE = re.compile(r"[-*_=]{3,}")
_FENCE = re.compile(r"`{3,}(?=[^`]*$)|~{3,}")
_TABLE_RULE = re.compile(r"(?=.*\|)(?=.*--)[|:\s-]+")
_CHAPTER = re.compile(rf"(?:第{_NUMERAL}(?:编|部分|章|(节))|(?:Chapter|CHAPTER|Part|PART) [\dIVXLC]+\b)[^。.,]*$")
# Not a quantity ("3.5 percent", "1.5万元"), and not a reference ("第十二条的规定").
_CLAUSE = re.compile(
    rf"第{_NUMERAL}条(?![的所中、,。和及或至第]|规定)"
    r"|(?:Article|ARTICLE|Section|SECTION|Clause|CLAUSE|§) ?[\dIVXLC]+(?:\.\d+)*(?=[.:]?(?:\s+[^\sa-z]|$))"
    r"|[1-9]\d{0,2}(?:\.\d{1,3})+(?=[.)、]?\s*(?:$|(?![元万亿千倍折米克吨升]|小时|公[斤里]|个|[KMGT]?B\b)[A-Z\"“《(\u3400-\u9fff]))"
)
_ITEM = re.compile(r"(?:\d{1,3}(?=\.\s|[.、]\D|\s)|[一二三四五六七八九十]{1,3}(?=、))")
_SENTENCE_END = re.compile(r"[.。!?;:][\"”’)*]*$")
_CUT_SHORT = re.compile(r"(?:[,、见照据按和及或的]|\b(?i:see|of|to|in|is|at|and|or|under|clause|section|article))$")
_PLAIN_TITLE = re.compile(r"(?![a-z])[^\W\d_]+(?:[ &/'-]{1,3}[^\W\d_]+)*\??")

# Markdown's headings come first, and the kinds that are only recognised nest under them.
_TITLE_LEVEL, _CHAPTER_LEVEL, _NUMBERED_LEVEL = 20, 7, 9


class Passage(NamedTuple):
    """`headings` are those that it stands under, outermost first."""

    headings: tuple[str, ...]
    text: str


class _Line(NamedTuple):
    """`bare` is at ordinary width and without emphasis. `number` is that of the clause that the line seems to open."""

    text: str
    bare: str
    number: str
    after_gap: bool
    in_code: bool


_NO_LINE = _Line("", "", "", True, False)


def cut(text: str, *, markdown: bool) -> list[Passage]:
    cutter, previous = _Cutter(markdown), _NO_LINE
    for line, following in pairwise([*_lines(text, markdown), _NO_LINE]):
        cutter.take(previous, line, following)
        previous = line
    cutter.enter(0, "")
    return cutter.passages


def _lines(text: str, markdown: bool) -> Iterator[_Line]:
    fence, after_gap = "", True
    for line in text.split("\n"):
        bare = normalize("NFKC", line).strip()
        mark = _FENCE.match(bare) if markdown else None
        if fence or mark:
            yield _Line(line, bare, "", after_gap, True)
            fence = fence if not mark else "" if fence and bare.startswith(fence) else fence or mark[0]
        elif bare:
            bare = bare if _RULE.fullmatch(bare) else bare.replace("**", "")
            number = _CLAUSE.match(bare) if "|" not in bare else None
            yield _Line(line.rstrip(), bare, number[0] if number else "", after_gap, False)
        after_gap = not bare and not fence


class _Cutter:
    def __init__(self, markdown: bool) -> None:
        self.passages: list[Passage] = []
        self._markdown = markdown
        self._headings: list[tuple[int, str]] = []
        self._heading_used = True
        self._lines: list[str] = []
        self._length = 0
        self._clause = ""
        self._has_lead_in = False
        self._table_head: list[str] = []

    def take(self, previous: _Line, line: _Line, following: _Line) -> None:
        if line.in_code:
            return self._add(line)
        if _RULE.fullmatch(line.bare):
            return None
        if heading := self._heading(previous, line, following):
            return self.enter(*heading)
        if "|" not in line.bare:
            self._table_head = []
        if self._opens_clause(previous, line):
            self._flush()
            self._clause = line.number
        elif not self._clause and self._may_break(previous, line):
            self._flush()
            self._lines += self._table_head
        if _TABLE_RULE.fullmatch(line.bare):
            self._table_head = [previous.text, line.text]
        return self._add(line)

    def enter(self, level: int, title: str) -> None:
        self._flush()
        if not self._heading_used and self._headings[-1][0] >= level:
            self._lines = [self._headings[-1][1]]  # With nothing under it, a heading is its own passage.
            self._flush()
        self._headings = [*(heading for heading in self._headings if heading[0] < level), (level, title)]
        self._heading_used = False
        if number := _CLAUSE.match(normalize("NFKC", title)):
            self._clause = number[0]

    def _heading(self, previous: _Line, line: _Line, following: _Line) -> tuple[int, str] | None:
        title = line.text.strip().strip("*")
        if hashes := _HASHES.match(line.text):
            return len(hashes[1]), hashes[2].rstrip("# ").strip("*")
        if line.after_gap and not following.after_gap and _UNDERLINE.fullmatch(following.bare):
            return 1 if following.bare[0] == "=" else 2, title
        is_short = len(line.bare.encode()) <= _TITLE_BYTES
        if not is_short or not (line.after_gap or not self._lines or _SENTENCE_END.search(previous.bare)):
            return None
        if chapter := _CHAPTER.match(line.bare):
            return _CHAPTER_LEVEL + bool(chapter[1]), title
        number = line.number or (item[0] if (item := _ITEM.match(line.bare)) else "")
        if number and following.number.startswith(f"{number}.") and not _SENTENCE_END.search(line.bare):
            return _NUMBERED_LEVEL + number.count("."), title
        stands_alone = line.after_gap or not (self._clause or self._has_lead_in)
        heads_prose = len(following.bare.encode()) > _TITLE_BYTES or _SENTENCE_END.search(following.bare)
        if stands_alone and heads_prose and not self._markdown and _PLAIN_TITLE.fullmatch(line.bare):
            return None if following.bare[0].islower() or number else (_TITLE_LEVEL, title)
        return None

    def _opens_clause(self, previous: _Line, line: _Line) -> bool:
        if not line.number or (self._has_lead_in and self._clause and line.number.startswith(f"{self._clause}.")):
            return False
        return line.after_gap or not _CUT_SHORT.search(previous.bare)

    def _may_break(self, previous: _Line, line: _Line) -> bool:
        """Whether text that is in no clause is better cut before this line."""
        if previous.bare.endswith((":", "?")) or _TABLE_RULE.fullmatch(previous.bare):
            return False
        is_full = self._length + len(line.text) > PASSAGE_CHARACTERS
        if self._table_head:
            return is_full
        if not (line.after_gap or _SENTENCE_END.search(previous.bare)):
            return self._length > 4 * PASSAGE_CHARACTERS
        if self._has_lead_in:
            return is_full
        is_item = _ITEM.match(line.bare) and (line.after_gap or not self._markdown)
        return bool(is_full or is_item or (line.after_gap and not self._headings))

    def _add(self, line: _Line) -> None:
        self._lines += ["", line.text] if line.after_gap else [line.text]
        self._length += len(line.text)
        self._has_lead_in |= line.bare.endswith(":")

    def _flush(self) -> None:
        if self._lines:
            headings = tuple(title[:_HEADING_CHARACTERS] for _, title in self._headings)
            self.passages.append(Passage(headings, "\n".join(self._lines).strip()))
            self._heading_used = True
        self._lines, self._length, self._clause, self._has_lead_in = [], 0, "", False
