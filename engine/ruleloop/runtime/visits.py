"""What happens while a session's lease is held: interrupted work first, then due timers, then what was asked."""

from __future__ import annotations

import time
from collections.abc import Awaitable
from typing import TYPE_CHECKING

from msgspec import structs

from ruleloop.errors import MessageError
from ruleloop.runtime.events import Closed, Event, Watcher
from ruleloop.runtime.knowing.facts import owner_of
from ruleloop.runtime.knowing.memory import hide_remembered
from ruleloop.runtime.messages import Message, new_seed
from ruleloop.runtime.models.streaming import Stream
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
from ruleloop.runtime.waiting import give_way
from ruleloop.stores import Lease, TentativeLease

if TYPE_CHECKING:
    from ruleloop.runtime.hosting import Host


class Visit:
    def __init__(self, host: Host, session: str, lease: Lease, vault: Vault, tentative: TentativeLease | None) -> None:
        self._host = host
        self._rules = rules = host.rules
        self._session = session
        self._lease = lease
        self._journal = journal = Journal(lease, session, rules.name, lease.records, vault)
        journal.tentative = tentative
        if (name := journal.state.session.name) and name != rules.name:
            raise MessageError(f'Session "{session}" belongs to the ruleset "{name}", and this is "{rules.name}".')

    async def answer(self, message: Message, stream: Stream | None, queued_after: int | None = None) -> Turn:
        """A queued message was sent after the record with that number, and nobody waits for its answer."""
        rules, journal, queued = self._rules, self._journal, queued_after is not None
        session = journal.state.session
        if session.claimed and message.user != session.user and (message.user or message.event is None):
            raise MessageError(f'Session "{self._session}" belongs to another user.')
        if message.id and journal.number and not journal.tentative:
            if journal.opening and journal.opening.id == message.id:
                await self._recover(later=queued or journal.opening.cause == "event")
            if first := await self._first_answer(message.id, message):
                return first
            journal = self._journal
        if crowded := self._host.is_crowded:
            await give_way()
        if rules.masked and message.text and plan_of(rules).remembered:
            facts = await self._host.outside.shelf.facts(owner_of(message.user, self._session))
            hide_remembered(rules, journal.state.vault, facts.values(), message.text)
        opening = message.opening(rules, journal.state)
        if (journal.opening or journal.state.tasks) and await self._catch_up(opening.now, opening.skew):
            journal = self._journal
            opening = message.opening(rules, journal.state)  # The open question may now be another.
        if message.id:
            opening.digest = message.digest(rules, opening)
        arrived_after = self._lease.arrived_after if queued_after is None else queued_after
        opening.early = arrived_after < journal.state.session.asked
        if crowded:
            await give_way()
        return await self._take(opening, later=queued or message.event is not None, release=True, stream=stream)

    async def wake(self, now: float | None = None) -> Turn | None:
        """Do what is due by the session's own clock, or by `now`."""
        real = time.time()
        skew = self._journal.state.session.skew if now is None else now - real
        return await self._catch_up(real + skew if now is None else now, skew)

    async def request(self, cause: Cause, name: str | None, data: object = None) -> Turn:
        if not self._journal.number:
            raise no_such_session(self._session)
        closing = read_commit(self._lease.records[-1]).closing
        last = closing.turn if closing else await self._recover(later=True)
        journal = self._journal
        skew = journal.state.session.skew
        obeyed = last.number > self._lease.arrived_after and last.status == "cancelled"
        if cause == "cancel" and obeyed and (name == last.task or not journal.state.tasks):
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

    def _take(
        self, opening: Opening, *, later: bool, release: bool = False, stream: Stream | None = None
    ) -> Awaitable[Turn]:
        host, journal = self._host, self._journal
        opening.ruleset = opening.ruleset or host.rules.digest
        journal.opening = opening
        watch = log_watcher(self._session)
        if host.watch:
            watch = _both(host.watch, watch) if watch else host.watch
        seam = LiveSeam(host.outside, journal)
        scene = Scene(host.rules, self._session, journal.state, opening, seam, watch, host.explains, host.outside.busy)
        scene.stream, scene.is_crowded = stream, host.is_crowded
        return tracing.tracer.turn(scene, self._play(scene, later, release))

    async def _play(self, scene: Scene, later: bool, release: bool) -> Turn:
        started, host, journal = time.perf_counter(), self._host, self._journal
        rules, state, opening = scene.rules, scene.state, scene.opening
        if scene.plan.remembered:
            scene.facts = await host.outside.shelf.facts(owner_of(state.session.user or opening.user, self._session))
        for call in journal.open_calls.values():
            journal.add_outcome(abandon(scene, call))

        # An operator can cancel without the ruleset's plugins. The reply then stays in the feed.
        notifies = later and bool(rules.routing.notify and rules.tools[rules.routing.notify].action)
        turn = structs.replace(await take_turn(scene, notifies=notifies), number=journal.number + 1)

        if scene.progress.asked:
            state.session.asked = turn.number
        if (due := next_due(state, rules.limits.idle)) is not None:
            due -= state.session.skew
        milliseconds = round((time.perf_counter() - started) * 10_000) / 10
        closing = Closing(turn, milliseconds, opening.digest, later, notifies)
        record, summary = journal.closing(closing, due, rules.limits.idle)
        await journal.write(record, summary, opening.id, release)
        if host.watch:
            host.watch(Closed(turn.task or "", turn, opening.cause, time.perf_counter() - started, scene.progress))
        if due is not None:
            host.on_due(due)
        if not release:
            self._journal = Journal(self._lease, self._session, rules.name, [record], state.vault)
        return turn


def _both(first: Watcher, second: Watcher) -> Watcher:
    def watch(event: Event) -> None:
        first(event)
        second(event)

    return watch
