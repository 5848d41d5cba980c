"""A `when FIELD` cell as the text of a condition.

Values are read and then written afresh as literals, so no text in a cell can become syntax.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Any

from ruleloop.diagnostics import ProblemError
from ruleloop.language import ANY, Type
from ruleloop.sheets.fields import choice_in, field_value
from ruleloop.sheets.grid import Native, refusal
from ruleloop.sheets.records import apparent_kind
from ruleloop.sheets.spelling import Spelling, is_dash, is_moment, is_number, narrow

_ORDERED = ("number", "integer", "date", "datetime", "any")
_QUOTED = re.compile(r'"(?:[^"\\]|\\.)*"|' + r"'[^']*'|“[^“”]*”|‘[^‘’]*’|「[^「」]*」|＂[^＂]*＂", re.DOTALL)
_SIGN = re.compile(r"([<>=!＜＞＝！≤≥≦≧⩽⩾≠]+)\s*(.*)", re.DOTALL)
_ITEM = re.compile(rf"\s*((?:[<>=!＜＞＝！≠]+\s*)?(?:{_QUOTED.pattern})|[^,，、\n]*)\s*(?:[,，、\n]|$)", re.DOTALL)
_NOT = re.compile(r"(?:not|ｎｏｔ|非)\s*[(（](.*)[)）]", re.IGNORECASE | re.DOTALL)
_RANGE = re.compile(r"([\[\](【])(.{0,80}?)\.\.\.?(.{0,80})([\[\])】])")
_SPAN = re.compile(r"([\d.]{1,40}) ?(?:-|~|\.\.|to|至|到) ?([\d.]{1,40})")
# A comma inside a number is told from one between numbers later, and one inside "Jan 5, 2027" parts nothing.
_BREAK = re.compile(r"[;、\n]|(?<!\d),|,(?!\d| \d{4}\b)|(?<![a-zA-Z.] \d)(?<![a-zA-Z.] \d\d),(?= )")
_BARE_COMMAS = re.compile(r"[\d.]+(?:,[\d.]+)+")
_OTHER_NOTATION = re.compile(
    r"""\*$|(?:not|in|not +in|非) *[(\[].*[)\]]$|[(\[]? *(?:"[^"]*"|“[^”]*”) *(?:[)\]]$|or\b|and\b|或)|[^;&]+;.""",
    re.IGNORECASE,
)
_OTHER_RANGE = re.compile(r"^[(\[]|[)\]+]$|\d[^<>]{0,5}[<>]|^between ", re.IGNORECASE)
_OPERATORS = {"==": "=", "<>": "!=", "=<": "<=", "=>": ">="} | {
    sign: sign for sign in ("=", "!=", "<", "<=", ">", ">=")
}

# A comparison is an operator and a value. A test holds when all its comparisons do, and a cell when any test does.
Comparison = tuple[str, Any]
Test = tuple[Comparison, ...]


@dataclass(frozen=True)
class WhenColumn:
    field: str
    type: Type
    spelling: Spelling

    def condition(self, text: str) -> str:
        """Empty for "any". It can be joined to another by AND as it stands."""
        if not text or is_dash(text):
            return ""
        negated = _NOT.fullmatch(text)
        tests = [self._test(item) for item in self._items(negated[1] if negated else text)]
        _check_list(text, tests)
        if len(tests) > 1 and all(map(_is_equality, tests)) and self.type.kind != "array":
            values = ", ".join(_literal(value) for ((_, value),) in tests)
            return f"{self.field} {'NOT IN' if negated else 'IN'} ({values})"
        if negated and len(tests) == 1 and _is_equality(tests[0]):
            return self._written("!=", tests[0][0][1])
        either = " OR ".join(" AND ".join(self._written(*comparison) for comparison in test) for test in tests)
        return f"NOT ({either})" if negated else f"({either})" if len(tests) > 1 else either

    @property
    def _value_type(self) -> Type:
        return self.type.items or ANY if self.type.kind == "array" else self.type

    def _items(self, text: str) -> list[str]:
        if isinstance(text, Native) or self._is_choice(text):
            return [text]
        kind = self._value_type.kind
        if kind == "string" or (kind == "any" and not any(map(is_number, re.findall(r"[\w.,]+", text)))):
            items = _ITEM.findall(text)
            for item in map(str.strip, items):
                self._check_bare_text(item, among_others=item != text.strip())
        else:
            items = [
                item for part in _BREAK.split(narrow(text.replace("，", ", "))) for item in self._uncut(part.strip())
            ]
        return [item.strip() for item in items if item.strip()]

    def _check_bare_text(self, item: str, among_others: bool) -> None:
        """Any text can be a value, so a test in some other notation would load, and then never hold."""
        value = _signed(item)[1]
        if self._is_choice(value) or unquoted(value) is not None:
            return
        value = narrow(value)
        cut_in_two = among_others and sum(map(value.count, "([【")) != sum(map(value.count, ")]】"))
        names_the_field = re.match(rf"{re.escape(self.field)} *[=!<>]", value)
        if cut_in_two or names_the_field or _OTHER_NOTATION.match(value):
            hint = 'Write a, b for either, not(a, b) for neither, or - for "any". If it is a value, put it in quotes.'
            raise refusal("bad-cell", f'"{item}" looks like a test, but would be taken for a value.', hint)

    def _uncut(self, part: str) -> Iterator[str]:
        """Cut at commas that stand between digits, except those that belong to a number."""
        if _BARE_COMMAS.fullmatch(part) and is_number(part):
            marks, semicolons = self.spelling.decimal_marks, self.spelling.semicolons
            whole = self.type.kind == "integer"
            if re.fullmatch(r"[1-9]\d{0,2}(,\d{3})+(\.\d+)?", part):
                raise _one_or_several(part)
            if not whole and (("," in marks and semicolons) or "." in part):
                yield part
            elif whole or marks == {"."} or not (marks or semicolons):
                yield from part.split(",")
            else:
                raise _one_or_several(part)
        elif _RANGE.fullmatch(part) or is_moment(value := _signed(part)[1]) or is_number(value):
            yield part
        else:
            yield from part.split(",")

    def _test(self, item: str) -> Test:
        if self._is_choice(item):
            return (("=", self._value(item)),)
        if bounds := _RANGE.fullmatch(narrow(item)):
            opening, low, high, closing = bounds.groups()
            lower = self._bound(">=" if opening in "[【" else ">", low)
            upper = self._bound("<=" if closing in "]】" else "<", high)
            if _is_before(upper[1], lower[1]):
                raise refusal("bad-cell", f"Nothing lies in {item}.", "Put the lower end first.")
            return lower, upper
        if self.type.kind in ("number", "integer") and (span := _SPAN.fullmatch(item)):
            hint = f"Write [{span[1]}..{span[2]}] if so, or [{span[1]}..{span[2]}) to leave out {span[2]}."
            raise refusal("ambiguous-range", f'"{item}" does not say whether both ends count.', hint)
        if self.type.kind in ("number", "integer") and _OTHER_RANGE.search(item):
            hint = "Write [1..5], with a round bracket for an end that is left out, or >= 1 for a range with no end."
            raise refusal("bad-cell", f'"{item}" is neither a number nor a range.', hint)
        sign, text = _signed(item)
        if sign not in _OPERATORS:
            hint = "Use <, <=, >, >=, = or !=. If it is part of a value, put the value in quotes."
            raise refusal("bad-cell", f'"{sign}" is not a comparison.', hint)
        operator = _OPERATORS[sign]
        if operator not in ("=", "!="):
            return (self._bound(operator, text),)
        return ((operator, None if text.casefold() == "null" and not self._is_choice(text) else self._value(text)),)

    def _bound(self, operator: str, text: str) -> Comparison:
        value = self._value(text.strip()) if self.type.kind in _ORDERED else ""
        if isinstance(value, str | bool):
            message = f'Only numbers and dates can be less or greater, and "{self.field}" is {self.type}.'
            raise refusal("bad-cell", message, "If the sign is part of a value, put the value in quotes.")
        return operator, value

    def _value(self, text: str) -> Any:
        wanted = self._value_type if self._value_type != ANY else Type(apparent_kind(text))
        inside = None if self._is_choice(text) else unquoted(text)
        if inside == "" and wanted.kind == "string":
            return ""
        value = field_value(text if inside is None else inside, wanted, self.field, self.spelling)
        if value is None or (is_dash(text) and not self._is_choice(text)):
            raise _no_value()
        return value

    def _is_choice(self, text: str) -> bool:
        """A choice such as "<1kg" needs no quotes."""
        return choice_in(text, self._value_type) is not None

    def _written(self, operator: str, value: Any) -> str:
        if value is None:
            return f"{self.field} IS {'NULL' if operator == '=' else 'NOT NULL'}"
        if self.type.kind == "array":
            return f"{_literal(value)} {'IN' if operator == '=' else 'NOT IN'} {self.field}"
        return f"{self.field} {operator} {_literal(value)}"


def is_bare_list(text: str) -> bool:
    """Whether a cell may be numbers with only commas between them, and so says nothing of how numbers are spelt."""
    return _BARE_COMMAS.fullmatch(narrow(text)) is not None


def unquoted(text: str) -> str | None:
    """What a pair of quotes around the whole text holds."""
    if not _QUOTED.fullmatch(text):
        return None
    return text[1:-1].replace('\\"', '"') if text[0] == '"' else text[1:-1]


def _signed(item: str) -> tuple[str, str]:
    signed = _SIGN.fullmatch(item)
    return (narrow(signed[1]), signed[2]) if signed else ("=", item)


def _is_equality(test: Test) -> bool:
    operator, value = test[0]
    return operator == "=" and value is not None


def _check_list(text: str, tests: list[Test]) -> None:
    """Commas mean "or". Refuse the lists whose author must have meant "and"."""
    if not tests:
        raise _no_value()
    single = [test[0] for test in tests if len(test) == 1]
    if len(tests) > 1 and any(operator == "!=" for operator, _ in single):
        raise refusal("ambiguous-list", f'In "{text}", != applies to one value only.', "For several, write not(a, b).")
    lower, upper = ([value for operator, value in single if operator[0] == side] for side in "><")
    if lower and upper and _is_before(lower[0], upper[0]):
        message = f'A comma means "or", so "{text}" is true of everything.'
        raise refusal("ambiguous-list", message, f"For a range, write [{lower[0]}..{upper[0]}).")


def _is_before(first: Any, second: Any) -> bool:
    try:
        return bool(first < second)
    except TypeError:  # A day and a time, say, which only the ruleset's zone can order.
        return False


def _no_value() -> ProblemError:
    return refusal("bad-cell", "A value is missing.", 'Write one, or leave the whole cell empty for "any".')


def _one_or_several(text: str) -> ProblemError:
    hint = "Write one number with a decimal point and no commas, or put a space after each comma of a list."
    return refusal("ambiguous-number", f'"{text}" is ambiguous: it could be one number or several.', hint)


def _literal(value: Any) -> str:
    if isinstance(value, date):
        return f'{type(value).__name__}("{value.isoformat()}")'
    if isinstance(value, str):
        return '"' + value.replace("\\", "\\\\").replace('"', '\\"') + '"'
    return f"{value:f}" if isinstance(value, Decimal) else str(value).upper()
