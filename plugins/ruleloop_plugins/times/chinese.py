"""The Chinese grammar. Text reaches it simplified and half-width."""

import re
from functools import partial

from ruleloop_plugins.times import digits, holidays
from ruleloop_plugins.times.phrases import (
    AFTERNOON,
    AM,
    EVENING,
    FUTURE,
    MIDDAY,
    MORNING,
    NIGHT,
    NOW,
    PAST,
    PM,
    SMALL_HOURS,
    UNREADABLE,
    Grammar,
    Phrase,
    Rule,
    date,
    full_year,
    length,
)

_DIGITS = str.maketrans("零一二两三四五六七八九", "01223456789") | str.maketrans({"廿": "2十", "卅": "3十"})
_UNITS = {
    "年": "year",
    "月": "month",
    "周": "week",
    "星期": "week",
    "礼拜": "week",
    "季度": "quarter",
    "天": "day",
    "日": "day",
}
_UNITS |= {"小时": "hour", "钟头": "hour", "分钟": "minute", "分": "minute", "秒钟": "second", "秒": "second"}
_NEAR = {
    "大大前": -4,
    "大前": -3,
    "前": -2,
    "昨": -1,
    "去": -1,
    "今": 0,
    "本": 0,
    "明": 1,
    "后": 2,
    "大后": 3,
    "大大后": 4,
}
_PERIODS = {
    "凌晨": SMALL_HOURS,
    "早上|早晨|早间|清晨|清早|一大早|一早|上午|早|晨": MORNING,
    "中午|正午": MIDDAY,
    "下午|午后": AFTERNOON,
    "傍晚|黄昏": EVENING,
    "晚上|晚间|夜里|夜间|夜晚|深夜|半夜|午夜|晚|夜": NIGHT,
}
_PARTS = {"初": "early", "上旬": "early", "中": "mid", "中旬": "mid", "底": "late", "末": "late", "下旬": "late"}

NUMERAL = "零一二两三四五六七八九十廿卅"
FRESH = rf"(?:(?<![\da-z#.第])(?=\d)|(?:(?<![{NUMERAL}百千万第几])|(?<=[周期拜][一二三四五六]))(?!\d))"
SMALL = r"(?:\d\d?(?!\d)|(?:[二三四五]?十|[廿卅])[一二三四五六七八九]?|零?[一二两三四五六七八九]|零)"
COUNT = (
    r"(?:\d{1,4}(?:\.\d)?|[一二两三四五六七八九]百(?:零[一二三四五六七八九])?"
    r"|(?:[一二两三四五六七八九]百)?[一二三四五六七八九]?十[一二三四五六七八九]?|[一二两三四五六七八九])"
)
WEEK = "(?:周|星期|礼拜)"
# 一 and 天 may start the next word instead: 下周一起去, 下周天气.
WEEKDAY = (
    "([一二三四五六日天1-7])(?!(?<=一)(?:[起直定般样共次些个]|下(?!午))|(?<=天)[气天]|(?<=日)[程期历]|(?<=\\d)[\\d:]"
    "|[点号折次]|个人)"
)
UNIT = "(?:年|(?<=[个半])月|周|星期|礼拜|天|(?<!月.)(?<!月..)(?<!月...)日(?=[以之]?后)|小时|钟头|分钟|秒钟?)"
AMOUNT = rf"(?:({COUNT}) ?个?(半)?|(半)个?) ?({UNIT})(半)?"
LENGTH = "(?:" + re.sub(r"\((?!\?)", "(?:", AMOUNT) + "[零又]?){1,3}"
PERIOD = "|".join(name for names in _PERIODS for name in names.split("|") if len(name) > 1)
TO = r" ?(?:到|至|直到|[-~]{1,2}) ?"
# 上 and 下 may end the word before instead: 查一下周五, 马上周末.
WHICH = r"((?<![一马晚早网线以加楼])(?:上{1,3}|下{1,3})|这|本|当(?=月))一?个?"
# What follows a number that names no thing: 5号发货, but not 5号线.
ALONE = (
    rf"(?= ?(?:$|[^\w\s一-鿿]|{PERIOD}|{WEEK}|[早晚]?{SMALL}[点:]"
    rf"|[你我他她的是有到至和或去来就才再能会要在吧吗呢了前后起见叫给送寄发买订]|可以"
    r"|左右|那天|当天|之|以[前后]|下单|收到|出发|开[始会]|提醒|上[门班]|取|入住|退|付|还款"
    r"|抵达|举[行办]|召开|发布|宣布|表示|报道|放假|休息|考试|结婚|过来|回|将|正式))"
)
NOT_HOUR = (
    "(?![也都儿点击赞评]|建议|要求|意见|问题|原因|理由|积分|注意|说明|内容|需要|看法|好处|疑问|经验|伤害"
    "|[\\d一二三四五六七八九]{1,2}[折元块米倍万亿度%公斤克号])"
)


def number(words: str) -> int:
    """Digits, numerals read one by one (二零一八), or numerals with 十, 百 and 千."""
    total, rest = 0, words.translate(_DIGITS)
    for mark, value in (("千", 1000), ("百", 100), ("十", 10)):
        if mark in rest:
            count, _, rest = rest.partition(mark)
            total += int(count or 1) * value
    return total + int(rest or 0)


def _which(word: str) -> int:
    return word.count("下") - word.count("上")


def _weekday(name: str) -> int:
    return 6 if name in "日天" else number(name) - 1


def _period(name: str) -> Phrase:
    return Phrase(period=next(period for names, period in _PERIODS.items() if name in names.split("|")))


def _length(field: str, way: int, words: str) -> Phrase:
    amounts = [
        ((float(count) if "." in count else number(count)) + 0.5 * any((half, only_half, half_after)), _UNITS[unit])
        for count, half, only_half, unit, half_after in re.findall(AMOUNT, words.replace("日", "天"))
    ]
    return length(field, way, amounts)


def _clock(hour: str, fraction: str | None = None, minute: str | None = None, second: str | None = None) -> Phrase:
    minutes = {"半": "30", "一刻": "15", "三刻": "45"}.get(fraction or "", minute)
    finer = [number(part) for part in (minutes, second) if part]
    return Phrase(clock=(number(hour), *finer), padded=hour.startswith("0") or None)


def _short_of(hour: str, minutes: str | None) -> Phrase:
    """A quarter of an hour short, unless the minutes are given."""
    return Phrase(clock=(number(hour) - 1 or 12, 60 - number(minutes or "15")))


def _bare_hour(hour: str) -> Phrase:
    """一点 and 两点 mean "a little" and "two points" as often as not."""
    return _clock(hour)._replace(weak=hour in "一两二" or None)


def _date(month: str, day: str) -> Phrase:
    return date(number(month), number(day))


_RULES: tuple[Rule, ...] = (
    (rf"(?:农历|阴历|旧历|正月|腊月|冬月|大年|闰|(?<=月)初(?=[{NUMERAL}])|春节|除夕|中秋节?|端午节?|元宵节?|清明节?"
     rf"|重阳节?|七夕)[\d{NUMERAL}年月日号初廿]{{0,14}}",
     lambda: UNREADABLE),
    (rf"{FRESH}((?:19|20)\d\d|[一二][九零][{NUMERAL}]{{2}}|(?:\d\d|[零一二九八][零一二三四五六七八九])"
     rf"(?= ?年 ?{SMALL} ?月)"
     rf"|[089]\d(?=年)|1\d{{3}}(?=年{SMALL}月)|[二两]千零[一二三四五六七八九])(?: ?年度?|(?={TO}\d{{4}}年))",
     lambda year: Phrase(year=full_year(number(year)))),
    (rf"(?:下单|收货|签收|付款|发货|购买|到货|{FRESH}{COUNT}[到至~或-]|[一二两三四五六七八]"
     rf"(?=[二两三四五六七八九])){LENGTH}[以之]?[前后]",
     lambda: UNREADABLE),
    (rf"{FRESH}({LENGTH})[以之]?前(?:的今天)?", partial(_length, "shift", PAST)),
    (rf"{FRESH}({LENGTH})[以之过]?后(?:的今天)?", partial(_length, "shift", FUTURE)),
    (rf"(?<![超不经错通])过(?!两天)({LENGTH})", partial(_length, "shift", FUTURE)),
    (r"一刻钟[以之]?([前后])", lambda side: _length("shift", PAST if side == "前" else FUTURE, "15分钟")),
    (rf"(?:最近|过去|(?<![将接])近|(?:(?<![一-鿿])|(?<=[在查看下是我]))前(?!两天|一天))的? ?({LENGTH})",
     partial(_length, "window", PAST)),
    (rf"(?:未来|今后|接下来)的? ?({LENGTH})", partial(_length, "window", FUTURE)),
    (r"([前去明后])年的?今[天日]", lambda near: length("shift", _NEAR[near], [(1, "year")])),
    (rf"{WHICH}({WEEK}|月)的今天", lambda which, unit: length("shift", _which(which), [(1, _UNITS[unit])])),
    (r"(?:(?<=[天日号节])|(?<=[天日号节]的))([前后])一天",
     lambda side: _length("offset", PAST if side == "前" else FUTURE, "1天")),
    (r"(?<![然以之最目提当说证表声聪过失])(大{0,2}[前后]|[去今明本])年",
     lambda near: Phrase(relative=("year", _NEAR[near]))),
    (r"(?<![然以之最目提当说证表声聪])(大{0,2}[前后]|[昨今明])(?:天(?!(?<=如今天)天[^气])|日(?![期志]|头条)|儿个?)",
     lambda near: Phrase(relative=("day", _NEAR[near]))),
    (r"(?<![说证表声聪])([昨今明]|(?<![以之目提])前(?=晚))([早晨晚夜])[上晨]?",
     lambda near, name: _period(name)._replace(relative=("day", _NEAR[near]))),
    (r"(?<![出发表体实])现在|此刻|(?:马上|立刻|立即)(?![就要])", lambda: NOW),
    *((name, partial(Phrase._replace, holiday)) for name, holiday in holidays.CHINESE.items()),
    (rf"(?:第({SMALL})|最后一)个{WEEK}{WEEKDAY}",
     lambda nth, name: Phrase(nth=(number(nth) if nth else -1, _weekday(name), 0))),
    (r"(?:(?<=年)|(?<=年的))(第|最后)一天", lambda which: date(1, 1) if which == "第" else date(12, 31)),
    (r"(?:(?<=月)|(?<=月的))第一天", lambda: Phrase(day=1, weak=True)),
    (r"(?<=年)元月", lambda: date(1, None)),
    (r"最后一天", lambda: Phrase(day=-1, weak=True)),
    (r"([上下])半年", lambda half: Phrase(months=(1 if half == "上" else 7, 6))),
    (r"([上下])半个?月", lambda half: Phrase(part="first half" if half == "上" else "second half")),
    (r"第?([一二三四1-4])季度", lambda nth: Phrase(months=(number(nth) * 3 - 2, 3))),
    (rf"(?:{WHICH})?周末", lambda which: Phrase(weekend=True, relative=("week", _which(which)) if which else None)),
    (rf"{WHICH}{WEEK}的?{WEEK}?{WEEKDAY}",
     lambda which, name: Phrase(relative=("week", _which(which)), weekday=_weekday(name))),
    (rf"{WHICH}({WEEK}(?![边围年期岁])|月(?![饼亮租卡])|季度)",
     lambda which, unit: Phrase(relative=(_UNITS[unit], _which(which)))),
    (rf"(?:(?<![\d一两二三四五六七八九十个几])|(?<=[周期拜].)){WEEK}{WEEKDAY}",
     lambda name: Phrase(weekday=_weekday(name))),
    (rf"{FRESH}({SMALL}) ?月 ?({SMALL})(?: ?[日号](?![线楼])|(?={TO}{SMALL}[日号])|{ALONE})", _date),
    (rf"{FRESH}(?!两)({SMALL})(?: ?月份?(?![饼亮租卡]|[一两几][次个])|(?={TO}{SMALL}月))",
     lambda month: date(number(month), None)),
    (r"(?:(?<=[月年份])(?<![^上下这]个月)|(?=.旬))(初|[上中下]旬|底|末|中(?![午国奖心]))(?![\d一二三四五六七八九十])",
     lambda part: Phrase(part=_PARTS[part], weak=True)),
    (r"([月年])(初|底|末)", lambda unit, part: Phrase(relative=(_UNITS[unit], 0), part=_PARTS[part])),
    (rf"(?:(?<=月)|(?<=月[的份 ]))({SMALL}) ?(?:[日号](?![线楼])|(?={TO}{SMALL}[日号]))",
     lambda day: date(None, number(day))),
    (rf"{FRESH}(?!两)({SMALL})(?: ?(号(?=$|[^\w一-鿿]|[的是和或]|有(?![空时事课])|在(?!家)))"
     rf"|[日号]{ALONE}|日(?=天气|怎么样|如何|[行没好不也还])|(?={TO}{SMALL}[日号]{ALONE}))",
     lambda day, label: Phrase(day=number(day), weak=bool(label) or None)),
    (rf"{digits.START}(\d\d?)[/.](\d\d?)(?:[日号]|(?= ?(?:{PERIOD}|[那当]天|\(?{WEEK})| \d\d?[:点]))", _date),
    (rf"{digits.START}(\d\d?)/(1[3-9]|2\d|3[01]){digits.END}{ALONE}", _date),
    (rf"{digits.START}(?<!-)(\d\d)[/-]([01]\d)[/-]([0-3]\d){digits.END}(?!-)",
     lambda year, month, day: _date(month, day)._replace(year=full_year(int(year)))),
    (rf"([午晚])[饭餐]后?(?={SMALL}[点:])", lambda meal: Phrase(period=NIGHT if meal == "晚" else MIDDAY)),
    (rf"(?<=[午上晨晚])(\d\d?)\.([0-5]\d){digits.END}{ALONE}", lambda hour, minute: _clock(hour, None, minute)),
    (rf"正午(?! ?{SMALL} ?[点时:])", lambda: Phrase(clock=(12,), meridiem=PM)),
    (rf"(?:凌晨|黎明|拂晓)(?= ?{SMALL} ?[点时:])", lambda: Phrase(meridiem=AM)),
    (rf"({PERIOD}|[早晚](?= ?(?!一点){SMALL} ?[点:]))(?![好茶饭])", _period),
    (rf"{FRESH}({SMALL})点差(?:一刻|({SMALL})分?)", _short_of),
    (rf"差(?:一刻|({SMALL})分)钟?({SMALL})点{NOT_HOUR}", lambda less, hour: _short_of(hour, less)),
    (rf"{FRESH}({SMALL}) ?[点时]{NOT_HOUR}(?:(半(?!点)|[一三]刻)|过? ?((?![一二两三四五六七八九](?![十分])){SMALL}) ?"
     rf"(?:分钟?(?:({SMALL})秒)?)?|(?<=点)钟|整)",
     _clock),
    (rf"{FRESH}(?!一点(?!{ALONE}))({SMALL}) ?点{NOT_HOUR}(?![\d一二三四五六七八九](?![个起定下]))", _bare_hour),
    (rf"(?<=[午上晨])(一)点{NOT_HOUR}", _clock),
    (rf"{FRESH}({SMALL})(?:时(?![间候期代刻尚速差区段])许?|(?={TO}{SMALL}点))",
     lambda hour: _clock(hour)._replace(weak=True)),
)  # fmt: skip

GRAMMAR = Grammar(
    rules=_RULES,
    whole="{}",
    opening=rf"[\d{NUMERAL}半第农阴旧正腊冬闰初春除端元重收签付购过最近未接大前后去今明本昨现此马立情妇植愚劳青儿教国"
    r"建万黎拂双光平圣母父感上中下这当周星礼月年底末凌早清午傍黄晚夜深发到差]",
    glue="的|在|从|大?约|大概|差不多|那天|当天",
    to=TO,
    also=r" ?(?:或者?|还是|和|与|跟|、) ?",
    bare_number=(rf"({SMALL})[日号]{ALONE}", lambda day: date(None, number(day))),
    between=("(?!)", "之?间"),
    since=("(?!)", "以来|至今|到现在"),
    spoilers=(
        r"(?:每个?|每逢|每[天日周月年]的?|隔|除了|不是|截[止至][到于]?|直到|[早晚迟]于|最[迟晚早]|不到|超过|至少"
        r"|差.{1,3}|第.{1,3}[周天月]的?"
        r"|(?:北京|[美英法德中]国|美[东西]|纽约|伦敦|东京|日本|当地)时间|[当那同次翌][年月天日]的?|版本号?|比分|比例"
        r"|[<>]=? ?|民国|算起"
        r"|年的?|(?<!\d)(?:19|20)\d\d[, ]{1,2}|工作日)",
        r" ?[或及]?[以之][前后]|前(?![往台来去面端])|后(?![台面悔勤])|起(?![床飞来])|开始(?![吗吧了的]|$)|为止"
        r"|快乐|礼物|假期|期间|(?<=点)多(?![少久])|(?<=[点十])几|(?<=点) 半|的?倒数|算起|这个?点|差.{1,3}[分刻]"
        rf"|的?(?:第{SMALL}个?[周天月星礼]|最后|头|[前后] ?{COUNT}|工作日|[春夏秋冬][天季])|(?<=[周期拜])[初中]"
        rf"|(?<=[周期拜].)[二三四五六日]|[{NUMERAL}]{{2}}点|{SMALL}点{SMALL}|[早晚][五六七八九十\d]"
        r"|(?<=[午上晨晚])\d\d?(?![\d一-鿿])"
        r"|(?<=[年月])(?:\d\d?[/.-]|初)\d|的?(?:这个?时候|同期|每)|\(?(?:北京|当地)时间|》",
    ),
    clause="(?<=.),|但|然后|所以|因为|或|和|的|了|改|换|时候|[前后]",
    moving="改|换|调|推迟|提前|挪",
    past="了(?!解)|(?<![不通超])过(?![来去])|已经|刚|(?:买|下|订|付|发|寄|收到|下单)的",
    future="将|会(?![议员])|要|预[约订计定]|提醒|安排|打算|准备|能|可以|叫",
)
