"""From a document's passages to its clauses: each paragraph, item or table, with what must be read along with it."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from ruleloop.authoring.importing.labels import LABEL, labels_in
from ruleloop.authoring.importing.parts import Clause
from ruleloop.unicode import normalize

Passage = tuple[tuple[str, ...], str]

_TITLE_BYTES = 42
_NUMBER = re.compile(
    r"(第\s*\w{1,8}?\s*条|(?i:article|section|clause|§) ?[\dIVXLC]+(?:\.\d+)*|\d{1,3}(?:\.\d{1,3})+(?=[.)、]?\s)"
    r"|\d{1,3}(?=[.)]\s|、|\.[^\d\s])|[一二三四五六七八九十]{1,3}(?=、)|\(\w{1,3}\))[.:)、]?\s*"
)
_ANY_LABEL = re.compile(r"\w[\w ]{1,24}: ?\S")
_BULLET = re.compile(r"[-*+]\s+|[•·▪]\s*")
_TITLE = re.compile(r"[【(\[](\w[\w ]*)[】)\]]\s*|([A-Z][a-z]+(?:[ -][A-Za-z]+){0,2})\.\s+|(\w[\w &/'-]*):?\n(?![a-z])")
_REFERS_BACK = re.compile(
    r"(?i:however|but|except|unless|provided|note|this (?!policy)|these|that said)\b|但|除|前[款述]|上述|以上|注"
)


@dataclass(slots=True)
class _Block:
    headings: tuple[str, ...]
    lines: list[str]
    opens_passage: bool
    has_lead_in: bool = False


def find_clauses(passages: Iterable[Passage]) -> Iterator[Clause]:
    seen: Counter[str] = Counter()
    number = ""
    titles: tuple[str, ...] = ()
    for position, block in enumerate(_blocks(passages)):
        own_number, title, body = _opening(block.lines)
        if own_number or block.opens_passage:
            number, titles = own_number, ()
        headings = (*block.headings, *titles, *filter(None, [title]))
        if own_number and title:
            titles = (title,)
        place = " ".join(filter(None, (number, title) if own_number and title else (*headings[-1:], number)))
        seen[place] += 1
        citation = place if number and seen[place] == 1 else f"{place} ¶{seen[place]}".lstrip()
        yield Clause(position, headings, citation, "\n".join(block.lines), body)


def _blocks(passages: Iterable[Passage]) -> list[_Block]:
    blocks: list[_Block] = []
    for headings, text in passages:
        after_gap = True
        for row, line in enumerate(text.split("\n")):
            if line.strip():
                if not (blocks and blocks[-1].headings == headings and _continues(blocks[-1], line, after_gap)):
                    blocks.append(_Block(headings, [], opens_passage=row == 0))
                blocks[-1].lines.append(line)
                blocks[-1].has_lead_in |= _plain(line).endswith(":")
            after_gap = not line.strip()
    return blocks


def _continues(block: _Block, line: str, after_gap: bool) -> bool:
    plain, last = _plain(line), _plain(block.lines[-1])
    marker = _BULLET.match(plain) or _NUMBER.match(plain)
    words = plain[marker.end() :] if marker else plain
    if last.endswith(":") or _REFERS_BACK.match(words) or (marker and line.startswith((" ", "\t"))):
        return True
    if "|" in plain or "|" in last:
        return "|" in plain and "|" in last and not after_gap
    if (label := LABEL.match(words)) and not (marker and _is_clause_number(marker[0]) and after_gap):
        # A second "Conditions:" starts another clause.
        return label.lastgroup not in labels_in("\n".join(map(_plain, block.lines[-50:])))
    if not (marker and _is_clause_number(marker[0])) and _ANY_LABEL.match(words) and LABEL.search(last):
        return True
    if marker:
        is_title = len(block.lines) == 1 and _NUMBER.match(last) and _opening([last, "A"])[1]
        return (block.has_lead_in or bool(is_title)) and not _is_clause_number(marker[0])
    return not after_gap


def _is_clause_number(marker: str) -> bool:
    return bool(re.match(r"第|[A-Za-z§]|\d+\.\d", marker))


def _opening(lines: list[str]) -> tuple[str, str, str]:
    """A block's number, its title and the rest, in which each item of a list starts with a bullet."""
    first, *others = map(_plain, lines)
    number = _NUMBER.match(first)
    marker = number or _BULLET.match(first)
    items = (
        "• " + line[item.end() :] if (item := _BULLET.match(line) or _NUMBER.match(line)) else line for line in others
    )
    body = "\n".join([first[marker.end() :] if marker else first, *items]).strip()
    title = _TITLE.match(body)
    if not title or len(title[0].encode()) > _TITLE_BYTES or ":" in title[0] or not (title[1] or number):
        return number[1] if number else "", "", body
    return number[1] if number else "", title[title.lastindex or 0].strip(), body[title.end() :]


def _plain(line: str) -> str:
    plain = re.sub(r"\*\*|__|`", "", normalize("NFKC", line)).strip().replace("’", "'")
    return " ".join(plain.split())
