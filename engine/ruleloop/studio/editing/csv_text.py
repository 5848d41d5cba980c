"""Edits a CSV or TSV file in place: its encoding, separator, quotes, line endings and notes all stay."""

from __future__ import annotations

import codecs
import csv
import io
import re
from dataclasses import dataclass, replace

from ruleloop.errors import RuleloopError
from ruleloop.sheets.delimited import separators_of
from ruleloop.studio.editing.lines import for_editor, newline_of

# These codecs would write a byte order mark of their own choosing.
_BY_MARK = {"utf-8-sig": ("utf-8",), "utf-16": ("utf-16-be", "utf-16-le"), "utf-32": ("utf-32-be", "utf-32-le")}


@dataclass(frozen=True)
class CsvText:
    """Rows are numbered from 1, as a spreadsheet shows them. `records` holds each as written, with its ending."""

    codec: str
    separator: str
    preamble: str
    records: list[str]

    @classmethod
    def read(cls, content: bytes, path: str, separator: str, encoding: str | None) -> CsvText:
        name = codecs.lookup(encoding or "utf-8").name
        choices = _BY_MARK.get(name, (name,))
        codec = next((each for each in choices[:-1] if content.startswith("\ufeff".encode(each))), choices[-1])
        whole = content.decode(codec)
        _, text = separators_of(whole.removeprefix("\ufeff"), path)
        lines = io.StringIO(text, newline="").readlines()
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        ends = [reader.line_num for _ in reader]
        records = ["".join(lines[start:end]) for start, end in zip([0, *ends], ends, strict=False)]
        return cls(codec, separator, whole[: len(whole) - len(text)], records)

    def encode(self) -> bytes:
        try:
            return "".join([self.preamble, *self.records]).encode(self.codec)
        except UnicodeEncodeError as error:
            character = error.object[error.start]
            raise RuleloopError(f'This file is saved as {self.codec}, which has no "{character}".') from None

    def with_cell(self, row: int, index: int, text: str) -> CsvText:
        body, ending = self._split(row)
        cells = self._cells(body)
        cells += [""] * (index + 1 - len(cells))
        old = cells[index].lstrip(" ")
        text = for_editor(text).replace("\n", newline_of(old)) if "\r" in old else text
        if old.startswith('"') or any(mark in text for mark in (self.separator, '"', "\r", "\n")):
            text = '"{}"'.format(text.replace('"', '""'))
        cells[index] = cells[index].removesuffix(old) + text
        return self._with(row, row, [self.separator.join(cells) + ending])

    def with_copy_of(self, row: int) -> CsvText:
        body, ending = self._split(row)
        return self._with(row, row, [body + (ending or newline_of(self.records[0])), body + ending])

    def without(self, row: int) -> CsvText:
        return self._with(row, row, [])

    def swapped(self, first: int, second: int) -> CsvText:
        (one, first_ending), (other, second_ending) = self._split(first), self._split(second)
        return self._with(first, first, [other + first_ending])._with(second, second, [one + second_ending])

    def _split(self, row: int) -> tuple[str, str]:
        record = self.records[row - 1]
        body = record.removesuffix("\n").removesuffix("\r")
        return body, record[len(body) :]

    def _cells(self, body: str) -> list[str]:
        mark = re.escape(self.separator)
        return re.findall(rf'((?: *"(?:[^"]|"")*+")?[^{mark}]*){mark}', body + self.separator)

    def _with(self, first: int, last: int, records: list[str]) -> CsvText:
        return replace(self, records=[*self.records[: first - 1], *records, *self.records[last:]])
