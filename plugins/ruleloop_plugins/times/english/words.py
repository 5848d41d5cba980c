"""The English words that times are made of, and patterns for them."""

import re

from ruleloop_plugins.times import digits
from ruleloop_plugins.times.phrases import AFTERNOON, EVENING, MORNING, NIGHT

CARDINALS = """one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
    seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety""".split()  # noqa: SIM905
ORDINALS = """first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth fourteenth
    fifteenth sixteenth seventeenth eighteenth nineteenth twentieth thirtieth""".split()  # noqa: SIM905
_VALUES = {
    word: value
    for words in (CARDINALS, ORDINALS)
    for word, value in zip(words, [*range(1, 20), *range(20, 100, 10)], strict=False)
} | {"a": 1, "an": 1, "quarter": 15, "half": 30, "last": -1}
MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
WEEKDAYS = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
PERIODS = {"morning": MORNING, "afternoon": AFTERNOON, "evening": EVENING, "night": NIGHT}


def any_of(words: list[str]) -> str:
    return f"(?:{'|'.join(words)})"


ONES, TENS = any_of(CARDINALS[:9]), any_of(CARDINALS[19:])
TEN_UP = rf"(?:{TENS}(?:[ -]{ONES})?|{any_of(CARDINALS[9:19])})\b"
NUMBER = (
    rf"(?:(?<!\d[.,/])(?<! \.)\d{{1,4}}"
    rf"|(?<!hundred )(?<!hundred and )(?<!thousand and )(?:{TEN_UP}|{ONES}\b))"
)
ORDINAL = rf"(?:\d\d?(?:st|nd|rd| ?th)|(?:(?:twenty|thirty)[ -]?)?{any_of(ORDINALS)})\b"
DAY = rf"(?:{ORDINAL}|\d\d?(?!\d)|{TEN_UP}|{ONES}\b)"
HOUR = rf"(?:[01]?\d|2[0-4]|{any_of(CARDINALS[:12])})"
MINUTE = rf"(?:{TEN_UP}|oh? {ONES})"
MERIDIEM = r"(?:[ap]\. ?m\b\.?|[ap] ?m\b)"
MONTH = (
    r"(?:jan(?:uary)?|feb(?:r?uary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?"
    r"|nov(?:ember)?|dec(?:ember)?)(?![a-z])"
)
WEEKDAY = r"(?:(?:mon|tues|wednes|thurs|fri|satur|sun)day|mon|tues?|weds?|thu(?:rs?)?|fri|sat|sun)\b"
PERIOD = any_of(list(PERIODS))
UNIT = r"(?:(?:year|yr|month|fortnight|week|wk|day|hour|hr|minute|min|second|sec)s?|(?<=\d)h)\b"
AMOUNT = (
    rf"(?:(?:half an?|(?:a )?half) {UNIT}"
    rf"|(?:\d{{1,3}}\.\d\d?|{NUMBER}|an?)(?: and (?:a )?half| more)? ?{UNIT}(?: and (?:a )?half(?! an?\b))?)"
)
LENGTH = rf"{AMOUNT}(?:,? (?:and )?{AMOUNT}){{0,3}}"
WHICH = r"(this|current|last|previous|next|following|(?:this )?(?:past|coming|upcoming))"
TO = r"(?: ?[-~] ?| (?:to|till?|until|through|thru) )"
YEAR = rf"(?:{digits.YEAR}|'\d\d|(?:nineteen|twenty) {TEN_UP}|two thousand(?: (?:and )?(?:{TEN_UP}|{ONES}))?)"
COUNTED = (
    rf"(?:{UNIT}|people|persons|guests|staff|users|customers|times|items|units|miles|km|dollars|euros|pounds|usd|eur|gbp"
    r"|percent|points)\b"
)
IN_YEAR = (
    rf"(?:(?: {{0,2}}[,(] {{0,2}}| - |  | of | in (?:the year (?:of )?)?|(?<=\b[a-z]{{3}})\. |[ /.-])"
    rf"({YEAR})(?! {COUNTED}|\.\d|:\d\d(?!:\d\d:)))?"
)
# What follows a number that counts nothing: "at 5 on Friday", but not "at 5 stores".
ALONE = (
    r"(?= ?(?:$|[^\w\s%$€£/:.,'-]|[.,:](?!\d)|- |\n)| (?:at|on|in|to|or|and|but|so|if|for|with|from|till?|until"
    r"|through|around|between|about|near|outside|inside|again|as|there|here|too|they|he|she|can|could|should|thanks"
    r"|ok|okay|please|pls|then|instead|sharp|i|we|you|it|is|was|works?|would|will|when|because|that|this|next|last|today|tonight"
    rf"|tomorrow|yesterday|{WEEKDAY})\b)"
)
ROUGHLY = "around|about|circa|exactly|roughly|approximately"
NUMERAL = rf"(?:\d[\d.:/h-]{{0,12}}|(?:{any_of(CARDINALS)}|oh|hundred|thousand)\b)"
ZONE = r"utc|gmt|[ecmp][sd]?t\b|bst|cest|cet|ist|jst|aest|hkt|sgt|(?<=[m\d] )(?:eastern|pacific|central)"
NOT_CLOCK = rf"(?![:.]\d\d(?!\d)| ?{MERIDIEM}| o'?clock| {COUNTED}|%|,\d{{3}}(?!\d))"


def number(words: str) -> int:
    if written := re.match(r"\d+", words):
        return int(written[0])
    return sum(_VALUES.get(word, 0) for word in re.findall("twenty|thirty|[a-z]+", words))
