"""The slips that people make in YAML, by name. A parser only says where it gave up; this says why."""

from __future__ import annotations

import re
from dataclasses import dataclass

from ruleloop.diagnostics import Problem
from ruleloop.ruleset.reading.drafts import quoted

TAB = Problem("tab", "There is a tab here, and YAML allows only spaces.", "Replace every tab with spaces.")
WIDE_SPACE = Problem(
    "full-width-space",
    "There is a full-width or non-breaking space here, which YAML does not take for a space.",
    "Switch to English input, and type ordinary spaces.",
)
WIDE_COLON = Problem(
    "full-width-colon", 'The colon after this key is a full-width "：".', 'Write ":" and a space, as in "name: value".'
)
WIDE_COMMA = Problem(
    "full-width-comma",
    "A full-width comma does not separate items.",
    'Write "," between items. If this is all one item, put it in quotes.',
)
MISSING_SPACE = Problem("missing-space", "There is no space after this key's colon.", 'Write it as "name: value".')
UNQUOTED_BRACES = Problem(
    "unquoted-braces",
    'Without quotes, YAML takes this "{" for the start of a group of keys.',
    'Put the whole value in quotes, as in "{name}" or "Hello {name}".',
)
PARTLY_QUOTED = Problem(
    "partly-quoted",
    "This value starts with a quote, so YAML expects it to end at the next one.",
    "Put the whole value in the other kind of quotes, as in '\"urgent\" IN tags'.",
)
UNCLOSED_QUOTE = Problem("unclosed-quote", "This quote is never closed.", "Add the closing quote.")
COLON_IN_TEXT = Problem(
    "colon-in-text",
    'YAML takes the ":" in this value for the start of another key.',
    'Put the whole value in quotes, as in "Note: we are closed". If it is a key, give it a line of its own.',
)
BAD_ESCAPE = Problem(
    "bad-escape",
    "Inside double quotes, a backslash starts a special character, and this is not a valid one.",
    "Use single quotes, in which a backslash is ordinary: '\\d+'.",
)
_UNCLOSED_BRACKET = Problem(
    "unclosed-bracket",
    'What starts with "[" or "{" here is not closed as YAML expects.',
    "Check its brackets and commas, and put any item that holds , : [ ] { } or # in quotes.",
)
_MISSING_COLON = Problem(
    "missing-colon", "This line is neither a key nor an item of a list.", 'Write "key: value", or start it with "- ".'
)
_BULLET = Problem(
    "yaml-syntax", "YAML does not take this for the start of an item.", 'Type a hyphen and a space: "- ".'
)
_FENCE = Problem("yaml-syntax", "This line is left over from the page that the text was copied from.", "Remove it.")
_INDENTATION = Problem(
    "bad-indentation",
    "This line does not line up with the lines above it.",
    "Start keys that belong together in the same column, and check that the line above has its colon.",
)

WIDE_SPACES = "\u3000\xa0\u2002\u2003"

_LONGEST_TYPED_LINE = 5_000

_LEAD = re.compile(r" *(?:- +)*")
_KEY = re.compile(r"""(?:"[^"]*"|'[^']*'|[^\s"'{\[#](?:(?!: ).)*+): +""")
_SLIPPED_COLON = re.compile(rf"(?![\d.]+:)[\w.]++ *(?:(：[ {WIDE_SPACES}]?)|(:[{WIDE_SPACES}])|(:)(?![/ ]|$))")
_SLIPPED_BULLET = re.compile(r"(?:[–—－•] *|-)(?=\w++: )")
_WHOLE_QUOTE = re.compile(r""""(?:\\.|[^"\\])*+"|'(?:''|[^'])*+'""")
_WIDE_COMMA = re.compile(r"""(?<=["'\]}])，|，(?= *(?:["'\[{]|[\w.]++: ))""")


@dataclass(frozen=True, slots=True)
class Slip:
    """A cause at an offset in its line.

    `mended` is the line that was surely meant, and `spoilt` says that only the value from `offset` on is at fault.
    Either lets reading go on, to find the other errors.
    """

    problem: Problem
    offset: int
    mended: str | None = None
    spoilt: bool = False


def special_start(text: str) -> Problem:
    hint = "Put the whole value in quotes."
    if text.startswith("!"):
        hint = 'In a condition, write NOT, as in "NOT vip". Otherwise put the whole value in quotes.'
    return Problem("needs-quotes", f"YAML gives a special meaning to a value that starts with {quoted(text[0])}.", hint)


def slipped_colon(text: str, start: int = 0) -> Slip | None:
    """For text that was meant as `key: value`, and that YAML doesn't read so."""
    match = _SLIPPED_COLON.match(text, start)
    if not match or not match.lastindex:
        return None
    at = match.start(match.lastindex)
    problem = (WIDE_COLON, WIDE_SPACE, MISSING_SPACE)[match.lastindex - 1]
    return Slip(problem, at, mended=f"{text[:at]}: {text[match.end() :]}")


def slip_in(line: str, stopped_at: int | None) -> Slip | None:
    """What is wrong with a line near which the parser gave up: at the offset `stopped_at`, if on this very line."""
    if len(line) > _LONGEST_TYPED_LINE:
        return None
    start = _end_of(_LEAD, line, 0)
    if odd := re.match(rf"-?([\t{WIDE_SPACES}])", line[start:]):
        return Slip(TAB if odd[1] == "\t" else WIDE_SPACE, start + odd.start(1))
    if line.startswith("```"):
        return Slip(_FENCE, 0, mended="")
    if bullet := _SLIPPED_BULLET.match(line, start):
        return Slip(_BULLET, start, mended=f"{line[:start]}- {line[bullet.end() :]}")
    if stopped_at is not None and line.startswith("\t", stopped_at):
        return Slip(TAB, stopped_at, mended=line.replace("\t", " "))
    return slipped_colon(line, start) or _slip_in_value(line, _end_of(_KEY, line, start), stopped_at)


def general_cause(context: str, complaint: str) -> Problem:
    """The parser's complaint in plainer words, for when no slip is recognised."""
    if "escape" in complaint or "hexdecimal" in complaint:
        return BAD_ESCAPE
    if "quoted scalar" in context:
        return UNCLOSED_QUOTE
    if "flow" in context:
        return _UNCLOSED_BRACKET
    if "simple key" in context:
        return _MISSING_COLON
    if "block" in context or "not allowed here" in complaint or "document start" in complaint:
        return _INDENTATION
    return Problem("yaml-syntax", f"This is not valid YAML: {complaint}.", "If it is text, put it in quotes.")


def _slip_in_value(line: str, start: int, stopped_at: int | None) -> Slip | None:
    value = line[start:]
    if value.startswith(("'", '"')):
        end = _end_of(_WHOLE_QUOTE, line, start)
        if end == start:
            return Slip(UNCLOSED_QUOTE, start)
        return Slip(PARTLY_QUOTED, start, spoilt=True) if re.match(r" *[^ #:,\]}]", line[end:]) else None
    if re.match(r"\{\{|\{[^{}:]*\}", value):
        return Slip(UNQUOTED_BRACES, start, spoilt=True)
    if value.startswith(("[", "{")):
        return _slip_in_brackets(line, start, stopped_at)
    if stopped_at is None:
        return None
    if re.match(r"[!@`%,]|[-?] |[>|](?![-+\d]* *(#|$))|[*&](?![\w-]+( |$))|\*\S+ +[^ #]", value):
        return Slip(special_start(value), start, spoilt=True)
    if line.startswith(":", stopped_at) and stopped_at >= start and line[:start].rstrip().endswith(":"):
        return Slip(COLON_IN_TEXT, start, spoilt=True)
    return None


def _slip_in_brackets(line: str, start: int, stopped_at: int | None) -> Slip | None:
    if stopped_at is None or stopped_at < start:
        return None
    outside_quotes = _WHOLE_QUOTE.sub(lambda match: '"' * len(match[0]), line)
    if comma := _WIDE_COMMA.search(outside_quotes, start):
        return Slip(WIDE_COMMA, comma.start(), mended=f"{line[: comma.start()]},{line[comma.end() :]}")
    if re.match(r"\[[^\[\]]*\] *[^ #,\]}]", outside_quotes[start:]):
        return Slip(special_start("["), start, spoilt=True)
    if braces := re.compile(r"\{[^{}:]*\}").search(outside_quotes, start):
        return Slip(UNQUOTED_BRACES, braces.start())
    return Slip(COLON_IN_TEXT, stopped_at) if line.startswith(":", stopped_at) else None


def _end_of(pattern: re.Pattern[str], line: str, start: int) -> int:
    match = pattern.match(line, start)
    return match.end() if match else start
