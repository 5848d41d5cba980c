"""Reads the answer to a question of fact. It approves nothing, so it may be freer than the `yes` and `no` phrases."""

from __future__ import annotations

import re

from ruleloop.text import fold

_LONGEST = 60
_NO = re.compile(r"\b(?:not|no|never|none|un\w+ed)\b|n't\b|[不没未无否]")
_DOUBT = re.compile(
    r"[?吗]|\b(?:but|though|although|except|unless|if|wait|actually|maybe|sure|know|idea|remember|think|guess"
    r"|understand|mean|wh(?:at|y|ich)|cancel|stop|yes|no)\b"
    r"|但|不过|可是|如果|等|可能|好像|应该|知道|清楚|确定|记得|明白|懂|什么|算了|取消"
)
_OPENING = re.compile(
    r"(?:(?P<yes>yes|yeah|yep|是的?|对的?|有的?)|no|nope|not yet|否|不是?|还?没有?)"
    r"(?:$|[,.!。] ?| (?=(?:i|it|we|they)\b))"
)
# The answer says the question's own words again: "I haven't opened it", 没拆过.
_ECHO = re.compile(
    r"(?:(?:i|it|we|they)(?:'s|'ve|'m|'re| have| has| had| did| do| does| am| is| are| was| were)?)?"
    r"(?P<no>n't| not| never|not|never)? ?(?:already |been )?(?P<words>[a-z]+)?(?: it| them)?(?: yet| already)?"
)
_CHINESE_ECHO = re.compile(r"我?(?P<no>[还从]?(?:没有?|未))?(?:已经?)?(?P<words>[^过了]{1,4})(?P<done>过?了?)")
_IDIOMS = ("没错", "没事", "没关系", "没问题")
_NEUTRAL = re.compile(r"\(.*?\)|是否|(.)[不没]\1|yes or no|yes/no|是或否")
_SEVERAL = re.compile(r"\bor\b|或|还是")
_BOTH = re.compile(r"\band\b|[和且并]")


def yes_or_no(text: str, question: str) -> bool | None:
    said = fold(text).replace("’", "'").strip(" .!。") if len(text) <= _LONGEST else ""
    if opening := _OPENING.match(said):
        rest = said[opening.end() :]
        is_yes, agrees = bool(opening["yes"]), _echo(rest, question)
        is_unclear = _DOUBT.search(rest) or (is_yes and _NO.search(rest)) or agrees not in (None, is_yes)
        return None if is_unclear else is_yes
    return _echo(said, question)


def _echo(said: str, question: str) -> bool | None:
    """Denying one of "opened or used" settles nothing, and nor does any echo of a question that itself denies."""
    asked = _NEUTRAL.sub(r"\1", fold(question))
    if _NO.search(asked) or _DOUBT.search(said) or said in _IDIOMS:
        return None
    if echo := _ECHO.fullmatch(said):
        is_echo = (said != echo["words"] or said.endswith("ed")) and echo["words"] in re.findall("[a-z]{3,}", asked)
    elif echo := _CHINESE_ECHO.fullmatch(said):
        is_echo = bool(echo["no"] or echo["done"]) and echo["words"] in asked
    if not (echo and is_echo) or (_SEVERAL if echo["no"] else _BOTH).search(asked):
        return None
    return not echo["no"]
