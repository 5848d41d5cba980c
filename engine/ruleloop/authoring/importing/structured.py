"""Drafts the clauses that need no model. It would rather list a clause than draft it wrongly."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from ruleloop.authoring.importing.checking import faults_in
from ruleloop.authoring.importing.grids import RULER, read_grid
from ruleloop.authoring.importing.labels import LABEL, read_labelled
from ruleloop.authoring.importing.parts import LONGEST_CLAUSE, Clause, Draft, Left, Table, Unclear
from ruleloop.authoring.importing.provisions import Provision, table_of
from ruleloop.authoring.importing.sentences import read_sentences
from ruleloop.registry import Registry

_PROSE = "it is prose"
# Any other sentence beside a rule may narrow it, as "Sale items are final" does.
_HOW_TO = re.compile(
    r"(?i)(?:in particular, )?(?:please|contact|email|call|visit|remember|you should|to (?:start|begin|request))\b"
    r"|(?:shipping|how to \w+|process|refund method|运费|退款方式|流程|处理方式|联系方式):|请|联系"
)
_QUALIFIES = re.compile(
    r"(?i)\b(?:only|except\w*|exclu\w+|unless|however|but|otherwise|if|must|not?|never|cannot|within)\b|n't|\d"
    r"|[但除仅只限须若不]|如果|适用|延长|缩短"
)


def draft_structured(clauses: Iterable[Clause], registry: Registry) -> Draft:
    """A heading may narrow all that is under it, so only clauses under the same headings share a table."""
    draft = Draft()
    tables: list[Table] = []
    by_topic: defaultdict[object, list[Provision]] = defaultdict(list)
    for clause in clauses:
        try:
            found, unread = _read(clause)
            if isinstance(found, Table):
                tables.append(found)
            else:
                _file(found, by_topic)
            draft.left += [Left(clause, _PROSE, " ".join(unread))] if unread else []
        except Unclear as why:
            draft.left.append(Left(clause, str(why)))
    for table in (*tables, *map(table_of, filter(None, by_topic.values()))):
        if faults := faults_in([table], draft.fields, registry):
            draft.left += [Left(clause, f"its table does not pass check: {faults[0]}") for clause in table.clauses]
        else:
            draft.add(table)
    return draft


def _read(clause: Clause) -> tuple[Table | list[Provision], list[str]]:
    is_grid = RULER.search(clause.body)
    if max(map(len, clause.body.split("\n") if is_grid else [clause.body])) > LONGEST_CLAUSE:
        raise Unclear(f"it is longer than {LONGEST_CLAUSE:,} characters")
    read = read_grid if is_grid else read_labelled if LABEL.search(clause.body) else read_sentences
    found, unread = read(clause)
    if not found:
        raise Unclear(_PROSE)
    if qualifier := next((each for each in unread if _QUALIFIES.search(each) or not _HOW_TO.match(each)), None):
        raise Unclear(f'"{qualifier}" may change what the rest means')
    return found, unread


def _file(provisions: Sequence[Provision], by_topic: defaultdict[object, list[Provision]]) -> None:
    """All of a clause's provisions, or none."""
    for position, provision in enumerate(provisions):
        for other in (*by_topic[_topic(provision)], *provisions[:position]):
            if other.action == provision.action and provision.rivals(other):
                raise Unclear(f"it overlaps {other.clause.citation}, and does not say which prevails")
    for provision in provisions:
        by_topic[_topic(provision)].append(provision)


def _topic(provision: Provision) -> object:
    return provision.clause.headings, provision.action
