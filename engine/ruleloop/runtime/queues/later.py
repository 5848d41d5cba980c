"""Messages that a worker answers, as soon as it can or at a set time."""

from __future__ import annotations

import asyncio
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from msgspec import structs

from ruleloop.errors import MessageError, RuleloopError
from ruleloop.language import ANY, Misfit, fit
from ruleloop.registry import Registry
from ruleloop.ruleset.model import Ruleset
from ruleloop.runtime.knowing.facts import owner_of
from ruleloop.runtime.messages import Message, new_seed, read_message
from ruleloop.runtime.privacy.vault import Vault
from ruleloop.runtime.state import State
from ruleloop.runtime.storing.codec import decode, encode
from ruleloop.runtime.storing.entries import Heard, Opening
from ruleloop.runtime.storing.versions import find_version, latest_digest
from ruleloop.runtime.telemetry import tracing
from ruleloop.stores import Job, Queues, Store
from ruleloop.text import language_of

DEFAULT_QUEUE = "default"

_LATEST = datetime(9000, 1, 1, tzinfo=UTC).timestamp()
_compiled: dict[str, tuple[str, Ruleset]] = {}


class Queued(Message, frozen=True):
    """A message that was sent `after` the record with that number.

    If the filters took anything from its text before it was stored, `tags` and `blocked_by` say what they found.
    """

    after: int = 0
    tags: tuple[str, ...] = ()
    blocked_by: str | None = None
    language: str | None = None
    trace: Mapping[str, str] = {}

    def opening(self, rules: Ruleset, state: State) -> Opening:
        opening = Message.opening(structs.replace(self, text=None) if self.blocked_by else self, rules, state)
        if self.blocked_by:
            opening.heard = Heard("", True, tuple(self.tags), self.blocked_by, self.language)
        elif self.tags:
            opening.heard.withheld, opening.heard.tags = True, tuple(dict.fromkeys((*self.tags, *opening.heard.tags)))
        return opening


async def send_later(store: Store, ruleset_name: str, message: Mapping[str, Any], at: float | None = None) -> str:
    """Queue a message, and return its session, whose feed will get the reply. `at` is in seconds since the epoch.

    A session's messages without `at` are answered in the order in which they were queued.
    """
    queues, checked = queues_of(store), read_message(message, ruleset_name)
    if at is not None and not 0 <= at < _LATEST:
        raise MessageError("The time to send at must be between the years 1970 and 9000.")
    rules, session = await _running(store, ruleset_name), checked.session
    # What the worker would refuse is refused here, while there is still someone to tell.
    checked.opening(rules, State(Vault()))
    if known := await store.summary(session):
        if known.ruleset != ruleset_name:
            raise MessageError(f'Session "{session}" belongs to the ruleset "{known.ruleset}".')
        if known.user and known.user != checked.user and (checked.user or checked.event is None):
            raise MessageError(f'Session "{session}" belongs to another user.')
    parts = structs.asdict(checked)
    # With an id, a job that is done again gets its first answer.
    parts |= {
        "id": checked.id or new_seed(),
        "after": await queues.last_number(session),
        "trace": tracing.trace_headers(),
    }
    try:
        payload = bytes(encode(fit(parts | _screened(rules, checked.text or ""), ANY, UTC, "message")))
    except Misfit as error:
        raise MessageError(str(error)) from None
    job = Job(queue_of(session), payload, owner_of(checked.user, session), session if at is None else None, at)
    await queues.enqueue(message_topic(ruleset_name), job)
    return session


def read_queued(payload: bytes) -> Queued:
    return Queued(**decode(payload))


def _screened(rules: Ruleset, text: str) -> dict[str, Any]:
    """Blocked and masked text stays out of the queue, unless a field has yet to extract it."""
    scan = rules.input_filters.scan(text)
    if scan.blocked:
        return {
            "text": "*" * len(text),
            "tags": scan.tags,
            "blocked_by": scan.blocked_by,
            "language": language_of(text),
        }
    patterns = (each.extract for each in rules.fields.values() if each.extract)
    if scan.text == text or any(list(each.extract(text)) != list(each.extract(scan.text)) for each in patterns):
        return {}
    return {"text": scan.text, "tags": scan.tags}


async def _running(store: Store, name: str) -> Ruleset:
    """The version that an Agent last started with."""
    digest = await latest_digest(store, name)
    if digest is None:
        raise RuleloopError(f'No ruleset called "{name}" has run on this store. Start its worker first.')
    known, rules = _compiled.get(name, (None, None))
    if rules is None or known != digest:
        rules = await asyncio.to_thread((await find_version(store, digest)).without_plugins, Registry())
        _compiled[name] = digest, rules
    return rules


def queue_of(session: str) -> str:
    prefix, colon, _ = session.partition(":")
    return prefix if prefix and colon else DEFAULT_QUEUE


def message_topic(ruleset_name: str) -> str:
    return f"messages for {ruleset_name}"


def queues_of(store: Store) -> Queues:
    if not isinstance(store, Queues):
        raise RuleloopError("Workers, and messages sent for later, need a store with queues: use postgresql://…")
    return store
