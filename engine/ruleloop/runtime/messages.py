"""Checks what a caller sends before anything runs or is stored."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Mapping
from datetime import datetime
from itertools import filterfalse
from typing import Any
from uuid import UUID
from zoneinfo import ZoneInfo

from msgspec import Raw, Struct, json

from ruleloop import limits
from ruleloop.diagnostics import closest
from ruleloop.errors import MessageError
from ruleloop.language import ANY, DATETIME, Misfit, fit, overlaps
from ruleloop.ruleset.model import Ruleset
from ruleloop.runtime.listening.hearing import hear
from ruleloop.runtime.plan import plan_of
from ruleloop.runtime.privacy.vault import starred
from ruleloop.runtime.scene import hide, zone_of
from ruleloop.runtime.state import State
from ruleloop.runtime.storing.codec import NULL, digest_value, encode
from ruleloop.runtime.storing.entries import Heard, Opening
from ruleloop.text import well_formed

KEYS = ("text", "event", "data", "session", "user", "id", "fields", "timezone", "address", "now")
NAME_CHARACTERS = 512

_KNOWN = frozenset(KEYS)
_STARS = re.compile(r"\*+")


class Message(Struct, frozen=True):
    session: str
    text: str | None
    event: str | None
    data: Any
    user: str | None
    id: str | None
    fields: dict[str, Any]
    zone: str | None
    address: str | None
    now: Any

    def opening(self, rules: Ruleset, state: State) -> Opening:
        """The message as the journal keeps it. Times without a zone are in the user's."""
        zone = zone_of(rules, state, self.zone)
        fields, data = self._values(rules, state, zone) if self.fields or self.data is not None else (NULL, NULL)
        now = time.time() if self.now is None else self.time(zone).timestamp()
        return Opening(
            "message" if self.event is None else "event",
            now,
            0.0 if self.now is None else now - time.time(),
            seed=self.id or new_seed(),
            id=self.id,
            user=self.user,
            address=self.address,
            zone=self.zone,
            fields=fields,
            heard=Heard() if self.text is None else hear(rules, state, self.text, now, zone),
            name=self.event,
            data=data,
        )

    def _values(self, rules: Ruleset, state: State, zone: ZoneInfo) -> tuple[Raw, Raw]:
        """The fields and the data, fitted to their types. What is masked of them goes into the vault."""
        try:
            fields = _caller_fields(rules, self.fields, zone)
            data = None if self.data is None else fit(self.data, ANY, zone, "data")
        except Misfit as error:
            raise MessageError(error.told_without(rules.masked)) from None
        if rules.masked:
            for path, value in fields.items():
                hide(rules, state.vault, path, value)
            for wait in plan_of(rules).waits:
                if wait.event == self.event and wait.into:
                    hide(rules, state.vault, wait.into, data)
        return encode(fields) if fields else NULL, NULL if data is None else encode(data)

    def time(self, usual_zone: ZoneInfo) -> datetime:
        """When the message was sent, in its user's zone."""
        zone = ZoneInfo(self.zone) if self.zone else usual_zone
        if self.now is None:
            return datetime.fromtimestamp(time.time(), zone)
        try:
            stated: datetime = fit(self.now, DATETIME, zone, "now")
        except Misfit as error:
            raise MessageError(str(error)) from None
        if not stated or not 1900 < stated.year < 9000:
            raise MessageError('"now" must be between the years 1900 and 9000.')
        return stated.astimezone(zone)

    def digest(self, rules: Ruleset, opening: Opening) -> str:
        """What tells this message from another with its id. It leaves out what was withheld, and says where."""
        heard, spans = opening.heard, []
        if heard.withheld:
            is_aligned = len(heard.text) == len(self.text or "")
            spans = [each.span() for each in _STARS.finditer(heard.text)] if is_aligned else [(0, len(self.text or ""))]
        masked = sorted(key for key in self.fields if overlaps((key,), rules.masked)) if rules.masked else []
        return self._digest(spans, masked)

    def has_digest(self, digest: str) -> bool:
        """The ruleset may have changed since, so it has no part in this."""
        _, _, left_out = digest.partition(" ")
        return digest == (self._digest(*json.decode(left_out)) if left_out else self._digest([], []))

    def _digest(self, spans: list[Any], masked: list[str]) -> str:
        text, fields, left_out = self.text, self.fields, ""
        if spans or masked:
            text = text and starred(text, spans)
            fields = {key: value for key, value in fields.items() if key not in masked}
            left_out = f" {json.encode([spans, masked]).decode()}"
        try:
            return digest_value(text, self.event, self.data, fields) + left_out
        except (TypeError, ValueError, RecursionError):
            raise MessageError('A message with an "id" can hold only what JSON can.') from None


def new_seed() -> str:
    return os.urandom(8).hex()


def read_message(sent: Mapping[str, Any], ruleset: str = "") -> Message:
    """Keys that are not a message's are ignored, such as a data set's labels, unless they look like a slip.

    The name of the `ruleset` goes into a session's id, where that is derived from the message's.
    """
    for key in filterfalse(_KNOWN.__contains__, sent):
        if meant := closest(key, (known for known in KEYS if known not in sent), cutoff=0.82):
            raise MessageError(f'A message has no "{key}". Did you mean "{meant}"?')
    return check_message(ruleset, *map(sent.get, KEYS))


def check_message(
    ruleset: str,
    text: Any,
    event: Any,
    data: Any,
    session: Any,
    user: Any,
    id: Any,
    fields: Any,
    zone: Any,
    address: Any,
    now: Any,
) -> Message:
    """The parts come in the order of `KEYS`."""
    if event is not None:
        event = read_name(event, "event")
    if (text is None) == (event is None):
        raise MessageError('A message needs either "text" or "event".')
    if text is not None:
        if not isinstance(text, str):
            raise MessageError('"text" must be text, in quotes.')
        if len(text) > limits.MESSAGE_CHARACTERS:
            raise MessageError(
                f"The text has {len(text):,} characters, and the limit is {limits.MESSAGE_CHARACTERS:,}."
            )
        text = well_formed(text)
    if not (fields is None or isinstance(fields, (dict, Mapping))):
        raise MessageError('"fields" must be an object of names and values.')
    user, id = None if user is None else read_name(user, "user"), read_name(id, "id")
    return Message(
        read_name(session, "session") or (digest_value(ruleset, user, id) if id else new_seed()),
        text,
        event,
        data,
        user,
        id,
        dict(zip(map(str, fields), fields.values(), strict=True)) if fields else {},
        None if zone is None else _zone(read_name(zone, "timezone")),
        None if address is None else read_name(address, "address"),
        now,
    )


def read_name(value: object, what: str) -> str | None:
    """An id of some kind. Chat platforms often send numbers."""
    if value is None or (type(value) is str and value.isprintable() and 0 < len(value) <= NAME_CHARACTERS):
        return value
    name = str(value) if isinstance(value, str | UUID) or (type(value) is int and abs(value) < 10**100) else ""
    if not 0 < len(name) <= NAME_CHARACTERS or "\0" in name or well_formed(name) != name:
        raise MessageError(f'"{what}" must be a text of 1 to {NAME_CHARACTERS} characters, or a whole number.')
    return name


def _zone(name: str | None) -> str | None:
    try:
        return name and ZoneInfo(name).key
    except (LookupError, ValueError, OSError):
        raise MessageError(f'"{name}" is not a time zone. Write one like Asia/Shanghai.') from None


def _caller_fields(rules: Ruleset, sent: Mapping[str, Any], zone: ZoneInfo) -> dict[str, Any]:
    if not sent:
        return {}
    fields, refusals = rules.facts.read(sent, zone), plan_of(rules).why_not_sent
    for path in fields:
        if refusal := refusals(path):
            raise MessageError(f'"{path}" {refusal}, so a message\'s fields cannot set it.')
    return fields
