"""Getting a user's yes. It approves what the question showed, once."""

from __future__ import annotations

from datetime import datetime

from ruleloop.ruleset.steps import Wording
from ruleloop.ruleset.usage import reads_of
from ruleloop.runtime.context import Context
from ruleloop.runtime.cursor import Cursor
from ruleloop.runtime.endings import Failure, escalation
from ruleloop.runtime.state import Approval
from ruleloop.runtime.storing.codec import decode, digest_value, encode


def as_first_asked(at: Cursor) -> Context:
    """The fields as they are now, but the message and the clock as they were: a yes must not change the question."""
    approval = at.frame.approval
    if approval is None:
        return at.context
    then = datetime.fromtimestamp(approval.now, at.scene.zone)
    context = at.context.plus(message=at.scene.message_at(decode(approval.message), then))
    context.now = then
    return context


def declined(at: Cursor) -> bool:
    return at.frame.approval is not None and at.task.answer is False


def require_yes(at: Cursor, question: Wording, facts: Context, call: object = None) -> None:
    """Return if the user has said yes to just this. Otherwise ask."""
    if at.context.isolated:
        raise Failure(escalation("error", "A yes is needed where nobody can be asked."))
    at.text(question, facts)  # Whatever the question itself lacks is asked for first.
    shown = {path: digest_value(facts.at(path)) for path in reads_of(question)} | {"": digest_value(call)}
    approval = at.frame.approval
    if approval and at.task.answer and shown.items() <= approval.shown.items():
        return
    at.frame.approval = Approval(shown, encode(facts["message"]), facts.now.timestamp())
    at.ask(question, None, facts)
