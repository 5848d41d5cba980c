"""Values in which braces compute, and all else is literal."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NoReturn
from zoneinfo import ZoneInfo

from ruleloop import limits
from ruleloop.diagnostics import Problem, ProblemError
from ruleloop.language.expressions import Expression, compile_expression
from ruleloop.language.tokens import QUOTES, STRING_PATTERN, refuse
from ruleloop.language.types import PLAIN_TYPES, STRING, Scope, Type, list_type
from ruleloop.language.values import (
    TIMELESS,
    Env,
    EvaluationError,
    Facts,
    Unknown,
    composed,
    kind_of,
    overlaps,
    to_text,
)

Path = tuple[str | int, ...]

_BRACE = re.compile(r"\{\{|\}\}|[{}]")
_INSIDE = re.compile(rf"(?:[^{{}}{QUOTES}]|{STRING_PATTERN})*+", re.DOTALL)
_IN_WIDE_BRACES = re.compile(r"｛ *(?P<head>\w++)[\w.]*+ *｝")
_JSON_KEY = re.compile(r"""\s*(?:"[^"]*"|'[^']*')\s*:""")
_ESCAPE_HINT = "For a brace itself, write two: {{ or }}."


@dataclass(frozen=True, eq=False)
class Template:
    """`evaluate(facts, env)` gives the value or Unknown, and raises EvaluationError. A `constant` one reads neither."""

    source: Any
    type: Type
    expressions: tuple[Expression, ...]
    evaluate: Callable[[Facts, Env], Any] = field(repr=False)

    @cached_property
    def reads(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(path for expression in self.expressions for path in expression.reads))

    @property
    def constant(self) -> bool:
        return all(type(expression.tree) is ast.Constant for expression in self.expressions)


def compile_template(data: Any, scope: Scope, zone: ZoneInfo) -> Template:
    """Text that is one pair of braces keeps the type of what is in them. Raises ProblemError, with every problem."""
    compiler = _Compiler(scope, zone, [])
    return compiler.checked(compiler.value(data, ()))


def compile_text(text: str, scope: Scope, zone: ZoneInfo) -> Template:
    """As `compile_template`, but for what is said: the value is always text, with stars for what is masked."""
    compiler = _Compiler(scope, zone, [])
    return compiler.checked(_joined(text, compiler.pieces(text, ()), spoken=True))


@dataclass(frozen=True, slots=True)
class _Compiler:
    scope: Scope
    zone: ZoneInfo
    problems: list[Problem]

    def checked(self, template: Template) -> Template:
        if self.problems:
            raise ProblemError(*self.problems)
        return template

    def value(self, data: Any, path: Path) -> Template:
        if len(path) > limits.NESTING:
            message = f"This is nested more than {limits.NESTING} levels deep."
            raise ProblemError(Problem("too-deep", message, "Make it flatter.", path=path))
        if isinstance(data, str):
            match self.pieces(data, path):
                case [Expression() as whole]:
                    return Template(data, whole.type, (whole,), whole.evaluate)
                case pieces:
                    return _joined(data, pieces)
        if isinstance(data, list):
            items = [self.value(item, (*path, at)) for at, item in enumerate(data)]
            return _gathered(data, list_type(item.type for item in items), dict(enumerate(items)))
        if isinstance(data, Mapping):
            parts = {key: self.value(item, (*path, key)) for key, item in data.items()}
            keys = {key: part.type for key, part in parts.items()}
            return _gathered(data, Type("object", keys=keys, open=not keys), parts)
        return _literal(data, PLAIN_TYPES[kind_of(data)], data)

    def pieces(self, text: str, path: Path) -> list[str | Expression]:
        pieces: list[str | Expression] = []
        try:
            for piece in _split(text):
                pieces.append(piece if isinstance(piece, str) else self._expression(text, piece, path))
        except ProblemError as error:
            self._report(error, 0, path)
        for wide in _IN_WIDE_BRACES.finditer(text):
            if wide["head"] in self.scope:
                message = "These braces are full-width, so the field's name would be said in place of its value."
                hint = "Switch to English input, and type { and }."
                self.problems.append(Problem("bad-syntax", message, hint, *wide.span(), path=path))
        return pieces

    def _expression(self, text: str, inside: slice, path: Path) -> str | Expression:
        try:
            return compile_expression(text[inside], self.scope, self.zone)
        except ProblemError as error:
            self._report(error, inside.start, path)
            return ""

    def _report(self, error: ProblemError, offset: int, path: Path) -> None:
        for problem in error.problems:
            self.problems.append(replace(problem, start=problem.start + offset, end=problem.end + offset, path=path))


def _split(text: str) -> Iterator[str | slice]:
    """Literal text, and the place of what is in each pair of braces."""
    at = opened = 0
    while brace := _BRACE.search(text, at):
        if brace.start() > at:
            yield text[at : brace.start()]
        at = brace.end()
        if brace[0] == "{":
            inside = _inside(text, at)
            yield inside
            at = inside.stop + 1
            continue
        if brace[0] == "}" and not opened:
            refuse("stray-brace", "This } closes nothing.", _ESCAPE_HINT, *brace.span())
        opened = opened + 1 if brace[0] == "{{" else max(0, opened - 1)
        yield brace[0][0]
    if at < len(text):
        yield text[at:]


def _inside(text: str, start: int) -> slice:
    if _JSON_KEY.match(text, start):
        hint = f"Write it as YAML keys and values, not as text. {_ESCAPE_HINT}"
        refuse("json-in-text", "This looks like JSON, but in text braces compute.", hint, start - 1, start)
    end = found.end() if (found := _INSIDE.match(text, start)) else start
    if text[end : end + 1] != "}":
        _refuse_unclosed(text, start - 1, end)
    if not text[start:end].strip():
        hint = f"Put a field's name between them. {_ESCAPE_HINT}"
        refuse("empty-braces", "There is nothing between these braces.", hint, start - 1, end + 1)
    return slice(start, end)


def _refuse_unclosed(text: str, brace: int, stop: int) -> NoReturn:
    if text[stop : stop + 1] not in ("", "{") and "}" in text[stop:]:
        hint = f"Close the quote before the closing brace. {_ESCAPE_HINT}"
        refuse("unclosed-quote", "This quote inside braces is never closed.", hint, stop, stop + 1)
    refuse("unclosed-brace", "This { is never closed.", f"Add a }} after the name. {_ESCAPE_HINT}", brace, brace + 1)


def _literal(source: Any, shape: Type, value: Any) -> Template:
    return Template(source, shape, (), lambda _facts, _env: value)


def _joined(source: str, pieces: Sequence[str | Expression], *, spoken: bool = False) -> Template:
    expressions = tuple(piece for piece in pieces if isinstance(piece, Expression))
    if not expressions:
        return _literal(source, STRING, composed("".join(map(str, pieces))))

    def evaluate(facts: Facts, env: Env) -> str | Unknown:
        text, unknowns = "", []
        for piece in pieces:
            if isinstance(piece, str):
                text += piece
            elif type(value := piece.evaluate(facts, env)) is Unknown:
                unknowns.append(value)
            elif spoken and env.masked and overlaps(piece.reads, env.masked):
                text += "*" * len(to_text(value, env.zone))
            else:
                text += value if type(value) is str else to_text(value, env.zone)
            if len(text) > limits.COMPUTED_LENGTH:
                raise EvaluationError(f"The text would be longer than {limits.COMPUTED_LENGTH:,} characters.")
        return Unknown.among(unknowns) if unknowns else composed(text)

    return Template(source, STRING, expressions, evaluate)


def _gathered(source: Any, shape: Type, parts: Mapping[Any, Template]) -> Template:
    """An object, or a list, whose parts go by position."""

    def evaluate(facts: Facts, env: Env) -> Any:
        values, is_known = {}, True
        for key, part in parts.items():
            value = values[key] = part.evaluate(facts, env)
            if type(value) is Unknown:
                is_known = False
        if not is_known:
            return Unknown.among(values.values())
        return values if shape.kind == "object" else list(values.values())

    if expressions := tuple(expression for part in parts.values() for expression in part.expressions):
        return Template(source, shape, expressions, evaluate)
    return _literal(source, shape, evaluate({}, TIMELESS))
