"""Whether the words around a name, a number or a time rule it out."""

from __future__ import annotations

import re

from ruleloop.text import fold

_CLAUSE_CHARACTERS = 80
_INSTEAD = r"\b(?:(?:any|every)\w*(?: \w+)? but|all but|other than|rather than|instead of|apart from|except(?: for)?)"
_NEGATION = re.compile(
    rf"(?:(?:\b(?:not|no|never|neither|nor|without)|n't|{_INSTEAD})\b|除了|[不没未非无别])"
    r"(?:(?!\bbut\b|而是)[^,.;!?。、])*$"
)
# These hold a word for "no", and deny nothing.
_IDIOM = re.compile(r"\bno (?:problem|worries)\b|不好意思|要不(?!要)然?|不如|不错|没问题|非常|特别|未来")
# Only right before a name: "I don't want the iPhone" is still about the iPhone, and "not the iPhone" is not.
_DENIAL = re.compile(rf"(?:(?:^|[,.;。] ?|\b(?:but|and|is|s) )not|{_INSTEAD})(?: the| an?| my)?$|(?<!是)不是$|除了$")
_REFUSAL = re.compile(
    r"(?: (?:is|'s|would be|will be|i am|i'm|we are|we're|i|we|it|does|will|would))*"
    r" ?(?:not\b(?! only| a problem| until)|\w+n['’]t\b|cannot\b|no good|busy|bad\b|impossible|too \w+|out\b|away\b)"
    r"|(?:我们?|就|也|都|可能|恐怕|好像|家里)*(?:不(?!错|见不散)|没(?!有?问题|事|关系)|有事|太[早晚迟赶]|来不[及了]|很忙)"
    r"|以外|之外|除外",
    re.IGNORECASE,
)


def is_negated(text: str, start: int) -> bool:
    """Whether its clause denies what starts here: "I can't do Friday", "any day but Friday"."""
    return bool(_NEGATION.search(_IDIOM.sub("", _before(text, start))))


def is_denied(text: str, start: int) -> bool:
    """Whether the name that starts here is not the one meant."""
    return bool(_DENIAL.search(_before(text, start)))


def is_refused(text: str, end: int) -> bool:
    """Whether the words after a time rule it out: "tomorrow doesn't work", 明天不行."""
    return bool(_REFUSAL.match(text, end))


def _before(text: str, start: int) -> str:
    return fold(text[max(0, start - _CLAUSE_CHARACTERS) : start]).replace("’", "'")
