"""Long-term facts as the store keeps them. A fact has one row for turns to read, and a log of its values."""

from __future__ import annotations

import time
from collections import OrderedDict
from datetime import UTC, datetime
from typing import Any

from msgspec import Raw, Struct, json

from ruleloop.fronts import has_front
from ruleloop.language import MASK, to_plain
from ruleloop.runtime.storing.codec import NULL, decode, digest_value, encode
from ruleloop.stores import Belonging, Store, of_session, of_user

_FACT = "fact "
_LOG = "log "
_VERSION = "version"
_WARM_USERS = 2048


class Fact(Struct, frozen=True, omit_defaults=True):
    """`source` is who first gave the value. `per` is the value of the field that it is kept for each of."""

    ruleset: str
    field: str
    json: Raw
    source: str
    at: float
    per: Raw = NULL
    confidence: float = 1.0
    expires: float | None = None
    masked: bool = False

    @property
    def slot(self) -> str:
        return slot(self.field, self.per)

    def to_json(self, *, masked: bool = False) -> dict[str, Any]:
        return {
            "ruleset": self.ruleset,
            "field": self.field,
            "per": to_plain(decode(self.per)),
            "value": MASK if masked or self.masked else to_plain(decode(self.json)),
            "source": self.source,
            "confidence": self.confidence,
            "at": _moment(self.at),
            "expires": self.expires and _moment(self.expires),
        }


def slot(field: str, per: Raw) -> str:
    """The name under which a fact, or its value within a task, is found."""
    return field if per == NULL else f"{field}[{bytes(per).decode()}]"


def owner_of(user: str | None, session: str) -> str:
    return of_user(user) if user else of_session(session)


def writing(owner: str, fact: Fact, *, renews: bool = False) -> list[Belonging]:
    """Saying the same again `renews` a fact, and adds nothing to its history."""
    key, row = _key(fact.ruleset, fact.slot), json.encode(fact).decode()
    logged = [] if renews else [Belonging(owner, f"{_LOG}{key}{time.time_ns():020}", row)]
    return [Belonging(owner, _FACT + key, row), *logged, _new_version(owner)]


def removing(owner: str, ruleset: str, name: str) -> list[Belonging]:
    """A fact goes with its history."""
    return [*(Belonging(owner, kind + _key(ruleset, name), None) for kind in (_FACT, _LOG)), _new_version(owner)]


async def read_facts(store: Store, owner: str) -> list[Fact]:
    return await _read(store, owner, _FACT)


async def earlier_values(store: Store, owner: str, fact: Fact) -> list[Fact]:
    """Oldest first."""
    return (await _read(store, owner, _LOG + _key(fact.ruleset, fact.slot)))[:-1]


class Shelf:
    """The facts of recent users. One small read tells whether another process has changed them."""

    def __init__(self, store: Store, ruleset: str) -> None:
        self._store = store
        self._ruleset = ruleset
        self._held: OrderedDict[str, tuple[str, dict[str, Fact]]] = OrderedDict()

    async def facts(self, owner: str) -> dict[str, Fact]:
        version = (await self._store.belongings(owner, _VERSION)).get(_VERSION)
        held = self._held.pop(owner, None)
        if version is None:
            return {}
        if held is None or held[0] != version:
            held = version, {fact.slot: fact for fact in await self._load(owner, version)}
        self._held[owner] = held
        if len(self._held) > _WARM_USERS:
            self._held.popitem(last=False)
        return held[1]

    async def _load(self, owner: str, version: str) -> list[Fact]:
        """A front shares each version between processes, unless it holds a masked value."""
        front = self._store if has_front(self._store) else None
        key = "facts:" + digest_value(self._ruleset, owner, version)
        if front and (copy := await front.copy(key)):
            return json.decode(copy, type=list[Fact])
        facts = [fact for fact in await read_facts(self._store, owner) if fact.ruleset == self._ruleset]
        if front and not any(fact.masked for fact in facts):
            await front.keep_copy(key, json.encode(facts))
        return facts


async def _read(store: Store, owner: str, prefix: str) -> list[Fact]:
    return [json.decode(row, type=Fact) for _, row in sorted((await store.belongings(owner, prefix)).items())]


def _key(ruleset: str, name: str) -> str:
    return bytes(encode([ruleset, name])).decode()


def _new_version(owner: str) -> Belonging:
    return Belonging(owner, _VERSION, str(time.time_ns()))


def _moment(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds")
