"""A ruleset's stream of events. An entry goes only once its turn is on disk, and its id makes a repeat harmless."""

from __future__ import annotations

import asyncio
import secrets
import time
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from decimal import Decimal
from functools import partial
from typing import Any

from msgspec import json
from redis import ResponseError

from ruleloop import MessageError, RuleloopError, StoreError, did_you_mean, of_session, of_user, warn
from ruleloop_plugins.redis.erasures import EVENT_DAYS, Erasures
from ruleloop_plugins.redis.servers import FAULTS, Server, patiently

_GROUP = "ruleloop"
_KEYS = ("session", "event", "user", "id", "fields", "data")
_AT_ONCE = 256
_ENTRY_BYTES = 4_000_000
_TURN_MILLISECONDS = 5000
_POLL_SECONDS = 1
_RETRY_SECONDS = 1.0
_REFUSED_ENTRIES = 1000
_REFUSED_SECONDS = 86_400
_HOLD = """
if (redis.call('GET', KEYS[1]) or ARGV[1]) == ARGV[1] then
    return redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2])
end"""

_decode = json.Decoder(float_hook=Decimal).decode

Entry = Mapping[bytes, bytes]


@dataclass
class Feed:
    """One process reads at a time, only to save work. All share one consumer's name, and take entries from its list
    of those not yet acknowledged, so that each would see a session's events in order even if several did read.
    """

    server: Server
    ruleset: str
    receive: Callable[[Mapping[str, Any]], Awaitable[object]]
    erasures: Erasures
    server_of: Callable[[str], Server | None]
    reader: str = field(default_factory=secrets.token_hex)

    @property
    def stream(self) -> str:
        return f"ruleloop:events:{self.ruleset}"

    async def follow(self) -> None:
        while True:
            # In a task of its own, so that a fault which meets the cancellation cannot take its place.
            reading = asyncio.create_task(self._read_until_fault())
            try:
                await asyncio.wait([reading])
            except asyncio.CancelledError:
                reading.cancel()
                await asyncio.wait([reading])
                await self.server.ask("EVAL", _HOLD, 1, self._turn, self.reader, 1)  # Lets another take over at once.
                raise
            await self.server.rested()
            await asyncio.sleep(_POLL_SECONDS)

    async def _read_until_fault(self) -> None:
        try:
            async with asyncio.TaskGroup() as deliveries:
                await self._read(deliveries)
        except* (ResponseError, StoreError) as faults:
            warn("events cannot be read", component="redis", stream=self.stream, why=str(faults.exceptions[0]))
        except* FAULTS as faults:
            self.server.rest(faults.exceptions[0])

    @property
    def _turn(self) -> str:
        return f"ruleloop:reader:{self.ruleset}"

    async def _read(self, deliveries: asyncio.TaskGroup) -> None:
        """For as long as it is this process's turn. A session's entries go one by one, and sessions side by side."""
        client, places, after = self.server.client, asyncio.Semaphore(_AT_ONCE), b"0"
        latest: dict[bytes | None, asyncio.Task[None]] = {}

        def done(session: bytes | None, delivery: asyncio.Task[None]) -> None:
            places.release()
            if latest.get(session) is delivery:
                del latest[session]

        await self.erasures.namespace()  # From now on, any process that erases a user leaves word of it.
        with suppress(ResponseError):  # It exists. Any other fault comes again with the first read.
            await patiently(client.xgroup_create(self.stream, _GROUP, id="0", mkstream=True))
        while await patiently(client.eval(_HOLD, 1, self._turn, self.reader, _TURN_MILLISECONDS)):
            for after, entry in await self._entries(after):  # noqa: B020
                await places.acquire()
                session = entry.get(b"session")
                latest[session] = deliveries.create_task(self._deliver(after.decode(), entry, latest.get(session)))
                latest[session].add_done_callback(partial(done, session))

    async def _entries(self, after: bytes) -> list[tuple[bytes, Entry]]:
        read = partial(self.server.client.xreadgroup, _GROUP, _GROUP, count=_AT_ONCE)
        found = await patiently(read({self.stream: after}))
        if not (entries := found[0][1]):
            await patiently(read({self.stream: ">"}, block=round(_POLL_SECONDS * 1000)))
        return [(entry_id, entry or {}) for entry_id, entry in entries]

    async def _deliver(self, entry_id: str, entry: Entry, earlier: asyncio.Task[None] | None) -> None:
        if earlier:
            await earlier
        ending, about = self.server.client.pipeline(), {"component": "redis", "entry": entry_id}
        while True:
            try:
                await self._apply(entry_id, entry)
            except StoreError:
                warn("event will be tried again", **about)
                await asyncio.sleep(_RETRY_SECONDS)
                continue
            except Exception as error:
                # The reason may quote a value, so it is not for the log.
                warn("event was refused", **about)
                why = str(error) if isinstance(error, RuleloopError) else f"It failed with {type(error).__name__}."
                refused = f"ruleloop:refused:{self.ruleset}"
                ending.xadd(refused, {"entry": entry_id, "why": why[:500]}, maxlen=_REFUSED_ENTRIES)
                ending.expire(refused, _REFUSED_SECONDS)
            break
        ending.xack(self.stream, _GROUP, entry_id)
        ending.xdel(self.stream, entry_id)
        await patiently(ending.execute())

    async def _apply(self, entry_id: str, entry: Entry) -> None:
        message, sent = {"id": f"redis:{entry_id}"} | _read_entry(entry), int(entry_id.partition("-")[0]) / 1000
        if self.server_of(message["session"]) is not self.server:
            raise MessageError("RULELOOP_REDIS gives this session to another Redis, or to none.")
        if sent < time.time() - EVENT_DAYS * 86_400:
            raise MessageError(f"By its id, the entry is more than {EVENT_DAYS} days old.")
        owners = [of_session(message["session"]), *([of_user(message["user"])] if "user" in message else ())]
        if not await self.erasures.since(sent, owners):
            await self.receive(message)


def _read_entry(entry: Entry) -> dict[str, Any]:
    if not entry:
        raise MessageError("The entry was trimmed from the stream before it could be applied.")
    if sum(map(len, entry.values())) > _ENTRY_BYTES:
        raise MessageError(f"The entry is larger than the limit of {_ENTRY_BYTES:,} bytes.")
    message = {}
    for raw, value in entry.items():
        if (key := raw.decode(errors="replace")) not in _KEYS:
            hint = did_you_mean(key, _KEYS, f"Its keys are: {', '.join(_KEYS)}.")
            raise MessageError(f'An entry has no "{key}". {hint}')
        is_json = key in ("fields", "data")
        try:
            message[key] = _decode(value) if is_json else value.decode()
        except (ValueError, ArithmeticError, RecursionError):
            raise MessageError(f'"{key}" must be {"JSON" if is_json else "text"} in UTF-8.') from None
    if not {"session", "event"} <= message.keys():
        raise MessageError('An entry needs a "session" and an "event".')
    return message
