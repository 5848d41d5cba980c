"""The pieces of English times."""

import re
from functools import partial

from ruleloop_plugins.times import digits, holidays
from ruleloop_plugins.times.english.words import (
    ALONE,
    AMOUNT,
    CARDINALS,
    COUNTED,
    DAY,
    HOUR,
    IN_YEAR,
    LENGTH,
    MERIDIEM,
    MINUTE,
    MONTH,
    MONTHS,
    NOT_CLOCK,
    NUMBER,
    ORDINAL,
    ORDINALS,
    PERIOD,
    PERIODS,
    ROUGHLY,
    TO,
    UNIT,
    WEEKDAY,
    WEEKDAYS,
    WHICH,
    YEAR,
    ZONE,
    any_of,
    number,
)
from ruleloop_plugins.times.phrases import (
    AM,
    FUTURE,
    NIGHT,
    NOW,
    PAST,
    PM,
    UNREADABLE,
    Phrase,
    Rule,
    date,
    full_year,
    length,
)

_UNITS = {"mo": "month", "mi": "minute", "f": "fortnight", "y": "year", "w": "week", "d": "day", "h": "hour"}
_WAYS = {"this": 0, "current": 0, "last": PAST, "previous": PAST, "past": PAST}
_PARTS = {"early": "early", "beginning": "early", "start": "early", "mid": "mid", "middle": "mid"}


def _after(words: str) -> str:
    return any_of([rf"(?<=\b{word} )" for word in words.split("|")])


def read_year(words: str | None) -> int | None:
    if not words:
        return None
    century, _, rest = words.partition(" ")
    if not rest:
        return full_year(int(words.lstrip("'")))
    return number(rest) + (1900 if century == "nineteen" else 2000)


def _date(month: str, day: str | None, year: str | None = None) -> Phrase:
    return date(MONTHS.index(month[:3]) + 1, number(day) if day else None, read_year(year))


def _day_first(day: str, month: str, year: str | None) -> Phrase:
    return _date(month, day, year)


def _weekday(name: str) -> int:
    return WEEKDAYS.index(name[:3])


def _way(which: str) -> int:
    return _WAYS.get(which.split()[-1], FUTURE)


def _which(phrase: Phrase, which: str | None) -> Phrase:
    """With "this", "last" or "next" before the name of a month or a holiday."""
    if which and not _way(which):
        return phrase._replace(relative=("year", 0))
    return phrase._replace(way=_way(which) if which else None)


def _which_weekday(which: str, name: str) -> Phrase:
    if which.endswith(("past", "coming")) or not _way(which):
        return Phrase(weekday=_weekday(name), way=_way(which))
    return Phrase(weekday=_weekday(name), relative=("week", _way(which)))


def _holiday(which: str | None, name: str, year: str | None) -> Phrase:
    holiday = next(phrase for names, phrase in holidays.ENGLISH.items() if re.fullmatch(names, name))
    return _which(holiday, which)._replace(year=read_year(year), holiday=True)


def _length(field: str, way: int, words: str) -> Phrase:
    amounts = []
    for amount in re.findall(AMOUNT, words):
        count, unit = re.split(f" ?({UNIT})", amount)[:2]
        whole = 0 if count.startswith(("half", "a half")) else _amount(re.sub(" (?:and .*|more)", "", count))
        amounts.append((whole + 0.5 * ("half" in amount), _UNITS.get(unit[:2]) or _UNITS.get(unit[0], "second")))
    return length(field, way, amounts)


def _amount(words: str) -> float:
    return float(words) if words[0].isdigit() else number(words)


def _clock(hour: str, minute: str | None = None, meridiem: str | None = None, *, weak: bool | None = None) -> Phrase:
    phrase = digits.clock(hour if hour.isdigit() else str(number(hour)), minute and str(number(minute)))
    if meridiem:
        return phrase._replace(meridiem=AM if meridiem[0] == "a" else PM)
    return phrase._replace(weak=weak)


def _on_24_hours(hour: str, minute: str) -> Phrase:
    """Weak, since 2h30 and 1500 hours are lengths too."""
    return Phrase(clock=(int(hour), int(minute)), padded=True, weak=True)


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
    (rf"(?:the )?{any_of(ORDINALS[:5])} {WEEKDAY}(?! (?:of|in) )"
     r"|(?<!for )(?<!times )(?<!once )a (?:week|fortnight)(?= (?:on|today|tomorrow))",
     lambda: UNREADABLE),
    (rf"{WEEKDAY} (?:following|preceding)(?= \w)|(?:the )?(?:{ORDINAL}|next)[ -](?:to[ -])?last(?= day| {WEEKDAY})"
     rf"|(?:the )?{PERIOD} (?:before last|after next)",
     lambda: UNREADABLE),
    (ZONE, lambda: UNREADABLE),
    (r"the (?:following|previous) (?:week|month|year)", lambda: UNREADABLE),
)  # fmt: skip
_OFFSETS: tuple[Rule, ...] = (
    (rf"(?:in )?({LENGTH}) (?:from (?:right )?now|hence)"
     rf"|in (?:(?:another|just|only|{ROUGHLY}) )?({LENGTH})(?:'s?|s')?(?: time)?",
     lambda a, b: _length("shift", FUTURE, a or b)),
    (rf"({LENGTH}) (?:ago(?: today)?(?! yesterday| tomorrow)|back|earlier(?! than))", partial(_length, "shift", PAST)),
    (r"in a quarter of an hour", lambda: _length("shift", FUTURE, "15 minutes")),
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
    (rf"{digits.START}({HOUR})(?:(?:[:. ]?| : )([0-5]\d)|[ -]({MINUTE}))? ?({MERIDIEM})",
     lambda h, m, words, half: _clock(h, m or words, half)),
    (rf"(?:{_after('at')}|(?=\d\d?:))({HOUR})(?::([0-5]\d))?([ap])", _clock),
    (rf"{digits.START}([01]?\d|2[0-3])h([0-5]\d){ALONE}", _on_24_hours),
    (rf"{_after('at')}([01]\d|2[0-3])([0-5]\d)(?: ?(?:hours|hrs|h)|(?<=0\d{{3}}){ALONE})", _on_24_hours),
    (rf"(?<=day )({HOUR})(?:\.([0-5]\d){ALONE}|()([ap]){ALONE})", lambda h, m, _, half: _clock(h, m, half)),
    (rf"({HOUR}) ?o'? ?clock(?: ({MERIDIEM}))?", lambda hour, half: _clock(hour, None, half)),
    (r"(?:12(?::00)? ?)?(?:noon(?:ish)?|midday)", lambda: Phrase(clock=(12,), meridiem=PM)),
    (r"(?:12 )?mid ?night", lambda: Phrase(clock=(12,), period=NIGHT)),
    (r"(?:the )?end of (?:the )?day|eod", lambda: Phrase(clock=(23, 59, 59))),
    (rf"(?:the )?end of(?= (?:the )?(?:today|tomorrow|(?:this |next )?{WEEKDAY}|{MONTH} \d\d?\b))",
     lambda: Phrase(clock=(23, 59, 59))),
    (rf"{digits.START}({HOUR})(?:[:.]([0-5]\d))?(?=(?:{TO}| or | and ){HOUR}(?:[:.]\d\d)? ?(?:{MERIDIEM}|o'?clock))",
     _clock),
    (rf"{_after('from|between')}({HOUR})(?=(?:{TO}| and ){HOUR}(?::\d\d|{ALONE}))", partial(_clock, weak=True)),
    (rf"{digits.START}(?<!for )({HOUR})(?:[ -]({MINUTE}))?(?= in the {PERIOD}| at night)", _clock),
    (rf"(?:^|{_after('back|say|make it|is')})({HOUR})(?=,? (?:(?:this|tomorrow|yesterday) {PERIOD}|tonight))", _clock),
    (rf"(?<!for ){digits.START}({HOUR})(?= on {WEEKDAY} {PERIOD})", lambda _: UNREADABLE),
    (rf"{_after('at')}({HOUR})(?:[ -]({MINUTE}|[0-5]\d)(?: minutes)?)?{ALONE}", _clock),
    (rf"{_after('morning|afternoon|evening|night|tonight')}({HOUR})(?=$|[.!?](?!\d))", _clock),
    (rf"(?:{_after('at|' + ROUGHLY)}|(?<=@)|(?<=@ ))({HOUR})(?:\.([0-5]\d))?{ALONE}",
     partial(_clock, weak=True)),
    (rf"({any_of(CARDINALS[:12])})[ -]({MINUTE}){ALONE}", partial(_clock, weak=True)),
)  # fmt: skip
_DATES: tuple[Rule, ...] = (
    (rf"(?:{WHICH} )?({'|'.join(holidays.ENGLISH)}){IN_YEAR}", _holiday),
    (rf"({digits.YEAR}) ({'|'.join(holidays.ENGLISH)})", lambda year, name: _holiday(None, name, year)),
    (rf"({digits.YEAR})(?:, |[ /.-]?)({MONTH})(?:[ /.-]?({DAY}){NOT_CLOCK})?",
     lambda year, month, day: _date(month, day, year)),
    (rf"({digits.YEAR})(?:, (?:the )?|[/.-])({DAY})(?: of |[ /.-])({MONTH})",
     lambda year, day, month: _date(month, day, year)),
    (rf"({WEEKDAY}) ({MONTH}) (\d\d?) (\d\d):(\d\d):(\d\d) ({digits.YEAR})",
     lambda name, month, day, h, m, s, year:
         _date(month, day, year)._replace(weekday=_weekday(name), clock=(int(h), int(m), int(s)), padded=True)),
    (rf"{_after('on')}(\d\d?) ({MONTH}) (\d\d){ALONE}", _day_first),
    (rf"{digits.START}({ORDINAL}|\d\d?) ({MONTH}),? ([4-9]\d){ALONE}", _day_first),
    (rf"{digits.START}\d\d? {MONTH} \d\d?{NOT_CLOCK}{ALONE}(?!,? {digits.YEAR}|{TO})", lambda: UNREADABLE),
    (rf"({MONTH})[/.-](\d\d?)[/.-](\d\d){digits.END}", _date),
    (rf"(\d\d?)[/-]?({MONTH})[/-]?({digits.YEAR}|\d\d)(?![\d:])", _day_first),
    (rf"{digits.START}(?:the )?({DAY})(?: day of | of | - |  |, (?={MONTH} {digits.YEAR})|[ /.-]?)"
     rf"({MONTH})(?!(?<=may) (?:be|have|not|i|we)\b"
     rf"| \d\d?(?:st|nd|rd|th|,? {digits.YEAR}|{NOT_CLOCK}{ALONE})){IN_YEAR}",
     _day_first),
    (rf"(next|last) ({MONTH}) ({DAY}){NOT_CLOCK}", lambda which, month, day: _which(_date(month, day), which)),
    (rf"({MONTH})(?:\.? {{0,2}}|[/-]|\.? the |, (?={DAY}{ALONE}))(?!{YEAR})({DAY}){NOT_CLOCK}{IN_YEAR}",
     _date),
    (rf"(?:the )?({ORDINAL}|last) ({WEEKDAY})(?= (?:of|in) )",
     lambda nth, name: Phrase(nth=(number(nth), _weekday(name), 0))),
    (rf"(?:the )?({ORDINAL}|last(?= day))(?: day)?"
     rf"(?= (?:of|in) (?:the |(?:the )?{WHICH} )month| of {MONTH}| next month)",
     lambda day, _: date(None, number(day))),
    (rf"(?:the )?(first|last) day(?= of (?:(?:the |(?:the )?{WHICH} )year|{digits.YEAR}))",
     lambda day, _: date(1, 1) if day == "first" else date(12, 31)),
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
    (rf"{digits.START}(?<!-)(?=\d\d?-\d\d?-|\d\d\.\d\d\.)(\d\d?)[.-](\d\d?)[.-](\d\d){digits.END}(?!-)",
     digits.either_way),
    (rf"{_after('on|dated')}({digits.YEAR}) ?([01]\d) ?([0-3]\d){ALONE}",
     lambda year, month, day: date(int(month), int(day), int(year))),
    (rf"{digits.START}(\d\d?)/(\d\d?)(?:, ?| )({digits.YEAR})(?! {COUNTED})", digits.either_way),
    (rf"(?:{_after('on')}|(?=[\d-]{{3,5}} at \d))(1[0-2]|0?[1-9])[.-](1[3-9]|2\d|3[01])"
     rf"{ALONE}(?! (?:to|or|and) )",
     digits.either_way),
    (rf"(?:{_after('on|since|due|dated')}|^(?=\d\d?/\d\d?\W?$)|(?=\d\d/\d\d|\d/(?:1[3-9]|[23]\d)))"
     rf"(?!24/7){digits.START}(\d\d?)/(\d\d?)(?:{ALONE}|(?= of (?:(?:this|last|next) year(?!')|{digits.YEAR})))",
     digits.either_way),
    (rf"(?!24/7){digits.START}(\d\d?)/(\d\d?)(?:{ALONE}|(?={TO}\d\d?/| \d))",
     lambda a, b: digits.either_way(a, b)._replace(weak=True)),
    (rf"(?:the )?(early|mid|late|(?:beginning|start|middle|end)(?= of))(?: of)?"
     rf"(?=[ -](?:{MONTH}|{YEAR}|(?:the|{WHICH}) (?:month|year)))",
     lambda part, _: Phrase(part=_PARTS.get(part, "late"), weak=True)),
    (rf"(?:({digits.YEAR})[ -])?(?:q([1-4])|(?:the )?({ORDINAL}) quarter){IN_YEAR}",
     lambda a, q, nth, b:
         Phrase(year=read_year(a or b), months=(number(q or nth) * 3 - 2, 3), weak=not (a or b) or None)),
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
    (rf"(?:right |just )?now(?!(?<=from now)(?!{TO})| that|(?:(?<!\w now),)? (?:i|we|what|how|it|my|the)\b)"
     r"|at (?:present|the moment|the minute|(?:this|the present) (?:time|moment))|asap|as soon as possible",
     lambda: NOW),
    (r"(?:(?:later|earlier) (?=today at \d))?today|on this day|otd|current date", lambda: _day(0)),
    (r"tomm?orr?ow|tmrw?", lambda: _day(1)),
    (r"yesterday|yday", lambda: _day(-1)),
    (r"(?:later (?=\w+ at \d))?toni(?:ght|te)", lambda: _day(0)._replace(period=NIGHT)),
    (rf"(this|last) ({PERIOD})", lambda which, name: _day(_way(which))._replace(period=PERIODS[name])),
    (rf"(?:(?:early|late) (?={PERIOD} at \d)|(?<=\d )(?:early|late) )?({PERIOD})",
     lambda name: Phrase(period=PERIODS[name], weak=True)),
    (r"nite", lambda: Phrase(period=NIGHT, weak=True)),
    (r"(?:(?<=day )|(?<=morrow ))([ap])m(?= at \d)", lambda half: Phrase(meridiem=AM if half == "a" else PM)),
    (rf"{WHICH} week(?:'s|,| on)? ({WEEKDAY})",
     lambda which, name: Phrase(relative=("week", _way(which)), weekday=_weekday(name))),
    (rf"{WHICH} ({WEEKDAY})", _which_weekday),
    (rf"((?!sat\b|sun\b|wed\b|mon\b){WEEKDAY}|{_after('on')}{WEEKDAY}|^{WEEKDAY}(?=[.!?]?$)"
     rf"|{WEEKDAY}(?=(?:,| or| and) {WEEKDAY}))",
     lambda name: Phrase(weekday=_weekday(name))),
    (rf"({WEEKDAY})(?=\.?,? (?:\d|{MONTH}|{PERIOD})|\)| at \d|{TO}{WEEKDAY}|$)",
     lambda name: Phrase(weekday=_weekday(name), weak=True)),
    (r"(?:the|(?:this )?(?:up)?coming) weekend", lambda: Phrase(weekend=True)),
    (rf"{WHICH} weekend", lambda which: Phrase(weekend=True, relative=("week", _way(which)))),
    (rf"{WHICH} (?:calendar )?(week|month|quarter|year)", lambda which, unit: Phrase(relative=(unit, _way(which)))),
)  # fmt: skip
RULES = (*_DECOYS, *_OFFSETS, *_DATES, *_CLOCKS, *_NAMES)
