"""The line or row that a warning is about, where `# ruleloop: ignore[code]` may silence it."""

from __future__ import annotations

import re
from functools import cached_property

from ruleloop.authoring.checks.review import Review
from ruleloop.diagnostics import Place
from ruleloop.files import join
from ruleloop.ruleset.report import Report
from ruleloop.sheets.headers import is_rule_header
from ruleloop.sheets.sheet import read_sheet

_IGNORE = re.compile(r"ruleloop\s*[:：]\s*ignore\s*\[([^]]*)\]", re.IGNORECASE)
_CODE = re.compile(r"[a-z0-9-]+")


class Lines:
    def __init__(self, review: Review) -> None:
        self._review = review
        self._report = Report(review.files)

    def source_at(self, place: Place) -> str:
        self._report.error("", "", "", place)
        return self._report.diagnostics.pop().source

    def silenced_at(self, place: Place) -> set[str]:
        text = self._rows.get(_row_of(place), "") if place.cell else self.source_at(place).partition("#")[2]
        return {code for codes in _IGNORE.findall(text) for code in _CODE.findall(codes.lower())}

    @cached_property
    def _rows(self) -> dict[tuple[str, str, int], str]:
        files = self._review.files
        rows: dict[tuple[str, str, int], str] = {}
        for table in self._review.entries["knowledge"].values():
            if "table" in table:
                path = join(table["table"].folder, table["table"].text)
                options = {key: table[key].text for key in ("sheet", "encoding") if key in table}
                sheet, shown = read_sheet(files.read(path), path, is_rule_header, **options), files.shown(path)
                rows |= {(shown, sheet.grid.name, row.number): "\n".join(row.cells) for row in sheet.rows}
        return rows


def _row_of(place: Place) -> tuple[str, str, int]:
    return place.file, place.cell.rpartition("!")[0], place.line
