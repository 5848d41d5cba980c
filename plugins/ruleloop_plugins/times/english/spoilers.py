"""Words before or after an English phrase that change its meaning in a way that is not read."""

from ruleloop_plugins.times.english.words import (
    ALONE,
    CARDINALS,
    HOUR,
    MERIDIEM,
    NUMBER,
    NUMERAL,
    PERIOD,
    ROUGHLY,
    TO,
    any_of,
)

_QUALIFIERS = any_of([
    # open ends and exceptions
    "before|after|by|till?|until|than|within|prior to|up to|as (?:early|late) as|starting(?: from)?|beginning|as of",
    "every|each|other|except|not",
    # another one, or a part of it
    "early|earlier|late|later|mid|next|last|previous|following|preceding|past|coming|that|same",
    "(?:end|start|beginning|middle|rest|half|part|ahead|week|weekend|days?|weeks|months?|quarter|eve) of",
    r"\d+(?:st|nd|rd|th) of|week (?:commencing|ending)|w/c|(?:this|same) time|first thing",
    "(?:[a-z]*day|night|sleep|week|month|year|decade|hour|minute)s? from",
    # another calendar
    "lunar|chinese|orthodox|canadian|indian|mexican|fiscal|school|financial|holy",
    # no time at all
    r"happy|merry|version|ver|v|no\.|(?:ratio|score|odds)(?: is| was| are| of)?|size|verse|chapter|usa",
    "hundred|thousand|(?:look(?:s|ed|ing)?|priced|valued|rated|capped|stands?|stood|retir(?:e|ed|ing)) at",
])  # fmt: skip

BEFORE = any_of([
    rf"\b{_QUALIFIERS}[ -](?:(?:on|in|the|year|around|about) ){{0,2}}|[<>]=? ?",
    # a clock time that was not read
    rf"\b(?:to |half |\d\d?-)(?:\d\d?|{any_of(CARDINALS[:12])}) |\bhalf {HOUR} on |\dish ",
    rf"\b(?:back|at|around|about|say) {NUMERAL}(?: {NUMERAL})? (?:on )?",
    rf"\b(?:do|try|meet|come|leave|make it|starts?) {HOUR} (?:on )?",
    # a day that was not read, or is misspelt
    r"\b(?:on \d\d?,|(?:on \d\d?|\d\d?[./-]\d\d?\.?|20\d{6}) at) |\bweek \d\d?,? (?:on )?|\d(?:st|nd|rd|th) ",
    r"\b(?:this|that|same) day |\b(?:mo|tu|we|th|fr|sa|su)[a-z]{0,6}day,? at ",
    # the last digits of a number
    r"\b(?:card|visa|mastercard|amex|number|phone|account|id|one)(?: that| which)? end(?:s|ing) in ",
    # a length that was not read
    r"\b(?:weeks|fortnight) |(?:decades?|century|centuries|quarters?) (?:and|of) ",
])  # fmt: skip

AFTER = any_of([
    # open ends and repeats
    r" (?:or|and) (?:later|earlier|after|before|so)\b| (?:onwards?|at the (?:latest|earliest)|to date)",
    rf"(?<=[a-z]) (?:before|after|by|till?|until) ?\d| (?:every|each|daily|{PERIOD}s)",
    # another one
    r" (?:week|weekend|fortnight|eve)\b| after next| before last| (?:next|last)(?:$|[.,!?])",
    r"(?<=day)(?<!today)(?<!yesterday) (?:before|after)\b| of (?:\d\d|(?:the )?week)\b",
    r"(?:(?<=week)|(?<=month)|(?<=year)|(?<=days)|(?<=weeks)|(?<=months)|(?<=hours)|(?<=quarter)) "
    r"(?:of|after|before|from|since|prior)\b",
    # another zone
    r" (?!(?:any|some|this|that|what|the|a|on|in|at|my|is|next|last|first|local)\b)(?:new )?[a-z]{2,12} time\b"
    r"(?<!delivery time)",
    r"(?<=\d) ?[+-]\d\d:?00\b(?<!-\d\d:00)",
    # a number that counts nothing, and so is a year or a clock time that was not read
    rf",? (?:(?:at|around|about|of|in) ){{0,2}}{NUMERAL}(?:[ -]{NUMERAL}){{0,3}}(?:ish)?(?:$|[.!?](?!\d))",
    r"[/:_]\d|[,;]\d\d(?!\d| ?[a-z:/])|;\d\d ?[ap]m| (?:nineteen|two thousand)\b",
    rf" (?:at|@) ?\d| at {any_of(CARDINALS[1:12])}\b| \d\d?(?:ish|h|[apms]\b)| {NUMERAL} ?{MERIDIEM}",
    rf",? (?:(?:at|{ROUGHLY}|maybe|perhaps|probably|say|like) ){{1,2}}(?:{HOUR}{ALONE}|(?:a )?quarter\b)",
    rf",? (?:\d\d?{TO}\d\d?|(?:five|ten|twenty|twenty[ -]five) (?:to|of|till?) {HOUR}){ALONE}|(?<=day) \d\d?\.\d",
    # a time of day in words that are not read
    rf" (?:early|late) {PERIOD}|,? (?:(?:at|around|about) )?(?:the )?(?:(?:this|same) time|half"
    r"|lunch ?time|dinner ?time|dawn|dusk|sunrise|sunset|cob|(?:end|close) of business|first thing)\b",
    # the rest of a length
    rf" and (?:a half|\w+ quarters?|{NUMBER} min)| or two\b",
    # no time at all
    r" (?:gifts?|presents?|cards?|trees?|sales?|eggs?|costumes?|deals?|lights|(?:aspect )?ratio)\b",
])  # fmt: skip
