"""Conditions from phrases: a time window, kinds of goods, and circumstances. Any doubt raises `Unclear`."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass

from ruleloop.authoring.importing.parts import Fields, Unclear, is_chinese, name_for
from ruleloop.authoring.importing.quantities import COUNT, count_of, read_range

_LONGEST_FACT = 70  # in bytes
_ENGLISH_WINDOW = re.compile(
    rf"(?:within |up to )?(?:[a-z-]+ \((?=\d+\)))?(?P<count>{COUNT})\)?[ -](?P<calendar>calendar )?"
    r"(?P<unit>minute|hour|day|week)s?"
    r"(?: (?:of|from|after) (?:the )?(?P<dated>date of )?(?P<event>[a-z ]+?)(?P<date> date)?)?",
    re.IGNORECASE,
)
_CHINESE_WINDOW = re.compile(
    rf"[自在于]*(?:(?P<event>[^\W\d]{{2,8}}?)(?P<dated>之?日)?(?:[之以]?后|起)的?)?(?P<count>{COUNT})个?"
    r"(?P<calendar>自然)?(?P<unit>分钟|小时|天|日|周)(?:[之以]?内)?"
)
_UNITS = {"分钟": "minute", "小时": "hour", "天": "day", "日": "day", "周": "week"}
_EVENTS = {"delivery": "delivered", "purchase": "purchased", "receipt": "received", "payment": "paid", "": "started"}
_EVENT = re.compile(r"(?:placing |receiving )?(?:(?:the|your|their) )?(?:order )?[a-z]+|(?!.*[次或和前])\w+")

GOODS = r"(?:items?|products?|goods|orders?|purchases?|merchandise)"
# Words that hedge, point elsewhere, or start a further condition.
_VAGUE = re.compile(
    r"\b(?:some|most|many|certain|selected?|others?|such|these|those|this|following|above|below|listed|see|etc|"
    r"generally|usually|may|can|will|must|should|except|unless|but|if|when|where|only|"
    r"either|neither|nor|any of|one of)\b"
    r"|部分|某些|特定|指定|其[他它余]|上述|以下|下列|如下|详见|参见|等$|等[商产]|一般|通常|原则上|除|但|如果|之一|任一|[():]",
    re.IGNORECASE,
)
_NOT_A_NOUN = re.compile(
    r"\b(?:no|not|all|any|they|it|in|on|at|for|to|by|of|from|with|as|that|which|are|is|"
    r"during|after|before)\b"
)
_STATE = re.compile(
    rf"(.+) {GOODS}|{GOODS} (?:that (?:are|were|have been) )?((?:marked|on|bought|sold|damaged|made) [a-z -]+|[a-z]+ed)"
)
_NOT_A_CATEGORY = re.compile(
    r"^\w+(?<!e)ed |(?:customer|member|user|resident|day)s?$|[已未非不无被的过损拆]|[促特清][销价仓]"
)
CHINESE_GOODS = re.compile(r".*(?:品|服务|类|卡|券|软件|期刊|电器|家电|生鲜|内衣|图书|服装)")
_FAULT = re.compile(
    r"(?i)\b(?:damaged|defective|faulty|broken|wrong|missing|worn|washed)\b|破损|损坏|[错漏]发|故障|质量问题"
)
_EQUALS = re.compile(r"(?:its |the |their )?([a-z ]+?) is (not )?['\"‘“]([^'\"”]+)['\"”]", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Condition:
    """`categories` is not empty if the condition tests nothing else."""

    holds: str
    fails: str
    fields: Fields
    categories: frozenset[str] = frozenset()


def quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def one_of(field: str, values: Sequence[str]) -> Condition:
    listed = f"({', '.join(map(quoted, values))})"
    equal, unequal, other = ("=", "!=", quoted(values[0])) if len(values) == 1 else ("IN", "NOT IN", listed)
    return Condition(f"{field} {equal} {other}", f"{field} {unequal} {other}", {field: "string"}, frozenset(values))


def any_of(conditions: Sequence[Condition]) -> Condition:
    if len(conditions) == 1:
        return conditions[0]
    either = f"({' OR '.join(each.holds for each in conditions)})"
    return Condition(either, f"NOT {either}", {name: kind for each in conditions for name, kind in each.fields.items()})


def read_window(text: str) -> Condition:
    chinese = is_chinese(text)
    found = (_CHINESE_WINDOW if chinese else _ENGLISH_WINDOW).fullmatch(text.replace(" ", "") if chinese else text)
    if not found or not _EVENT.fullmatch((event := (found["event"] or "").lower()) or "start"):
        raise Unclear(f'"{text}" is not a number of minutes, hours, days or weeks from one event')
    field = (
        f"{event or '起算'}时间"
        if chinese
        else name_for(_EVENTS.get(event, re.sub(r"\b(the|your|their) ", "", event)), "at")
    )
    unit = _UNITS.get(found["unit"], found["unit"].lower())
    by_date = unit in ("day", "week") and any(map(found.groupdict().get, ("calendar", "dated", "date")))
    clock, start = ("today()", f"date({field})") if by_date else ("now()", field)
    end = f"{start} + {unit}s({count_of(found['count'])})"
    return Condition(f"{clock} <= {end}", f"{clock} > {end}", {field: "datetime"})


def read_kinds(text: str) -> Condition:
    """Any of a list of goods. What can be true of goods of any category, such as "opened", is a field of its own."""
    chinese = is_chinese(text)
    joiner = r"[、,;•/]|以及|或者?|[和及与]" if chinese else r"[,;•]|\b(?:and|or)\b"
    kinds = [
        kind
        for part in re.split(joiner, text.lower())
        if (kind := re.sub(r"^(?:an?|the|all) ", "", part.strip(" .。\n")))
    ]
    # Is "health and beauty products" one kind or two?
    shares_noun = re.search(
        r"(?:^|, )[a-z-]*[^s\W] (?:and|or) [a-z-]+ [a-z]|^\w+ed (?!items|goods).+ (?:and|or) |[已未].*[、和及或]",
        text.lower(),
    )
    if not kinds or shares_noun:
        raise Unclear(f'"{text}" can be read as more than one list')
    categories, states = [], []
    for kind in kinds:
        state = _STATE.fullmatch(kind)
        if _VAGUE.search(kind) or _NOT_A_NOUN.search(state[1] or "" if state else kind) or re.search(r"\d", kind):
            raise Unclear(f'"{kind}" is not plainly a kind of goods')
        if state or _NOT_A_CATEGORY.search(kind) or (chinese and not CHINESE_GOODS.fullmatch(kind)):
            states.append(_fact(state[1] or state[2] if state else kind))
        elif len(kind.split()) > 3 or len(kind.encode()) > _LONGEST_FACT or re.fullmatch(GOODS, kind):
            raise Unclear(f'"{kind}" is not plainly a kind of goods')
        else:
            categories.append(kind)
    return any_of([one_of("类别" if chinese else "category", categories), *states] if categories else states)


def read_circumstances(text: str) -> list[Condition]:
    """Conditions that must all hold."""
    if _FAULT.findall(text)[1:] and not re.search(r"(?i)\b(?:and|or|not?)\b|[且或不未无、]", text):
        raise Unclear(f'"{text}" does not say whether one of these is enough')
    return [each for part in re.split("[;•]", text) if part.strip(" .。\n") for each in _series(part.strip(" ,.。\n"))]


def _series(text: str) -> list[Condition]:
    if whole := _comparison(text):
        return [whole]
    both, either = r"\band\b|并且|而且|且|同时", r"\bor\b(?! (?:more|less|over|under)\b)|或者?"
    has_both, has_either = (bool(re.search(word, text, re.IGNORECASE)) for word in (both, either))
    if (has_both and has_either) or re.match(f"(?i:{either})|.*(?i:{either})$", text):
        raise Unclear(f'"{text}" mixes "and" with "or"')
    # Alone, 、 may mean either, so the whole phrase stays one fact.
    joiner = rf"(?<!\d),|,(?!\d)|{both}|{either}" + "|、" * (has_both or has_either)
    parts = [part.strip() for part in re.split(joiner, text, flags=re.IGNORECASE) if part.strip()]
    if parts[1:] and re.search(r"\b(?:not|no|never|without)\b" + "|[不未无没]" * has_either, parts[0], re.IGNORECASE):
        return [_fact(text)]  # "not worn or washed" denies both.
    conditions = [_comparison(part) or (read_window(part) if _names_a_period(part) else _fact(part)) for part in parts]
    return [any_of(conditions)] if has_either else conditions


def _names_a_period(text: str) -> bool:
    return bool(re.search(r"^within |[天日时周钟][之以]?内$", text))


def _comparison(text: str) -> Condition | None:
    if equals := _EQUALS.fullmatch(text):
        test = one_of(name_for(equals[1]), [equals[3]])
        return Condition(*((test.fails, test.holds) if equals[2] else (test.holds, test.fails)), test.fields)
    # The shortest subject, so that the 不 of 不超过 is not taken for a part of it.
    for cut in (at for at in range(2, min(len(text), 40)) if text[at] == " " or is_chinese(text)):
        subject = re.sub(
            r"(?i)^(?:the|its|their) | (?:is|are|of|must be)$|[须需应为在]+$|必须$", "", text[:cut].strip()
        )
        if re.search(r"[^\w ]|\d|[不未没无且或]|(?i:\b(?:not?|never|and|or)\b)", subject) or _VAGUE.search(subject):
            return None
        if (span := read_range(text[cut:].strip())) and span.low != span.high:
            field = name_for(subject, span.unit)
            return Condition(span.test_of(field), f"NOT ({span.test_of(field)})", {field: "number"})
    return None


def _fact(text: str) -> Condition:
    """A yes or no, under the policy's own words."""
    words = re.sub(rf"(?i)^(?:they|it|(?:the )?{GOODS}) (?:are|is|must be) |\b(?:the|an?|its|their) ", "", text)
    if (
        _VAGUE.search(words)
        or not re.search(r"\w", words)
        or re.search(r"\d", words)
        or len(words.encode()) > _LONGEST_FACT
    ):
        raise Unclear(f'"{text}" is not a plain yes or no')
    field = name_for(words)
    return Condition(field, f"NOT {field}", {field: "boolean"})
