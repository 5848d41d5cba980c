"""What happens while a session's lease is held: interrupted work first, then due timers, then what was asked."""

from __future__ import annotations

import time
from collections.abc import Callable

from msgspec import structs

from ruleloop.errors import MessageError
from ruleloop.ruleset.model import Ruleset
from ruleloop.runtime.events import Closed, Event, Watcher
from ruleloop.runtime.knowing.facts import owner_of
from ruleloop.runtime.knowing.memory import hide_remembered
from ruleloop.runtime.messages import Message, new_seed
from ruleloop.runtime.models.streaming import Stream
from ruleloop.runtime.outside import Outside
from ruleloop.runtime.plan import plan_of
from ruleloop.runtime.privacy.vault import Vault
from ruleloop.runtime.scene import Scene
from ruleloop.runtime.seam import LiveSeam
from ruleloop.runtime.storing.codec import encode
from ruleloop.runtime.storing.entries import Cause, Closing, Opening, Turn, read_commit
from ruleloop.runtime.storing.journal import Journal
from ruleloop.runtime.storing.recordings import no_such_session
from ruleloop.runtime.telemetry import tracing
from ruleloop.runtime.telemetry.logs import log_watcher, warn
from ruleloop.runtime.turns import take_turn
from ruleloop.runtime.upkeep import abandon, next_due
from ruleloop.stores import Lease


class Visit:
    """`on_due` hears when, by the real clock, a turn has left the session something to do."""

    def __init__(
        self,
        rules: Ruleset,
        outside: Outside,
        session: str,
        lease: Lease,
        vault: Vault,
        watch: Watcher | None,
        on_due: Callable[[float], None],
        explains: bool,
    ) -> None:
        self._rules = rules
        self._outside = outside
        self._session = session
        self._lease = lease
        self._watch = watch
        self._on_due = on_due
        self._explains = explains
        self._journal = Journal(lease, session, rules.name, lease.records, vault)
        if (name := self._journal.state.session.name) not in ("", rules.name):
            raise MessageError(f'Session "{session}" belongs to the ruleset "{name}", and this is "{rules.name}".')

    async def answer(self, message: Message, stream: Stream | None, queued_after: int | None = None) -> Turn:
        """A queued message was sent after the record with that number, and nobody waits for its answer."""
        queued = queued_after is not None
        session, interrupted = self._journal.state.session, self._journal.opening
        if session.claimed and message.user != session.user and (message.user or message.event is None):
            raise MessageError(f'Session "{self._session}" belongs to another user.')
        if interrupted and message.id and interrupted.id == message.id:
            await self._recover(later=queued or interrupted.cause == "event")
        if message.id and self._journal.number and (first := await self._first_answer(message.id, message)):
            return first
        if message.text and self._rules.masked and plan_of(self._rules).remembered:
            facts = await self._outside.shelf.facts(owner_of(message.user, self._session))
            hide_remembered(self._rules, self._journal.state.vault, facts.values(), message.text)
        opening = message.opening(self._rules, self._journal.state)
        if await self._catch_up(opening.now, opening.skew):
            opening = message.opening(self._rules, self._journal.state)  # The open question may now be another.
        opening.digest = message.digest(self._rules, opening) if message.id else None
        arrived_after = self._lease.arrived_after if queued_after is None else queued_after
        opening.early = arrived_after < self._journal.state.session.asked
        return await self._take(opening, later=queued or bool(message.event), release=True, stream=stream)

    async def wake(self, now: float | None = None) -> Turn | None:
        """Do what is due by the session's own clock, or by `now`."""
        real = time.time()
        skew = self._journal.state.session.skew if now is None else now - real
        return await self._catch_up(real + skew if now is None else now, skew)

    async def request(self, cause: Cause, name: str | None, data: object = None) -> Turn:
        if not self._journal.number:
            raise no_such_session(self._session)
        if self._journal.opening:
            await self._recover(later=True)
        journal = self._journal
        last, skew = journal.last_turn, journal.state.session.skew
        obeyed = last and last.number > self._lease.arrived_after and last.status == "cancelled"
        if cause == "cancel" and last and obeyed and (name == last.task or not journal.state.tasks):
            return last
        opening = Opening(cause, time.time() + skew, skew, seed=new_seed(), name=name, data=encode(data))
        return await self._take(opening, later=True, release=True)

    async def _first_answer(self, message_id: str, message: Message) -> Turn | None:
        record = await self._lease.answer(message_id)
        closing = record and read_commit(record).closing
        if closing and closing.digest and not message.has_digest(closing.digest):
            raise MessageError(f'The id "{message_id}" was used in this session for other text or fields.')
        return closing.turn if closing else None

    async def _catch_up(self, now: float, skew: float) -> Turn | None:
        turn = await self._recover(later=True) if self._journal.opening else None
        due = next_due(self._journal.state, self._rules.limits.idle)
        if due is None or due > now:
            return turn
        return await self._take(Opening("timer", now, skew, seed=new_seed()), later=True)

    async def _recover(self, *, later: bool) -> Turn:
        assert self._journal.opening
        warn("finishing interrupted work", component="loop", session=self._session)
        return await self._take(self._journal.opening, later=later)

    async def _take(
        self, opening: Opening, *, later: bool, release: bool = False, stream: Stream | None = None
    ) -> Turn:
        started, rules, journal = time.perf_counter(), self._rules, self._journal
        state, outside = journal.state, self._outside
        opening.ruleset = opening.ruleset or rules.digest
        journal.opening = opening
        watch = _both(self._watch, log_watcher(self._session))
        seam = LiveSeam(outside, journal)
        scene = Scene(rules, self._session, state, opening, seam, watch, explains=self._explains, busy=outside.busy)
        scene.stream = stream
        if scene.plan.remembered:
            scene.facts = await outside.shelf.facts(owner_of(state.session.user or opening.user, self._session))
        with tracing.tracer.turn(scene) as traced:
            turn = await self._play(scene, started, later=later, release=release)
            traced(turn)
        return turn

    async def _play(self, scene: Scene, started: float, *, later: bool, release: bool) -> Turn:
        rules, journal, state, opening = self._rules, self._journal, scene.state, scene.opening
        for call in journal.open_calls.values():
            journal.add(abandon(scene, call))

        # An operator can cancel without the ruleset's plugins. The reply then stays in the feed.
        notifies = bool(later and rules.routing.notify and rules.tools[rules.routing.notify].action)
        turn = structs.replace(await take_turn(scene, notifies=notifies), number=journal.number + 1)

        if scene.progress.asked:
            state.session.asked = turn.number
        due = next_due(state, rules.limits.idle)
        real_due = None if due is None else due - state.session.skew
        lapses = time.time() + rules.limits.idle
        milliseconds = round((time.perf_counter() - started) * 1000, 1)
        record = await journal.close(
            Closing(turn, milliseconds, opening.digest, later, notifies), real_due, lapses, release=release
        )
        if self._watch:
            self._watch(Closed(turn.task or "", turn, opening.cause, time.perf_counter() - started, scene.progress))
        if real_due is not None:
            self._on_due(real_due)
        if not release:
            self._journal = Journal(self._lease, self._session, rules.name, [record], state.vault)
        return turn


def _both(first: Watcher | None, second: Watcher | None) -> Watcher | None:
    if not (first and second):
        return first or second

    def watch(event: Event) -> None:
        first(event)
        second(event)

    return watch
