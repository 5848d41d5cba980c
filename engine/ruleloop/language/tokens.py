"""Cutting a condition into tokens, in whichever spelling it was typed."""

from __future__ import annotations

import re
from collections.abc import Iterable
from datetime import tzinfo
from typing import Any, NamedTuple, NoReturn

from ruleloop.diagnostics import Problem, ProblemError
from ruleloop.language.moments import read_moment
from ruleloop.language.numbers import read_number
from ruleloop.language.types import Scope, Type
from ruleloop.language.values import composed, show


class Token(NamedTuple):
    """`kind` is "name", "literal", "end", or the canonical spelling of a keyword or sign."""

    kind: str
    value: Any
    start: int
    end: int


QUOTES = "\"'＂＇“”‘’「『"
STRING_PATTERN = "|".join(
    [
        *(rf"{mark}(?:[^{mark}\\]|\\.|{mark}{mark})*+{mark}" for mark in "\"'＂＇"),
        *(rf"[{marks}](?:[^{marks}\\]|\\.)*+[{marks}]" for marks in ("“”", "‘’", "「」", "『』")),
    ]
)

# One character for one, so that offsets hold. Quoted text is taken from the original.
_NARROW = {
    **{code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F) if chr(code) not in "＂＇＼"},
    **str.maketrans("、。【】×÷−–≧≦⩾⩽", ",.[]*/--≥≤≥≤"),
    **dict.fromkeys(map(ord, "\u200b\u2060\ufeff\u200e\u200f"), ord(" ")),
}
_LETTER = rf"[^\s\x00-/:-@\[-^`{{-\x7f{QUOTES}」』≥≤≠]"
_CLOCK = r"(?:[T ]\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:?\d\d)?)?"
_TOKEN = re.compile(
    rf"""\s*+(?:
      (?P<name>(?!\d|[rR]["']){_LETTER}{{1,200}})
    | (?P<foreign>===|!==|=>|=<|\*\*|//|<<|>>|&&?|\|\|?|!(?!\s*=))
    | (?P<sign>[<>!=]=|<>|[-+*/%<>=≥≤≠()\[\],]|\.(?!\d))
    | (?P<string>(?:[rR](?=["']))?(?:{STRING_PATTERN}))
    | (?P<moment>(?:\d{{4}}-\d\d?-\d\d?|(?:19|20)\d\d/\d\d?/\d\d?|\d\d?[-/]\d\d?[-/]\d{{4}}|\d{{4}}年\d\d?月\d\d?[日号])
        (?![\d.]){_CLOCK})
    | (?P<number>(?:\d+(?:_\d+)*(?:\.\d+)?|\.\d+)(?:[eE][+-]?\d+)?)
    | (?P<end>\Z)
    | (?P<stray>.)
    )""",
    re.VERBOSE | re.DOTALL,
)
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|.)|([\"'＂＇])\2", re.DOTALL)
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "f": "\f", **{mark: mark for mark in f"\\{QUOTES}」』"}}

_SIGNS = {"==": "=", "<>": "!=", "≠": "!=", "≥": ">=", "≤": "<="}
_KEYWORDS = {word: word for word in ("and", "or", "not", "in", "is", "between", "if", "else", "for", "null")}
_KEYWORDS["none"] = "null"
_TRUTHS = {"true": True, "false": False}
_CONNECTIVES = {"并且": "and", "而且": "and", "且": "and", "或者": "or", "或": "or", "非": "not"}
_CONNECTIVE = re.compile("|".join(_CONNECTIVES))
_JOINER = re.compile("(?=并且|而且|且|或)")
_ENDS_A_VALUE = frozenset({"name", "literal", "null", ")", "]"})

_ADVICE = {
    mark: advice
    for marks, advice in {
        "& &&": "Write AND.",
        "| ||": "Write OR.",
        "! ~": "Write NOT.",
        "===": "Write =.",
        "!==": "Write !=.",
        "=>": "Write >=.",
        "=<": "Write <=.",
        "** ^": "There are no powers. Multiply instead.",
        "//": "Write floor(a / b).",
        ";": "Join conditions with AND or OR.",
        "#": "Put a comment on a line of its own, outside the condition.",
        "{ }": "Write the field's name without braces here.",
        "$": "Write the name or the amount without it.",
        "?": "Write A if CONDITION else B.",
        ":": "There are no formats or slices. For decimals write round(x, 2), and put a time of day in quotes.",
    }.items()
    for mark in marks.split()
}


def refuse(code: str, message: str, hint: str, start: int, end: int) -> NoReturn:
    raise ProblemError(Problem(code, message, hint, start, end))


def tokenize(text: str, scope: Scope, zone: tzinfo) -> list[Token]:
    """`scope` tells a name that holds 且, 或 or 非 from names joined by one."""
    narrow = text if text.isascii() else text.translate(_NARROW)
    tokens: list[Token] = []
    end = 0
    while found := _TOKEN.match(narrow, end):
        group = found.lastgroup or ""
        start, end = found.span(group)
        spelt = found[group]
        if group == "name":
            token = _word(spelt, start, tokens, scope)
            end = token.end
        elif group == "sign":
            token = Token(_SIGNS.get(spelt, spelt), None, start, end)
        elif group == "string":
            token = Token("literal", _unquoted(narrow[start] + text[start + 1 : end]), start, end)
        elif group == "end":
            break
        elif group in ("number", "moment"):
            token = Token("literal", _number_or_moment(group, spelt, zone, start), start, end)
        else:
            _refuse_stray(spelt, start, len(text))
        tokens.append(token)
    last = tokens[-1] if tokens else Token("end", None, 0, 0)
    return [*tokens, Token("end", None, last.start, last.end)]


def _word(word: str, start: int, before: list[Token], scope: Scope) -> Token:
    is_key = bool(before) and before[-1].kind == "."
    if not word.isascii() and _CONNECTIVE.search(word):
        word = _first_word(word, before, scope)
        if word in _CONNECTIVES and not is_key:
            return Token(_CONNECTIVES[word], None, start, start + len(word))
    end = start + len(word)
    if not is_key:
        folded = word.lower()
        if folded in _KEYWORDS:
            return Token(_KEYWORDS[folded], None, start, end)
        if folded in _TRUTHS:
            return Token("literal", _TRUTHS[folded], start, end)
    return Token("name", composed(word), start, end)


def _first_word(run: str, before: list[Token], scope: Scope) -> str:
    """Chinese has no spaces. Where a value is due, the longest declared name wins over a connective."""
    previous = before[-1].kind if before else ""
    connective = _CONNECTIVE.match(run)
    if connective and previous in _ENDS_A_VALUE:
        return run[0] if run.startswith("或者") and _is_named(run[1:], scope) else connective[0]
    candidates = _candidates(run)
    for name in reversed(candidates):
        if _has_key(_owners(before, scope), name) if previous == "." else name in scope:
            return name
    return connective[0] if connective and previous != "." else candidates[0]


def _candidates(run: str) -> list[str]:
    return [*(run[: joiner.start()] for joiner in _JOINER.finditer(run, 1)), run]


def _is_named(run: str, scope: Scope) -> bool:
    return any(name in scope for name in _candidates(run))


def _owners(before: list[Token], scope: Scope) -> Iterable[Type]:
    """The types that may hold the key after a dot: the field at the head of the path, if it is one, or else any."""
    at = len(before) - 1
    while at >= 2 and before[at - 2].kind == ".":
        at -= 2
    head = before[at - 1].value
    return [scope[head]] if head in scope else scope.values()


def _has_key(types: Iterable[Type], name: str) -> bool:
    return any(
        name in owner.keys or _has_key([owner.items] if owner.items else owner.keys.values(), name) for owner in types
    )


def _unquoted(quoted: str) -> str:
    """A backslash that starts no escape stays, so that a pattern reads as typed."""
    if quoted[0] in "rR":
        return composed(quoted[2:-1])

    def unescape(found: re.Match[str]) -> str:
        if found[2]:
            return found[2] if found[2] == quoted[0] else found[0]
        return chr(int(found[1][1:], 16)) if len(found[1]) > 1 else _ESCAPED.get(found[1], found[0])

    return composed(_ESCAPE.sub(unescape, quoted[1:-1]))


def _number_or_moment(group: str, spelt: str, zone: tzinfo, start: int) -> Any:
    end = start + len(spelt)
    if group == "number" and spelt[0] == "0" and spelt[1:2].isdigit():
        hint = "Write a large number without commas, like 10000, and put a code in quotes."
        refuse("bad-number", f"A number does not start with 0, as {show(spelt)} does.", hint, start, end)
    if len(spelt) < 19 and spelt.isdigit():
        return int(spelt)
    try:
        return read_number(spelt.replace("_", "")) if group == "number" else read_moment(spelt, zone)
    except ValueError as advice:
        what = "number" if group == "number" else "date"
        refuse(f"bad-{what}", f"{show(spelt)} cannot be read as a {what}.", str(advice), start, end)


def _refuse_stray(mark: str, start: int, text_end: int) -> NoReturn:
    if mark in f"{QUOTES}rR":
        hint = "End the text with the same kind of quote that starts it."
        refuse("unclosed-quote", "This quoted text is never closed.", hint, start, text_end)
    advice = _ADVICE.get(mark, "Remove it, or put it in quotes if it is text.")
    refuse("bad-syntax", f"{show(mark)} is not part of the language.", advice, start, start + len(mark))
