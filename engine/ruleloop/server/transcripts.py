"""Finds the session and the message id of a chat request, which has neither: it repeats all that was said.

Short-lived notes in the store do it. One ties a request to the id that it was given, so that a retry gets the same.
Another lists the sessions that stand at the end of a transcript. They are handed out, once each, only while nothing
tells them apart. Where words could mean someone else's conversation, the request is refused.
"""

from __future__ import annotations

import hmac
import os
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

from msgspec import Struct, json

from ruleloop.errors import MessageError
from ruleloop.ruleset.model import Ruleset
from ruleloop.runtime.messages import Message, new_seed
from ruleloop.runtime.storing.codec import decode, digest_value
from ruleloop.runtime.storing.entries import Intent, Turn
from ruleloop.runtime.storing.locks import holding
from ruleloop.runtime.storing.recordings import Recording, recordings_of
from ruleloop.stores import Store, of_user

# Each try renews it. The official SDKs give up on a try after ten minutes.
_RETRY_SECONDS = 15 * 60.0
_CONVERSATION_SECONDS = 7 * 24 * 3600.0
_SAME_TRANSCRIPTS = 1000
_ACTED = b"acted"


class Place(NamedTuple):
    session: str
    id: str


class _Point(Struct):
    """The end of a transcript. `unsaid` is a digest of what its sessions hold besides words, or None if they differ."""

    sessions: list[str] = []
    arrivals: int = 0
    unsaid: str | None = None


@dataclass(frozen=True, slots=True)
class Transcript:
    """`earlier` is what was said before the `message`, and `session` the one that the caller named, if any.

    Notes are filed under keyed digests, since the words may hold what a filter masks.
    """

    store: Store
    secret: str
    rules: Ruleset
    earlier: tuple[tuple[str, str], ...]
    message: Message
    session: str | None

    @property
    def is_anonymous(self) -> bool:
        return not (self.session or self.message.user)

    @asynccontextmanager
    async def placed(self, is_retry: Callable[[], Awaitable[bool]]) -> AsyncIterator[Place]:
        """Other tries wait until the block ends, and so know whether this one was given the answer."""
        message = self.message
        if message.id and (self.session or not self.earlier):
            yield Place(message.session, message.id)
            return
        asked = self._key("asked", self.session, message.id or [self.earlier, message.text, message.fields])
        async with AsyncExitStack() as exits:
            async with holding(self.store, asked):
                before = json.decode(await self.store.get(asked) or b"null", type=Place | None)
                place = await self._choose(before, bool(message.id) or await is_retry())
                await self.store.put(asked, json.encode(place), _RETRY_SECONDS, self._owner)
                await exits.enter_async_context(self._answering(place))
            yield place

    async def tell(self, place: Place, turn: Turn, said: str) -> None:
        """Note that the caller is given this turn, in these words, and where the session now stands."""
        if self.session:
            return
        recorded = await recordings_of(self.store, place.session)
        turns = [each for each in recorded if each.closing and each.closing.turn.number <= turn.number]
        if self.is_anonymous:
            await self.store.put(self._key("told", place), _ACTED if self._acted(turns[-1:]) else b"-", _RETRY_SECONDS)
        key = self._key("after", [*self.earlier, ("user", self.message.text), ("assistant", said.strip())])
        if await self.store.count(self._key("listed", key, place), 0, -1, _RETRY_SECONDS, self._owner) == 1:
            async with self._point(key) as point:
                # A caller who has moved on may come back, to edit a message. With a user, that is the same person.
                rivals, unsaid = point.arrivals if self.is_anonymous else len(point.sessions), self._unsaid(turns)
                point.unsaid = None if rivals and point.unsaid != unsaid else unsaid
                point.sessions = [*point.sessions, place.session][-_SAME_TRANSCRIPTS:]
                point.arrivals += 1

    async def _choose(self, before: Place | None, is_retry: bool) -> Place:
        if before and is_retry and await self._may_repeat(before):
            return before
        if session := self.session or await self._claim():
            return Place(session, self.message.id or new_seed())
        # With nobody left at that point, the same words once more are a client's "regenerate".
        if before and self.earlier and await self._may_repeat(before):
            return before
        return Place(new_seed(), self.message.id or new_seed())

    async def _may_repeat(self, before: Place) -> bool:
        """An answer that one anonymous caller has been given goes to no request that could be another's."""
        if self.message.id or not self.is_anonymous or (await self._read(self._start)).arrivals == 1:
            return True
        async with self._answering(before):
            told = await self.store.get(self._key("told", before))
        if told == _ACTED:
            raise MessageError(
                "These very messages have been answered and acted on, perhaps for someone else, so nothing ran now. "
                'Send a "user", a "session" or an Idempotency-Key.'
            )
        return told is None

    async def _claim(self) -> str | None:
        if not self.earlier:
            return None
        async with self._point(self._start) as point:
            if not point.sessions or point.unsaid:
                return point.sessions.pop() if point.sessions else None
            if not self.is_anonymous:
                point.sessions = []  # Or else one abandoned chat would bar these words to its user for a week.
        names = '"user" or "session"' if self.is_anonymous else '"session"'
        raise MessageError(f"Different conversations have had these very messages. Start again, with a {names}.")

    def _unsaid(self, turns: list[Recording]) -> str:
        """The same words lead to the same fields, but for what callers added and what side effects gave back."""
        given = [(each.opening.zone, decode(each.opening.fields)) for each in turns]
        scopes = turns[-1].after.scopes if self._acted(turns) and turns[-1].after else {}
        return self._key(given, [{name: cell.value for name, cell in cells.items()} for cells in scopes.values()])

    def _acted(self, turns: list[Recording]) -> bool:
        called = {entry.tool for each in turns for entry in each.entries if isinstance(entry, Intent)}
        return bool(called - {name for name, tool in self.rules.tools.items() if tool.repeatable})

    def _answering(self, place: Place) -> AbstractAsyncContextManager[None]:
        return holding(self.store, self._key("answering", place))

    @asynccontextmanager
    async def _point(self, key: str) -> AsyncIterator[_Point]:
        async with holding(self.store, key):
            yield (point := await self._read(key))
            if point.arrivals:
                await self.store.put(key, json.encode(point), _CONVERSATION_SECONDS, self._owner)

    async def _read(self, key: str) -> _Point:
        return json.decode(await self.store.get(key) or b"{}", type=_Point)

    def _key(self, *parts: Any) -> str:
        content = digest_value(self.rules.name, self.message.user, *parts).encode()
        return "chat:" + hmac.digest(os.fsencode(self.secret), content, "sha256").hex()[:32]

    @property
    def _start(self) -> str:
        return self._key("after", self.earlier)

    @property
    def _owner(self) -> str | None:
        return self.message.user and of_user(self.message.user)
