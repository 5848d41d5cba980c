"""Messages that a worker answers, as soon as it can or at a set time."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from ruleloop.errors import MessageError, RuleloopError
from ruleloop.language import ANY, Misfit, fit
from ruleloop.runtime.codec import decode, encode
from ruleloop.runtime.facts import owner_of
from ruleloop.runtime.messages import KEYS, new_seed, read_message
from ruleloop.stores import Job, Queues, Store

DEFAULT_QUEUE = "default"

_LATEST = datetime(9000, 1, 1, tzinfo=UTC).timestamp()


async def send_later(store: Store, ruleset_name: str, message: Mapping[str, Any], at: float | None = None) -> str:
    """Queue a message, and return its session, whose feed will get the reply. `at` is in seconds since the epoch.

    A session's messages without `at` are answered in the order in which they were queued.
    """
    queues, checked = queues_of(store), read_message(message, ruleset_name)
    if at is not None and not 0 <= at < _LATEST:
        raise MessageError("The time to send at must be between the years 1970 and 9000.")
    session = checked.session
    # With an id, a job that is done again gets its first answer.
    settled = {"session": session, "user": checked.user, "id": checked.id or new_seed(), "text": checked.text}
    try:
        plain = fit({key: message.get(key) for key in KEYS} | settled, ANY, UTC, "message")
    except Misfit as error:
        raise MessageError(str(error)) from None
    payload = bytes(encode([plain, await queues.last_number(session)]))
    job = Job(queue_of(session), payload, owner_of(checked.user, session), session if at is None else None, at)
    await queues.enqueue(message_topic(ruleset_name), job)
    return session


def read_queued(payload: bytes) -> tuple[dict[str, Any], int]:
    """The message, and the number of its session's last record when it was sent."""
    message, after = decode(payload)
    return message, after


def queue_of(session: str) -> str:
    prefix, colon, _ = session.partition(":")
    return prefix if prefix and colon else DEFAULT_QUEUE


def message_topic(ruleset_name: str) -> str:
    return f"messages for {ruleset_name}"


def queues_of(store: Store) -> Queues:
    if not isinstance(store, Queues):
        raise RuleloopError("Workers, and messages sent for later, need a store with queues: use postgresql://…")
    return store
