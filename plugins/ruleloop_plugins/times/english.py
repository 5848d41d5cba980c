"""The English grammar."""

import re
from collections.abc import Iterable
from functools import partial
from itertools import groupby
from operator import itemgetter

from ruleloop_plugins.times import digits, holidays
from ruleloop_plugins.times.phrases import (
    AFTERNOON,
    AM,
    EVENING,
    FUTURE,
    MORNING,
    NIGHT,
    NOW,
    PAST,
    PM,
    UNREADABLE,
    Grammar,
    Phrase,
    Rule,
    date,
    full_year,
    length,
)

_CARDINALS = """one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
    seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety""".split()  # noqa: SIM905
_ORDINALS = """first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth fourteenth
    fifteenth sixteenth seventeenth eighteenth nineteenth twentieth thirtieth""".split()  # noqa: SIM905
_VALUES = {
    word: value
    for words in (_CARDINALS, _ORDINALS)
    for word, value in zip(words, [*range(1, 20), *range(20, 100, 10)], strict=False)
} | {"a": 1, "an": 1, "quarter": 15, "half": 30, "last": -1}
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_WEEKDAYS = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
_UNITS = {"mo": "month", "mi": "minute", "f": "fortnight", "y": "year", "w": "week", "d": "day", "h": "hour"}
_PERIODS = {"morning": MORNING, "afternoon": AFTERNOON, "evening": EVENING, "night": NIGHT}
_WAYS = {"this": 0, "current": 0, "last": PAST, "previous": PAST, "past": PAST}
_PARTS = {"early": "early", "beginning": "early", "start": "early", "mid": "mid", "middle": "mid"}


def _any(words: list[str]) -> str:
    return f"(?:{'|'.join(words)})"


def _by_initial(patterns: Iterable[str]) -> str:
    """Any of the patterns, which start with a letter. It is tested once, since `re` tries alternatives one by one."""
    groups = groupby(sorted(set(patterns)), key=itemgetter(0))
    return _any([initial + _any([each[1:] for each in group]) for initial, group in groups])


def _after(words: str) -> str:
    return _any([rf"(?<=\b{word} )" for word in words.split("|")])


ONES, TENS = _any(_CARDINALS[:9]), _any(_CARDINALS[19:])
TEN_UP = rf"(?:{TENS}(?:[ -]{ONES})?|{_any(_CARDINALS[9:19])})\b"
NUMBER = rf"(?:(?<!\d[.,])\d{{1,4}}|(?<!hundred )(?<!hundred and )(?<!thousand and )(?:{TEN_UP}|{ONES}\b))"
ORDINAL = rf"(?:\d\d?(?:st|nd|rd|th)|(?:(?:twenty|thirty)[ -]?)?{_any(_ORDINALS)})\b"
DAY = rf"(?:{ORDINAL}|\d\d?(?!\d)|{TEN_UP}|{ONES}\b)"
HOUR = rf"(?:[01]?\d|2[0-4]|{_any(_CARDINALS[:12])})"
MINUTE = rf"(?:{TEN_UP}|oh? {ONES})"
MERIDIEM = r"(?:[ap]\. ?m\b\.?|[ap] ?m\b)"
MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?"
    r"|nov(?:ember)?|dec(?:ember)?)(?![a-z])"
)
WEEKDAY = r"(?:(?:mon|tues|wednes|thurs|fri|satur|sun)day|mon|tues?|weds?|thu(?:rs?)?|fri|sat|sun)\b"
PERIOD = _any(list(_PERIODS))
UNIT = r"(?:(?:year|yr|month|fortnight|week|wk|day|hour|hr|minute|min|second|sec)s?|(?<=\d)h)\b"
AMOUNT = rf"(?:half an? {UNIT}|(?:\d{{1,3}}\.\d\d?|{NUMBER}|an?)(?: and a half)? ?{UNIT}(?: and a half)?)"
LENGTH = rf"{AMOUNT}(?:,? (?:and )?{AMOUNT}){{0,3}}"
WHICH = r"(this|current|last|previous|next|following|(?:this )?(?:past|coming|upcoming))"
TO = r"(?: ?[-~] ?| (?:to|till?|until|through|thru) )"
YEAR = rf"(?:{digits.YEAR}|'\d\d|(?:nineteen|twenty) {TEN_UP}|two thousand(?: (?:and )?(?:{TEN_UP}|{ONES}))?)"
COUNTED = rf"(?:{UNIT}|people|persons|times|items|miles|km|dollars|euros|pounds|usd|eur|gbp|percent|points)\b"
IN_YEAR = rf"(?:(?:, ?| of | in |(?<=\b[a-z]{{3}})\. |[ /.-]| ,  ?)({YEAR})(?! {COUNTED}|\.\d|:\d\d(?!:\d\d:)))?"
# What follows a number that counts nothing: "at 5 on Friday", but not "at 5 stores".
ALONE = (
    r"(?= ?(?:$|[^\w\s%$€£/:.,'-]|[.,:](?!\d)|- |\n)| (?:at|on|in|to|or|and|but|so|if|for|with|from|till?|until"
    r"|through|around|between"
    r"|please|pls|then|instead|sharp|i|we|you|it|is|was|works?|would|will|when|because|that|this|next|last|today|tonight"
    rf"|tomorrow|yesterday|{WEEKDAY})\b)"
)
NUMERAL = rf"(?:\d[\d.:/h-]{{0,12}}|(?:{_any(_CARDINALS)}|oh|hundred|thousand)\b)"
ZONE = r"utc|gmt|[ecmp][sd]?t\b|bst|cest|cet|ist|jst|aest|hkt|sgt|(?<=[m\d] )(?:eastern|pacific|central)"
NOT_CLOCK = rf"(?![:.]\d\d(?!\d)| ?{MERIDIEM}| o'?clock| {COUNTED}|%|,\d{{3}}(?!\d))"


def number(words: str) -> int:
    if written := re.match(r"\d+", words):
        return int(written[0])
    return sum(_VALUES.get(word, 0) for word in re.findall("twenty|thirty|[a-z]+", words))


def _year(words: str | None) -> int | None:
    if not words:
        return None
    century, _, rest = words.partition(" ")
    if not rest:
        return full_year(int(words.lstrip("'")))
    return number(rest) + (1900 if century == "nineteen" else 2000)


def _date(month: str, day: str | None, year: str | None = None) -> Phrase:
    return date(_MONTHS.index(month[:3]) + 1, number(day) if day else None, _year(year))


def _weekday(name: str) -> int:
    return _WEEKDAYS.index(name[:3])


def _way(which: str) -> int:
    return _WAYS.get(which.split()[-1], FUTURE)


def _which(phrase: Phrase, which: str | None) -> Phrase:
    """With "this", "last" or "next" before the name of a month or a holiday."""
    if which and not _way(which):
        return phrase._replace(relative=("year", 0))
    return phrase._replace(way=_way(which) if which else None)


def _which_weekday(which: str, name: str) -> Phrase:
    if which.endswith(("past", "coming")):
        return Phrase(weekday=_weekday(name), way=_way(which))
    return Phrase(weekday=_weekday(name), relative=("week", _way(which)) if _way(which) else None)


def _holiday(which: str | None, name: str, year: str | None) -> Phrase:
    holiday = next(phrase for names, phrase in holidays.ENGLISH.items() if re.fullmatch(names, name))
    return _which(holiday, which)._replace(year=_year(year))


def _length(field: str, way: int, words: str) -> Phrase:
    amounts = []
    for amount in re.findall(AMOUNT, words):
        count, unit = re.split(f" ?({UNIT})", amount)[:2]
        whole = 0 if count.startswith("half") else _amount(count.removesuffix(" and a half"))
        amounts.append((whole + 0.5 * ("half" in amount), _UNITS.get(unit[:2]) or _UNITS.get(unit[0], "second")))
    return length(field, way, amounts)


def _amount(words: str) -> float:
    return float(words) if words[0].isdigit() else number(words)


def _clock(hour: str, minute: str | None = None, meridiem: str | None = None, *, weak: bool | None = None) -> Phrase:
    phrase = digits.clock(hour if hour.isdigit() else str(number(hour)), minute and str(number(minute)))
    if meridiem:
        return phrase._replace(meridiem=AM if meridiem[0] == "a" else PM)
    return phrase._replace(weak=weak)


def _near_hour(minutes: str, side: str, hour: str, meridiem: str | None) -> Phrase:
    count = number(minutes.removeprefix("a "))
    if side in ("past", "after"):
        return _clock(hour, str(count), meridiem)
    if number(hour) == 12 and meridiem:  # ten to 12 pm is in the morning
        meridiem = "p" if meridiem[0] == "a" else "a"
    return _clock(str(number(hour) - 1 or 12), str(60 - count), meridiem)


def _day(offset: int) -> Phrase:
    return Phrase(relative=("day", offset))


# Words that look like times, or like times that are read, and must not be taken for them.
_DECOYS: tuple[Rule, ...] = (
    (rf"(?:i|we|you|they|he|she) (?:may|march|sat|wed)|for now|now on|good {PERIOD}", lambda: None),
    (rf"(?:over|under|least|most|almost|nearly|of|{NUMBER} (?:or|to)|\d{{1,3}} ?-) ?{LENGTH} "
     rf"(?:ago|back|later|from now)",
     lambda: UNREADABLE),
    (rf"for {LENGTH},? (?:from|after|before)|(?:a|per|the following|the previous|the last(?! \w+ (?:of|in))) {WEEKDAY}",
     lambda: UNREADABLE),
    (rf"(?:in )?{LENGTH} since(?: the year)?|(?:the )?(?:last|past) {LENGTH} ago", lambda: UNREADABLE),
    (rf"(?:the )?{_any(_ORDINALS[:5])} {WEEKDAY}(?! (?:of|in) )"
     r"|(?<!for )(?<!times )(?<!once )a (?:week|fortnight)(?= (?:on|today|tomorrow))",
     lambda: UNREADABLE),
    (ZONE, lambda: UNREADABLE),
    (r"the (?:following|previous) (?:week|month|year)", lambda: UNREADABLE),
)  # fmt: skip
_OFFSETS: tuple[Rule, ...] = (
    (rf"(?:in )?({LENGTH}) (?:from now|hence)|in (?:another )?({LENGTH})(?:'s?|s')?(?: time)?",
     lambda a, b: _length("shift", FUTURE, a or b)),
    (rf"({LENGTH}) (?:ago(?: today)?(?! yesterday| tomorrow)|back|earlier(?! than))", partial(_length, "shift", PAST)),
    (rf"({LENGTH}) later(?! than)", partial(_length, "shift", FUTURE)),
    (r"(?:the )?day after (?:tomorrow|tmrw?)", lambda: _day(2)),
    (r"(?:the )?day before yesterday", lambda: _day(-2)),
    (r"(?:the )?(week|month|year) (after next|before last)(?! (?:week|month|year|\w+day))",
     lambda unit, side: Phrase(relative=(unit, 2 if side[0] == "a" else -2))),
    (rf"({LENGTH}) (?:after|from)(?! {HOUR}\b(?! (?:of )?{MONTH}|/))", partial(_length, "offset", FUTURE)),
    (r"(?:the )?day (after|following|before)",
     lambda side: _length("offset", PAST if side[0] == "b" else FUTURE, "1 day")),
    (rf"({LENGTH}) (?:before|prior to|earlier than|ago(?= yesterday| tomorrow))", partial(_length, "offset", PAST)),
    (rf"({LENGTH}) later than", partial(_length, "offset", FUTURE)),
    (rf"(?:the )?(last|past|previous|next|coming|upcoming) ({LENGTH})",
     lambda which, words: _length("window", _way(which), words)),
    (r"(?:the last|(?:the )?past) (hour|day|week|month|year)(?! of)",
     lambda unit: _length("window", PAST, f"1 {unit}")),
    (r"the next hour", lambda: _length("window", FUTURE, "1 hour")),
)  # fmt: skip
_CLOCKS: tuple[Rule, ...] = (
    (rf"(half|(?:a )?quarter|{NUMBER}(?= min| past| after)|{_after('at')}(?:five|ten|twenty(?:[ -]five)?))"
     rf"(?: min(?:ute)?s?)? (past|after|to|till?) ({HOUR})"
     rf"(?: ?({MERIDIEM})| o'?clock|{ALONE}|(?= in the))",
     _near_hour),
    (r"(\d\d?):(\d\d):(\d\d) ?([ap])\.?m",
     lambda h, m, s, half: _clock(h, m, half)._replace(clock=(int(h), int(m), int(s)))),
    (rf"{digits.START}({HOUR})(?:[:. ]?([0-5]\d)|[ -]({MINUTE}))? ?({MERIDIEM})",
     lambda h, m, words, half: _clock(h, m or words, half)),
    (rf"(?:{_after('at')}|(?=\d\d?:))({HOUR})(?::([0-5]\d))?([ap])", _clock),
    (rf"({HOUR}) ?o'? ?clock(?: ({MERIDIEM}))?", lambda hour, half: _clock(hour, None, half)),
    (r"(?:12(?::00)? ?)?(?:noon(?:ish)?|midday)", lambda: Phrase(clock=(12,), meridiem=PM)),
    (r"(?:12 )?mid ?night", lambda: Phrase(clock=(12,), period=NIGHT)),
    (r"(?:the )?end of (?:the )?day|eod", lambda: Phrase(clock=(23, 59, 59))),
    (rf"(?:the )?end of(?= (?:the )?(?:today|tomorrow|(?:this |next )?{WEEKDAY}))", lambda: Phrase(clock=(23, 59, 59))),
    (rf"{digits.START}({HOUR})(?:[:.]([0-5]\d))?(?=(?:{TO}| or | and ){HOUR}(?:[:.]\d\d)? ?(?:{MERIDIEM}|o'?clock))",
     _clock),
    (rf"{_after('from|between')}({HOUR})(?=(?:{TO}| and ){HOUR}(?::\d\d|{ALONE}))", partial(_clock, weak=True)),
    (rf"{digits.START}(?<!for )({HOUR})(?:[ -]({MINUTE}))?(?= in the {PERIOD}| at night)", _clock),
    (rf"(?:^|{_after('back|say|make it|is')})({HOUR})(?=,? (?:(?:this|tomorrow|yesterday) {PERIOD}|tonight))", _clock),
    (rf"{_after('at')}({HOUR})(?:[ -]({MINUTE}|[0-5]\d)(?: minutes)?)?{ALONE}", _clock),
    (rf"{_after('morning|afternoon|evening|night|tonight')}({HOUR})(?=$|[.!?](?!\d))", _clock),
    (rf"{_after('at|around|about')}({HOUR})(?:\.([0-5]\d))?{ALONE}", partial(_clock, weak=True)),
    (rf"({_any(_CARDINALS[:12])})[ -]({MINUTE}){ALONE}", partial(_clock, weak=True)),
)  # fmt: skip
_DATES: tuple[Rule, ...] = (
    (rf"(?:{WHICH} )?({'|'.join(holidays.ENGLISH)}){IN_YEAR}", _holiday),
    (rf"({digits.YEAR})(?:, |[ /.-])({MONTH})(?:[ /.-]({DAY}){NOT_CLOCK})?",
     lambda year, month, day: _date(month, day, year)),
    (rf"({digits.YEAR})(?:, (?:the )?|[/.-])({DAY})(?: of |[ /.-])({MONTH})",
     lambda year, day, month: _date(month, day, year)),
    (rf"({WEEKDAY}) ({MONTH}) (\d\d?) (\d\d):(\d\d):(\d\d) ({digits.YEAR})",
     lambda name, month, day, h, m, s, year:
         _date(month, day, year)._replace(weekday=_weekday(name), clock=(int(h), int(m), int(s)), padded=True)),
    (rf"{_after('on')}(\d\d?) ({MONTH}) (\d\d){ALONE}", lambda day, month, year: _date(month, day, year)),
    (rf"(\d\d?)[/-]?({MONTH})[/-]?({digits.YEAR}|\d\d)(?![\d:])", lambda day, month, year: _date(month, day, year)),
    (rf"{digits.START}(?:the )?({DAY})(?: day of | of |[ /.-]?)({MONTH})(?!(?<=may) (?:be|have|not|i|we)\b"
     rf"| \d\d?{NOT_CLOCK}\b){IN_YEAR}",
     lambda day, month, year: _date(month, day, year)),
    (rf"({MONTH})(?:\.? {{0,2}}|[/-]| the )(?!{YEAR})({DAY}){NOT_CLOCK}{IN_YEAR}", _date),
    (rf"(?:the )?({ORDINAL}|last) ({WEEKDAY})(?= (?:of|in) )",
     lambda nth, name: Phrase(nth=(number(nth), _weekday(name), 0))),
    (rf"(?:the )?({ORDINAL}|last(?= day))(?: day)?(?= of (?:the|{WHICH}) month| of {MONTH}| next month)",
     lambda day, _: date(None, number(day))),
    (r"(?<=of )the (month|year)(?! of)", lambda unit: Phrase(relative=(unit, 0), weak=True)),
    (rf"{digits.START}(?:the )?({DAY})(?=(?:{TO}| or | and )(?:the )?{DAY} (?:of )?{MONTH})",
     lambda day: date(None, number(day))),
    (rf"({WEEKDAY}),? (?:the )?({ORDINAL}|[123]\d(?!{TO}\d))(?! at night| in the| tonight){ALONE}(?! (?:to|or|and) \d)",
     lambda name, day: Phrase(weekday=_weekday(name), day=number(day))),
    (rf"(?:{_after('on|since|from|for')}|^)the (?=\d|twenty|thirty|\w{{5,12}}th)({ORDINAL}){ALONE}",
     lambda day: date(None, number(day))),
    (rf"(?:{_after('on')}|^(?=\d\w{{2,3}}[.!?]?$))(?:the (\d\d?)|(\d\d?)(?:st|nd|rd|th)){ALONE}",
     lambda a, b: date(None, int(a or b))),
    (rf"(?:the |(?=\d))({ORDINAL})(?:{ALONE}|(?= {HOUR}(?::\d\d| ?{MERIDIEM})))",
     lambda day: Phrase(day=number(day), weak=True)),
    (rf"{digits.START}(\d\d?)/(\d\d?), ?({digits.YEAR})", digits.either_way),
    (rf"(?:{_after('on')}|(?=[\d-]{{3,5}} at \d))(1[0-2]|0?[1-9])[.-](1[3-9]|2\d|3[01])"
     rf"{ALONE}(?! (?:to|or|and) )",
     digits.either_way),
    (rf"(?:{_after('on|since')}|^(?=\d\d?/\d\d?\W?$)|(?=\d\d/\d\d|\d/(?:1[3-9]|[23]\d)[.!?]?$))"
     rf"(?!24/7){digits.START}(\d\d?)/(\d\d?){ALONE}",
     digits.either_way),
    (rf"(?!24/7){digits.START}(\d\d?)/(\d\d?)(?:{ALONE}|(?={TO}\d\d?/| \d))",
     lambda a, b: digits.either_way(a, b)._replace(weak=True)),
    (rf"(?:the )?(early|mid|late|(?:beginning|start|middle|end)(?= of))(?: of)?"
     rf"(?=[ -](?:{MONTH}|{YEAR}|(?:the|{WHICH}) (?:month|year)))",
     lambda part, _: Phrase(part=_PARTS.get(part, "late"), weak=True)),
    (rf"(?:({digits.YEAR})[ -])?(?:q([1-4])|(?:the )?({ORDINAL}) quarter){IN_YEAR}",
     lambda a, q, nth, b: Phrase(year=_year(a or b), months=(number(q or nth) * 3 - 2, 3), weak=not (a or b) or None)),
    (rf"({MONTH})(?:,? | of | in |[/-])({YEAR})", lambda month, year: _date(month, None, year)),
    (rf"{WHICH} ({MONTH})(?!(?<=this may)(?![.!?]|$|{TO})|\.? (?:the )?{DAY})",
     lambda which, month: _which(_date(month, None), which)),
    (rf"(?:{_after('in|during|since|from|between|early|mid|late|of|for')}|(?<=mid-))({MONTH})"
     rf"(?!(?<=may) (?:be|have|not)\b)",
     lambda month: _date(month, None)),
    (rf"({MONTH})(?:(?<!may)(?<!march)|{ALONE}(?! (?:i|we|you|it|on)\b))",
     lambda month: _date(month, None)._replace(weak=True)),
    (rf"{_after('in|during|since|year|early|mid|late')}({digits.YEAR})(?:{ALONE}|(?={TO}{digits.YEAR}))",
     lambda year: Phrase(year=int(year))),
    (rf"{_after('of|from|between|to|and|till|until|through')}({digits.YEAR}){ALONE}",
     lambda year: Phrase(year=int(year), weak=True)),
)  # fmt: skip
_NAMES: tuple[Rule, ...] = (
    (rf"(?:right |just )?now(?!(?<=from now)(?!{TO})| that|,? (?:i|we|what|how|it|my|the)\b)|at present"
     r"|at the moment|asap|as soon as possible",
     lambda: NOW),
    (r"today", lambda: _day(0)),
    (r"tomm?orr?ow|tmrw?", lambda: _day(1)),
    (r"yesterday", lambda: _day(-1)),
    (r"toni(?:ght|te)", lambda: _day(0)._replace(period=NIGHT)),
    (rf"(this|last) ({PERIOD})", lambda which, name: _day(_way(which))._replace(period=_PERIODS[name])),
    (rf"(?:(?:early|late) (?={PERIOD} at \d)|(?<=\d )(?:early|late) )?({PERIOD})",
     lambda name: Phrase(period=_PERIODS[name], weak=True)),
    (rf"{WHICH} week(?:'s|,| on)? ({WEEKDAY})",
     lambda which, name: Phrase(relative=("week", _way(which)), weekday=_weekday(name))),
    (rf"{WHICH} ({WEEKDAY})", _which_weekday),
    (rf"((?!sat\b|sun\b|wed\b|mon\b){WEEKDAY}|{_after('on')}{WEEKDAY}|^{WEEKDAY}(?=[.!?]?$))",
     lambda name: Phrase(weekday=_weekday(name))),
    (rf"({WEEKDAY})(?=\.?,? (?:\d|{MONTH}|{PERIOD})|\)| at \d|{TO}{WEEKDAY}|$)",
     lambda name: Phrase(weekday=_weekday(name), weak=True)),
    (r"(?:the|(?:this )?(?:up)?coming) weekend", lambda: Phrase(weekend=True)),
    (rf"{WHICH} weekend", lambda which: Phrase(weekend=True, relative=("week", _way(which)))),
    (rf"{WHICH} (?:calendar )?(week|month|quarter|year)", lambda which, unit: Phrase(relative=(unit, _way(which)))),
)  # fmt: skip
# How the first word of a piece may begin.
STEM = _by_initial((
    *_CARDINALS, *_ORDINALS, *_MONTHS, *_WEEKDAYS, *_PERIODS,
    *(word for names in holidays.ENGLISH for word in re.findall("[a-z]{3,}", names) if word != "the"),
    *"""this current last previous next following past coming upcoming half quarter day week month year noon mid end eod
    early late beginning start right just asap now tod tom ton tmr yesterday over under least most almost nearly per
    good utc gmt bst cest cet ist jst aest hkt sgt eastern pacific central""".split(),  # noqa: SIM905
    *(rf"{coast}[sd]?t\b" for coast in "ecmp"), r"q\d", r"st\b", "as soon", "at (?=present|the moment)",
))  # fmt: skip
# Words that open a piece only before one of those.
_LEADS = ("the", "a", "an", "in", "for", "of", "i", "we", "you", "they", "he", "she")

GRAMMAR = Grammar(
    rules=(*_DECOYS, *_OFFSETS, *_DATES, *_CLOCKS, *_NAMES),
    whole=r"\b(?:{})(?:(?<![a-z0-9])|(?![a-z0-9]))",
    opening=rf"\b(?:\d|{STEM}|{_by_initial(_LEADS)} (?=\d|{STEM}|an? |another |{UNIT}))",
    glue=r"(?:at|on|of|in|the|around|about|from|between|for|sometime)\b"
    r"|(?<=\b(?:mon|tue|wed|thu|fri|sat|sun))\.|(?<=mid)-",
    to=TO + "(?:the )?",
    also=r"(?:,? (?:or|and|&) |, ?|/)(?:on |at )?(?:the )?",
    bare_number=(
        rf"({ORDINAL}|\d\d?)(?:,? ({digits.YEAR}))?{ALONE}(?! (?:day )?(?:of )?{MONTH})",
        lambda day, year: date(None, number(day), _year(year)),
    ),
    between=(r"\bbetween ", "(?!)"),
    since=(r"\bsince (?:the (?:year )?)?", "(?!)"),
    spoilers=(
        r"\b(?:before|after|by|till?|until|than|within|every|each|other|except|not|prior to|up to|as (?:early|late) as"
        r"|starting(?: from)?|beginning|as of|early|earlier|late|later|mid|next|last|previous|following|past|coming"
        r"|that|same|lunar|chinese|orthodox|canadian|indian|mexican|fiscal|school|financial"
        r"|(?:this|same) time|first thing"
        r"|(?:end|start|beginning|middle|rest|half|part|ahead|week|weekend|days?|weeks|months?|quarter|eve) of"
        r"|week (?:commencing|ending)|w/c"
        r"|happy|merry|version|ver|v|no\.|ratio|score|size|verse|chapter|hundred|thousand|ash|palm|maundy|shrove|holy"
        r")[ -](?:(?:on|in|the|year|around|about) ){0,2}|\b(?:to |half |\d\d?-)(?:\d\d?|"
        rf"{_any(_CARDINALS[:12])}) |\dish |[<>]=? ?"
        rf"|\b(?:back|at|around|about|say) {NUMERAL}(?: {NUMERAL})? (?:on )?"
        r"|(?:decades?|century|centuries|quarters?) (?:and|of) "
        r"|\b(?:on \d\d?,|(?:on \d\d?|\d\d?[./-]\d\d?|20\d{6}) at) |\bweek \d\d?,? (?:on )?",
        r" (?:or|and) (?:later|earlier|after|before|so)\b| (?:onwards?|at the (?:latest|earliest)|to date"
        rf"|week(?:end)?\b|after next|before last|every|each|daily|{PERIOD}s)"
        r"|(?<=day)(?<!today)(?<!yesterday) (?:before|after)\b"
        r"| (?!(?:any|some|this|that|what|the|a|on|in|at|my|is|next|last|first)\b)(?:new )?[a-z]{2,12} time\b"
        r"(?<!delivery time)"
        r"|(?<=\d) ?[+-]\d\d:?00\b(?<!-\d\d:00)"
        r"|(?:(?<=week)|(?<=month)|(?<=year)|(?<=days)|(?<=weeks)|(?<=months)|(?<=hours)|(?<=quarter)) "
        r"(?:of|after|before|from|since|prior)\b"
        rf"|(?<=[a-z]) (?:before|after|by|till?|until|at|@) ?\d| \d\d?(?:ish|h)| (?:early|late) {PERIOD}"
        rf"|,? \d\d?{TO}\d\d?{ALONE}|(?<=day) \d\d?\.\d| of (?:\d\d|(?:the )?week)\b| eve\b|[/:_]\d"
        rf"|,? (?:(?:at|around|about|of|in) ){{0,2}}{NUMERAL}(?:[ -]{NUMERAL}){{0,3}}(?:ish)?(?:$|[.!?](?!\d))"
        rf"| (?:and (?:a half|a quarter|{NUMBER} min)|or two\b|\d\d?[ap]\b)"
        r"|,? (?:(?:at|around|about) )?(?:the )?(?:(?:this|same) time|half"
        r"|lunch ?time|dinner ?time|dawn|dusk|sunrise|sunset|cob|(?:end|close) of business|first thing)\b"
        r"| (?:gifts?|presents?|cards?|trees?|sales?|eggs?|costumes?|deals?|lights)\b",
    ),
    clause=r"(?<=\w\w),|\b(?:and|but|or|so|because|since|when|while|then|if|that|which|to|for|from|of|about)\b|'s\b",
    moving=r"\b(?:mov|chang|reschedul|postpon|switch|push|shift)(?:e|es|ed|ing)?\b",
    past=r"(?:was|were|did|had|ago|been|went|came|got|made|bought|paid|sent|took|left|met|saw|said|told|lost|spent"
    r"|gave|born|spoke|withdrew|(?=[a-z]{2,12}ed)(?<!be )(?<!the )(?<!my )(?<!our )(?<!their )(?<!\ba )(?<!\ban )"
    r"(?!need|speed|expected|scheduled|booked|supposed|closed)[a-z]{2,12}ed)"
    r"(?:n'?t)?",
    future=r"will|won't|shall|going to|gonna|let'?s|book|schedule|reserve|remind|arrange|due|expected"
    r"|arriv(?:e|es|ing)|'ll",
)
