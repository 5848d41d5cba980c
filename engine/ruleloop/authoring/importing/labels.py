"""A clause that labels its parts: conditions, a time limit and exceptions."""

from __future__ import annotations

import re

from ruleloop.authoring.importing.parts import Clause, Unclear, is_chinese
from ruleloop.authoring.importing.phrases import read_circumstances, read_kinds, read_window
from ruleloop.authoring.importing.provisions import Provision

LABEL = re.compile(
    r"(?:^|(?<=[\s.。;,]))(?:"
    r"(?P<conditions>(?:适用|申请|前提|退货|换货|退款)?条件|conditions?|requirements?|eligibility)"
    r"|(?P<window>(?:申请|退货|换货)?(?:时效|时限|期限)|time limit|(?:time |return )?window|deadline)"
    r"|(?P<exceptions>(?:例外|除外)(?:情形|情况|商品)?|不适用(?:范围|商品|情形)?|exceptions?|exclusions?)"
    r") ?:",
    re.IGNORECASE,
)
_OTHER_LABEL = re.compile(
    r"(?:(?<=[\n.。;])|(?<=[^\x00-\x7f] )(?=[^\x00-\x7f]))(?:• )?\w[\w ]{1,24}:|(?<=[.。])\s+(?=[^•\s])|(?<=。)(?=\w)"
)
_NOTHING = re.compile(r"(?i)无|不限|none|n/a|-")
# Under such a heading, the conditions would be those of a refusal, a fee or the seller's own duty.
_NO_PERMISSION = re.compile(
    r"(?i)不[予可得能支允]|禁止|拒|罚|费|到账|发货|\b(?:no|not|non|cannot|prohibit\w*|refus\w*|fees?|penalt\w*)\b"
)
_TITLE_BYTES = 42


def labels_in(text: str) -> set[str | None]:
    return {label.lastgroup for label in LABEL.finditer(text)}


def read_labelled(clause: Clause) -> tuple[list[Provision], list[str]]:
    """Its one provision, and the words that are no part of it."""
    labels = list(LABEL.finditer(clause.body))
    opening = clause.body[: labels[0].start()].strip(" :•\n")
    title = opening if len(opening.encode()) <= _TITLE_BYTES else ""
    parts, unread = {}, [] if title or not opening else [opening]
    for label, end in zip(labels, [*(each.start() for each in labels[1:]), None], strict=True):
        text = clause.body[label.end() : end].strip()
        other = _OTHER_LABEL.search(text)
        if other:
            unread.append(text[other.start() :].strip(" •\n"))
        if label.lastgroup in parts:
            raise Unclear(f'it has "{label[0]}" twice')
        parts[label.lastgroup] = " ".join(text[: other.start() if other else None].split()).strip(" •.。;,")
    parts = {label: text for label, text in parts.items() if not _NOTHING.fullmatch(text)}
    subject = title or "".join(clause.headings[-1:]) or ("条款" if is_chinese(clause.body) else "clause")
    if _NO_PERMISSION.search(subject):
        raise Unclear(f'"{subject}" may not be something that its conditions allow')
    if not (parts.keys() - {"exceptions"}) or not all(parts.values()):
        raise Unclear("it does not say what is allowed")
    provision = Provision(
        clause=clause,
        action=re.sub(r"^(?:第\w+?[条章节]|[\d.]+|[一二三四五六七八九十]+、)\s*(?=\D)", "", subject),
        effect="allows",
        requires=tuple(read_circumstances(parts.get("conditions", ""))),
        window=read_window(parts["window"]) if "window" in parts else None,
        exceptions=read_kinds(parts["exceptions"]) if "exceptions" in parts else None,
    )
    return [provision], unread
