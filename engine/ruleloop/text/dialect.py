"""Translating a pattern, as someone who knows Python or JavaScript writes it, into RE2's syntax for folded text."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from itertools import accumulate

from ruleloop.diagnostics import Problem, ProblemError
from ruleloop.text.folding import Folding

_ACCENTS = "[\u0300-\u036f\u1161-\u11ff\u3099\u309a\ufe0f\uff9e\uff9f]*"
_LITERAL = (
    r"\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}"
    r"|\\(?:[xu]\{0*(?:10|[0-9a-fA-F])?[0-9a-fA-F]{1,4}\}|x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}"
    r"|U00(?:10|0[0-9a-fA-F])[0-9a-fA-F]{4}|[tnvfr]|[^0-9A-Za-z])"
    rf"|[^\\]{_ACCENTS}"
)
_NAMED_CLASS = r"\\[dDsSwW]|\\[pP](?:\{[^}]*\}|[A-Z])"
_TOKEN = re.compile(
    r"(?P<look_around>\(\?<?[=!])"
    r"|(?P<back_reference>\\[1-9]|\\k<|\(\?P=)"
    r"|(?P<comment>\(\?\#[^)]*\))"
    r"|(?P<flags>\(\?[a-zA-Z-]+[:)])"
    r"|(?P<syntax>\(\?P?<\w+>|\(\?.|\{(?:\d+,?\d*|,\d+)\}|\\[AbBzZ]|[()|*+?^$])"
    r"|(?P<set>\[\^?+\]?+(?:\[:\^?[a-z]+:\]|\\.|[^\]\\])*+\])"
    rf"|(?P<named>{_NAMED_CLASS}|\.)"
    r"|(?P<spaces>\ +)"
    rf"|(?P<literal>(?!\[)(?:{_LITERAL}))"
    r"|(?P<unknown>\\?.)",
    re.DOTALL,
)
_MEMBER = re.compile(
    rf"(?P<named>{_NAMED_CLASS}|\[:\^?[a-z]+:\])|(?P<low>{_LITERAL})(?:-(?P<high>{_LITERAL}))?|\\.", re.DOTALL
)
_REPEAT = re.compile(r"(?P<optional>\*|\{0?,(?P<most>[1-9]\d*)?\})|\+|\{[1-9][\d,]*\}")

# Letters, digits and marks, block by block. `\pL` is exact, but so large that RE2 cannot compile `\w{1,500}` from it.
_WORD_RANGES = re.findall(
    "(.)-(.)",
    "0-9A-Z_-_a-zÀ-ÖØ-öø-\u0588\u05d0-\u05f2\u0620-\u0669\u066e-\u06d3\u06d5-\u0963\u0966-\u1fff\u2c00-\u2dff"
    "\u3005-\u3007\u3041-\u30fa\u30fc-\ud7ff\U00010000-\U0001bfff\U00020000-\U0003ffff",
)
# Text that has not been folded also has these letters and digits, and these spaces.
_WORD_VARIANTS = re.findall("(.)-(.)", "ª-ªµ-µº-º\uf900-\ufd3d\ufe70-\ufefc０-９Ａ-Ｚａ-ｚ\uff66-\uffdc")
_SPACE_RANGES = re.findall(
    "(?s)(.)-(.)",
    "\t-\r - \x85-\x85\xa0-\xa0\u1680-\u1680\u2000-\u200a\u2028-\u2029\u202f-\u202f\u205f-\u205f\u3000-\u3000",
)
_SPACE = "[:space:]"
# A range as wide as "！-～" is a list of characters, and each is folded. A wider one means "anything foreign".
_WIDEST_FOLDED_RANGE = 96


def _escape(code: int) -> str:
    return f"\\x{{{code:x}}}"


def _range(low: int, high: int) -> str:
    return f"{_escape(low)}-{_escape(high)}"


def _within(ranges: list[tuple[str, str]]) -> str:
    return "".join(_range(ord(low), ord(high)) for low, high in ranges)


def _outside(ranges: list[tuple[str, str]]) -> str:
    ends, starts = [-1, *(ord(high) for _, high in ranges)], [*(ord(low) for low, _ in ranges), 0x110000]
    return "".join(_range(end + 1, start - 1) for end, start in zip(ends, starts, strict=True) if start > end + 1)


_NAMED = {
    r"\d": r"\p{Nd}",
    r"\D": r"\P{Nd}",
    r"\s": _SPACE,
    r"\S": "[:^space:]",
    r"\w": _within(_WORD_RANGES),
    r"\W": _outside(_WORD_RANGES),
}
_NAMED_UNFOLDED = _NAMED | {
    r"\s": _within(_SPACE_RANGES),
    r"\S": _outside(_SPACE_RANGES),
    r"\w": _within(_WORD_RANGES + _WORD_VARIANTS),
    r"\W": _outside(sorted(_WORD_RANGES + _WORD_VARIANTS)),
}
_SPELLINGS = {r"\Z": r"\z"}
_CONTROLS = dict(zip("tnvfr", "\t\n\v\f\r", strict=True))

_UNSUPPORTED = {
    "look_around": (
        "A pattern cannot look ahead or behind.",
        r"Match the surrounding text too, and put (round brackets) around the part that you want, or use \b.",
    ),
    "back_reference": (
        "A pattern cannot refer back to an earlier group.",
        "Write out each possibility, with | between them.",
    ),
}


@dataclass(frozen=True, slots=True)
class Dialect:
    """`cell` is the syntax for one character of the text, around a `{}` that says which characters may be there.

    With no `folding`, the text is as it came, and each character of the pattern stands only for itself.
    """

    folding: Folding | None
    cell: str = "{}"

    def translate(self, source: str) -> str:
        tokens = [(token.lastgroup or "", token[0]) for token in _TOKEN.finditer(source)]
        return "".join(self._token(*token) for token in _with_repeats_in_group_one(tokens))

    @property
    def _folds_case(self) -> bool:
        return bool(self.folding and self.folding.folds_case)

    @property
    def _space(self) -> str:
        """What a typed space stands for. A filter sees through line breaks, but an extracted value ends at one."""
        return _SPACE if self._folds_case else "[:blank:]" if self.folding else " "

    def _token(self, kind: str, token: str) -> str:
        match kind:
            case "look_around" | "back_reference":
                raise ProblemError(Problem("unsupported-pattern", *_UNSUPPORTED[kind]))
            case "comment":
                return ""
            case "flags":
                return self._flags(token)
            case "spaces":
                return self._set("[ ]") if self.folding else self._literal(token)
            case "named":
                return self._either(self._run(" "), self.cell.format(".")) if token == "." else self._set(f"[{token}]")
            case "set":
                return self._set(token)
            case "literal":
                folded = self._fold(_unescape(token))
                return self._set("[ ]") if folded == " " else self._either(self._literal(folded))
            case "unknown" if token == "[":
                raise ProblemError(Problem("bad-pattern", "A [ is never closed.", r"For the bracket itself, write \[."))
            case "unknown":
                message = f"{token} has no meaning in a pattern."
                raise ProblemError(Problem("bad-pattern", message, r"For a backslash itself, write \\."))
            case _:
                return _SPELLINGS.get(token, token.replace("{,", "{0,"))

    def _flags(self, token: str) -> str:
        """Text is always Unicode, and where letter case is folded away, no flag can bring it back."""
        on, _, off = token[2:-1].replace("u", "").partition("-")
        off = off.replace("i", "") if self._folds_case else off
        flags = f"{on}-{off}" if off else on
        return f"(?{flags}{token[-1]}" if flags or token.endswith(":") else ""

    def _set(self, token: str) -> str:
        negated = token.startswith("[^")
        members = _Members()
        for member in _MEMBER.finditer(token[1 + negated : -1]):
            self._add(member, members)
        listed = "".join(members.syntax)
        if negated:
            one = self.cell.format(f"[^{listed}]" if listed else "(?s:.)")
            return self._either(one) if members.holds_space else self._either(self._run(" "), one)
        choices = [self._literal(folded) for folded in members.longer]
        if members.holds_space:
            choices.append(self._run(f"[{self._space}]"))
        return self._either(*choices, *([self.cell.format(f"[{listed}]")] if listed else []))

    def _add(self, member: re.Match[str], members: _Members) -> None:
        if not member["low"]:
            members.syntax.append((_NAMED if self.folding else _NAMED_UNFOLDED).get(member[0], member[0]))
            members.holds_space |= member[0] in (r"\s", r"\D", r"\W", _SPACE) or member[0].startswith((r"\p{Z", r"\pZ"))
            return
        characters = [_unescape(member["low"])]
        if member["high"]:
            low, high = ord(characters[0][0]), ord(_unescape(member["high"])[0])
            characters = [chr(code) for code in range(low, high + 1)] if high - low < _WIDEST_FOLDED_RANGE else []
            if not characters:
                members.syntax.append(_range(low, high))
                members.holds_space |= low <= ord(" ") <= high
        for folded in map(self._fold, characters):
            if len(folded) > 1:
                members.longer.append(folded)
            elif folded:
                # A space stands for more than itself, unless it is merely where a range begins.
                typed_space = folded == " " and not member["high"]
                members.syntax.append(self._space if typed_space else _escape(ord(folded)))
                members.holds_space |= folded == " "

    def _fold(self, text: str) -> str:
        return self.folding.apply(text)[0] if self.folding else text

    def _literal(self, folded: str) -> str:
        return "".join(self.cell.format(_escape(ord(character))) for character in folded)

    def _run(self, space: str) -> str:
        """Wherever one space may stand, so may a run of them."""
        return f"(?:{self.cell.format(space)})+" if self.folding else self.cell.format(space)

    def _either(self, *choices: str) -> str:
        return f"(?:{'|'.join(choices)})"


@dataclass(slots=True)
class _Members:
    """What a [set] holds: single characters in RE2's syntax, and those that fold to several, as "ß" does."""

    syntax: list[str] = field(default_factory=list)
    longer: list[str] = field(default_factory=list)
    holds_space: bool = False


def _with_repeats_in_group_one(tokens: list[tuple[str, str]]) -> list[tuple[str, str]]:
    r"""A repeated group keeps only its last round, so masking `(\d{4} ?){4}` would leave twelve digits showing."""
    marks = [token if kind in ("syntax", "flags") else "" for kind, token in tokens]
    start = next((at for at, mark in enumerate(marks) if mark == "(" or mark.endswith(">")), len(marks))
    depths = accumulate(mark.startswith("(") - mark.endswith(")") for mark in marks[start:])
    end = next((at for at, depth in enumerate(depths, start + 1) if not depth), len(marks))
    if end == len(marks) or not (repeat := _REPEAT.fullmatch(marks[end])):
        return tokens
    # With no rounds the group must still take no part, so that the whole match counts.
    rounds, closer = (f"{{1,{repeat['most'] or ''}}}", ")?") if repeat["optional"] else (repeat[0], ")")
    lazy = "?" * (marks[end + 1 : end + 2] == ["?"])
    ending = f"{rounds}{lazy}{closer}{lazy * (closer != ')')}"
    return [
        *tokens[:start],
        ("syntax", "((?:"),
        *tokens[start + 1 : end],
        ("syntax", ending),
        *tokens[end + 1 + len(lazy) :],
    ]


def _unescape(literal: str) -> str:
    if not literal.startswith("\\"):
        return literal
    if literal[1] not in "xuU":
        return _CONTROLS.get(literal[1], literal[1])
    # JavaScript spells a character beyond U+FFFF as two escapes.
    units = "".join(chr(int(digits, 16)) for digits in re.findall("[0-9a-fA-F]+", literal))
    return units.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")
