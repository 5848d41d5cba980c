"""The English grammar: where its pieces start, and the words round them."""

import re
from collections.abc import Iterable
from itertools import groupby
from operator import itemgetter

from ruleloop_plugins.times import digits, holidays
from ruleloop_plugins.times.english.rules import RULES, read_year
from ruleloop_plugins.times.english.spoilers import AFTER, BEFORE
from ruleloop_plugins.times.english.words import (
    ALONE,
    CARDINALS,
    MONTH,
    MONTHS,
    ORDINAL,
    ORDINALS,
    PERIODS,
    ROUGHLY,
    TO,
    UNIT,
    WEEKDAYS,
    any_of,
    number,
)
from ruleloop_plugins.times.phrases import Grammar, date


def _by_initial(patterns: Iterable[str]) -> str:
    """Any of the patterns, grouped by the letter that each starts with: `re` tries alternatives one by one."""
    groups = groupby(sorted(set(patterns)), key=itemgetter(0))
    return any_of([initial + any_of([each[1:] for each in group]) for initial, group in groups])


# How the first word of a piece may begin.
STEM = _by_initial((
    *CARDINALS, *ORDINALS, *MONTHS, *WEEKDAYS, *PERIODS,
    *(word for names in holidays.ENGLISH for word in re.findall("[a-z]{3,}", names) if word != "the"),
    *"""this current last previous next following past coming upcoming half quarter day week month year noon mid end eod
    early earlier late beginning start right just asap now tod tom ton tmr yesterday yday otd nite good per
    over under least most almost nearly
    utc gmt bst cest cet ist jst aest hkt sgt eastern pacific central""".split(),  # noqa: SIM905
    *(rf"{coast}[sd]?t\b" for coast in "ecmp"),
    r"q\d", r"st\b", r"am\b", r"pm\b", "as soon", "at (?=present|th[ei])", "on (?=this day)",
))  # fmt: skip
# Words that open a piece only before one of those.
_LEADS = ("the", "a", "an", "in", "for", "of", "i", "we", "you", "they", "he", "she")

GRAMMAR = Grammar(
    rules=RULES,
    whole=r"\b(?:{})(?:(?<![a-z0-9])|(?![a-z0-9]))",
    opening=rf"\b(?:\d|{STEM}|{_by_initial(_LEADS)} (?=\d|{STEM}|an? |another|only|{ROUGHLY}|{UNIT}))",
    glue=rf"(?:at|on|of|in|the|{ROUGHLY}|from|between|for|sometime)\b|\.? time:"
    r"|(?<=\b(?:mon|tue|wed|thu|fri|sat|sun))\.|(?<=mid)-",
    to=TO + "(?:the )?",
    also=r"(?:,? (?:or|and|&) |, ?|/)(?:on |at )?(?:the )?",
    bare_number=(
        rf"({ORDINAL}|\d\d?)(?:,? ({digits.YEAR}))?{ALONE}(?! (?:day )?(?:of )?{MONTH})",
        lambda day, year: date(None, number(day), read_year(year)),
    ),
    between=(r"\bbetween ", "(?!)"),
    since=(r"\bsince (?:the (?:year )?)?", "(?!)"),
    spoilers=(BEFORE, AFTER),
    clause=r"(?<=\w\w),|\b(?:and|but|or|so|because|since|when|while|then|if|that|which|to|for|from|of|about)\b|'s\b"
    r"|dinner|supper|night|evening",
    moving=r"\b(?:mov|chang|reschedul|postpon|switch|push|shift)(?:e|es|ed|ing)?\b",
    past=r"(?:was|were|did|had|ago|been|went|came|got|made|bought|paid|sent|took|left|met|saw|said|told|lost|spent"
    r"|gave|born|spoke|withdrew|(?=[a-z]{2,12}ed)(?<!be )(?<!the )(?<!my )(?<!our )(?<!their )(?<!\ba )(?<!\ban )"
    r"(?!need|speed|expected|scheduled|booked|supposed|closed)[a-z]{2,12}ed)"
    r"(?:n'?t)?",
    future=r"will|won't|shall|going to|gonna|let'?s|book|schedule|reserve|remind|arrange|due|expected"
    r"|arriv(?:e|es|ing)|'ll",
)
