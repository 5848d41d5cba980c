"""The set forms in which a sentence allows or forbids something. A form must account for every word."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Literal

from ruleloop.authoring.importing.parts import Clause, Unclear, is_chinese
from ruleloop.authoring.importing.phrases import (
    CHINESE_GOODS,
    GOODS,
    Condition,
    read_circumstances,
    read_kinds,
    read_window,
)
from ruleloop.authoring.importing.provisions import Provision

_LONGEST_SENTENCE = 500
_ACTIONS = {
    "return": "return(?:ed|able|s)?",
    "exchange": "exchange(?:d|able|s)?",
    "refund": "refund(?:ed|able|s)?",
    "cancel": "cancel(?:l?ed|l?able|lations?)?",
    "modify": "modif(?:y|ied)",
    "change": "change[ds]?",
    "replace": "replace(?:d|ments?)?",
    "repair": "repair(?:ed|s)?",
    "reschedule": "rescheduled?",
    "transfer": "transfer(?:red|r?able)?",
}
_VERB = f"(?:{'|'.join(_ACTIONS.values())})"
_VERBS = rf"(?P<actions>{_VERB}(?:,? (?:or )?{_VERB})*)"
_TERMS = (
    r"(?: for (?:a |any )(?:full refund|refund|reason))?(?P<only_> only)?(?: (?P<window>(?:within|up to) .+?))?"
    r"(?:,? (?P<link>(?:only )?(?:if|when)|provided(?: that)?|as long as) (?P<circumstances>.+?))?"
    r"(?:,? \(?(?:except(?: for)?|excluding|other than|with the exception of):? (?P<exceptions>.+?)\)?)?"
)
_BARRED = (
    rf"(?:(?:cannot|can't|can not|may not|must not) be |"
    rf"(?:is|are) (?:not eligible for (?:an? )?|not |non-?)(?!\w+ed\b)){_VERBS}"
)

_CHINESE_ACTION = (
    r"(?:申请|办理)?(?P<actions>(?:(?:7|七)[天日])?(?:无理由)?"
    r"(?:退换货?|退货|换货|退款|取消订单|取消|改签|退票|维修|保修))"
)
_CHINESE_EVENT = "确认收货|签收商品|签收|收货|收到商品|收到货|下单|购买|付款|支付|发货|订单完成|激活|开通|交付|送达"
_CHINESE_EXCEPT = r"(?:[,;(]但?(?P<exceptions>.+)除外\)?)?"

_ALLOWING = (
    rf"(?P<subject>.+?) (?:may|can|(?P<must>must))(?P<only> only)? be {_VERBS}{_TERMS}",
    rf"(?:you|(?:an? |the )?(?:customer|buyer|user)s?) (?:may|can)(?P<only> only)? {_VERBS} (?P<subject>.+?){_TERMS}",
    rf"(?:用户|消费者|买家|顾客|客户|您)?(?P<subject>.*?)(?:可以?|有权)?"
    rf"(?P<window>[自在于]*(?:{_CHINESE_EVENT})[^,]+?内),?"
    rf"(?:均?可以?|支持)?{_CHINESE_ACTION}{_CHINESE_EXCEPT}",
)
_FORBIDDING = (
    rf"(?:the following|these) {GOODS} {_BARRED}: ?(?P<subject>.+)",
    rf"(?P<subject>.+?) {_BARRED}(?: (?:if|once) (?P<circumstances>.+))?",
    rf"(?:以下|下列)(?:商品|产品)不(?:支持|可以?|予|得|能|适用){_CHINESE_ACTION}:(?P<subject>.+)",
    rf"(?P<subject>.+?)(?:均|一律)?不(?:支持|可以?|予|得|能|适用){_CHINESE_ACTION}",
)
_ANY_GOODS = rf"(?:(?:all|any|an?|the|your|their) )?{GOODS}|(?:所有|全部)?(?:商品|产品|订单)?"
_ALSO_REQUIRED = re.compile(
    rf"(?:they|it|(?:the |all |returned )?{GOODS}) must be (?!{_VERB}\b)(.+)|商品(?:必须|[须需应])(.+)", re.IGNORECASE
)
_END = re.compile(r"(?<=[.!?])\s+(?=[A-Z])|(?<=[。!?])(?![ -~])|(?<=。)|, and (?=you (?:should|must) )")


def read_sentences(clause: Clause) -> tuple[list[Provision], list[str]]:
    """Its provisions, and the sentences that have no set form."""
    provisions: list[Provision] = []
    unread = []
    for written in filter(None, map(str.strip, _END.split(clause.body.replace("\n", " ")))):
        sentence = (written.replace(" ", "") if is_chinese(written) else written).rstrip(".。!;")
        if len(sentence) > _LONGEST_SENTENCE:
            unread.append(written)
        elif found := _provisions(clause, sentence):
            provisions += found
        elif (more := _ALSO_REQUIRED.fullmatch(sentence)) and any(each.effect == "allows" for each in provisions):
            provisions = _with_requirement(provisions, more)
        else:
            unread.append(written)
    return provisions, unread


def _with_requirement(provisions: list[Provision], said: re.Match[str]) -> list[Provision]:
    """A sentence such as "Items must be unused" is as wide as the permission before it, and binds narrower ones too."""
    needs = tuple(read_circumstances(said[1] or said[2]))
    permissions = [each for each in provisions if each.effect == "allows"]
    if len({each.conditions[0].holds for each in permissions}) > 1:
        raise Unclear(f'"{said[0]}" may be meant for more than one sentence')
    added = (replace(each, effect="restricts", requires=needs, window=None, exceptions=None) for each in permissions)
    return [*provisions, *added]


def _provisions(clause: Clause, sentence: str) -> list[Provision]:
    for form in (*_FORBIDDING, *_ALLOWING):
        if found := re.fullmatch(form, sentence, re.IGNORECASE):
            said = {key: text for key, text in found.groupdict().items() if text}
            provision = _forbidding(clause, said) if form in _FORBIDDING else _allowing(clause, said)
            if not provision.conditions:
                raise Unclear("it sets no condition")
            return [replace(provision, action=action) for action in _actions(said["actions"])]
    return []


def _forbidding(clause: Clause, said: dict[str, str]) -> Provision:
    scope = (*_subject(said), *read_circumstances(said.get("circumstances", "")))
    return Provision(clause=clause, action="", effect="forbids", scope=scope)


def _allowing(clause: Clause, said: dict[str, str]) -> Provision:
    """A plain "if" says nothing of other cases, where "only if" and "provided" refuse them."""
    circumstances = tuple(read_circumstances(said.get("circumstances", "")))
    only = bool(said.keys() & {"only", "only_"}) or said.get("link", "").lower().startswith("only")
    needed = only or said.get("link", "").lower() not in ("if", "when")
    if "must" in said and ("window" not in said or re.search("(?i)refund|replace|repair", said["actions"])):
        raise Unclear("it states a duty, not a permission")
    effect: Literal["restricts", "allows"] = "restricts" if only and "window" not in said else "allows"
    return Provision(
        clause=clause,
        action="",
        effect=effect,
        scope=_subject(said) + (() if needed else circumstances),
        requires=circumstances if needed else (),
        window=read_window(said["window"]) if "window" in said else None,
        exceptions=read_kinds(said["exceptions"]) if "exceptions" in said else None,
    )


def _subject(said: dict[str, str]) -> tuple[Condition, ...]:
    subject = said.get("subject", "")
    if re.fullmatch(_ANY_GOODS, subject, re.IGNORECASE):
        return ()
    if is_chinese(subject) and not CHINESE_GOODS.fullmatch(subject):
        raise Unclear(f'"{subject}" is not plainly a kind of goods')
    return (read_kinds(subject),)


def _actions(text: str) -> list[str]:
    if is_chinese(text):
        action = re.sub("^[7七][天日](?=无理由)", "", text)
        return [re.sub("退换货?", each, action) for each in ("退货", "换货")] if "退换" in action else [action]
    return [action for action, forms in _ACTIONS.items() if re.search(rf"\b{forms}\b", text, re.IGNORECASE)]
