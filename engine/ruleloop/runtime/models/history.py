"""The conversation as a model is shown it. It rolls by whole exchanges, so no question is parted from its answer."""

from __future__ import annotations

from ruleloop.ruleset.model import Ruleset
from ruleloop.runtime.models.prompts import may_see, without
from ruleloop.runtime.models.tokens import clip
from ruleloop.runtime.plan import plan_of
from ruleloop.runtime.state import Exchanged, Session

_WHOLE_TOKENS = 1000
_QUOTED_TOKENS = 40
_QUOTED_EXCHANGES = 12


def add_exchange(rules: Ruleset, session: Session, text: str, reply: str, route: str | None) -> None:
    """What rolls out is quoted in brief, unless its route could see a field that others may not."""
    if not (text or reply):
        return
    said = clip(text, _WHOLE_TOKENS), clip(reply, _WHOLE_TOKENS)
    recent = (*session.recent, Exchanged(session.turns, *said, routes_of_turn(session, route)))
    rolled = max(0, len(recent) - rules.history.turns)
    plan = plan_of(rules)

    def quote(said: str) -> str:
        """Screened first: once a value is cut in two, no pattern finds it."""
        return clip(without(plan.hidden_from(None), said), _QUOTED_TOKENS)

    quoted = (
        f"user: {quote(old.text)}\nagent: {quote(old.reply)}"
        for old in recent[:rolled]
        if may_see(plan, None, old.routes)
    )
    session.recent, session.older = recent[rolled:], (*session.older, *quoted)[-_QUOTED_EXCHANGES:]


def routes_of_turn(session: Session, route: str | None) -> tuple[str, ...]:
    """A turn reports one route, but others may have spoken before it. "" stands for none."""
    return tuple(dict.fromkeys((route or "", *session.discreet)))


def clear_history(session: Session) -> None:
    session.history_after, session.recent, session.older, session.summary = session.turns, (), (), ""
