"""Asks one router, through its cache and its breaker. One that fails or is slow is skipped, and the turn says so."""

from __future__ import annotations

import asyncio
from dataclasses import dataclass
from typing import Any

from msgspec import convert, json, structs, to_builtins

from ruleloop.errors import RuleloopError
from ruleloop.routers import RouteChoice, RouteRequest
from ruleloop.ruleset.links import Link
from ruleloop.ruleset.model import Trip
from ruleloop.runtime.circuits import Circuit
from ruleloop.runtime.context import Context
from ruleloop.runtime.knowing.facts import owner_of
from ruleloop.runtime.models.consulting import consult_for_json
from ruleloop.runtime.models.prompts import gather, request_of
from ruleloop.runtime.outside import Outside
from ruleloop.runtime.storing.codec import digest_value
from ruleloop.runtime.storing.entries import Reply
from ruleloop.runtime.telemetry.logs import warn
from ruleloop.stores import Store
from ruleloop.text import fold

RULES = "rules"
TRIP = Trip(threshold=3, within=120, cooldown=30)


@dataclass(frozen=True, slots=True)
class Asking:
    """`key` names this question within its turn."""

    context: Context
    name: str
    link: Link
    key: str

    async def answer(self, request: RouteRequest) -> RouteChoice | None:
        reply = await (self._cached(request) if self.link.cache else self._guarded(request))
        if isinstance(reply, str):
            self.context.scene.note(self.context.task, f"The router {self.name} is skipped: {reply}")
            return None
        return reply

    async def _cached(self, request: RouteRequest) -> Reply:
        scene, keep = self.context.scene, self.link.cache or 0
        entry, now, user = self._entry(request), scene.opening.now, scene.state.session.user

        async def get(outside: Outside, _: object) -> Any:
            kept = await outside.store.get(entry)
            at, reply = json.decode(kept) if kept else (None, None)
            return at is not None and abs(now - at) < keep and [reply]

        async def put(outside: Outside, _: object) -> None:
            await outside.store.put(entry, json.encode((now, reply)), keep, owner_of(user, scene.session))

        # Under other rules the fingerprint differs, and a replay asks again.
        if found := await scene.seam.read(f"{self.key} cache {self.link.fingerprint}", get):
            scene.note(self.context.task, f"The router {self.name} answers from its cache.")
            return convert(found[0], RouteChoice) if found[0] else None
        reply = await self._guarded(request)
        if not isinstance(reply, str):
            await scene.seam.read(f"{self.key} kept", put)
        return reply

    def _entry(self, request: RouteRequest) -> str:
        """An answer is reused only where all that the router could go by is the same, the time of day aside."""
        rules, link, shown = self.context.scene.rules, self.link, []
        if link.chats and link.model:
            parts = gather(self.context, None, "", fold(request_of(self.context)), link.model.budget)
            shown = [(part.label, part.text, part.reply) for part in parts if not part.label.endswith("the clock")]
        refused = [name for name in link.buckets or rules.routes if not request.allows(name)]
        return "route:" + digest_value(rules.name, link.fingerprint, fold(request.text), refused, shown)

    async def _guarded(self, request: RouteRequest) -> Reply:
        link, seam = self.link, self.context.scene.seam
        if link.model is None and link.local:
            return await self._ask(request)
        circuit: Circuit | None = None

        async def is_resting(outside: Outside, _: object) -> bool:
            nonlocal circuit
            circuit = await self._circuit(outside.store)
            return circuit.is_open or (circuit.until is not None and not await circuit.claim_trial(self._seconds))

        if await seam.read(f"{self.key} breaker", is_resting):
            return "it has failed again and again, and its breaker is open."
        reply = await self._ask(request)
        failed = isinstance(reply, str)
        if circuit and circuit.until is not None:
            await (circuit.open() if failed else circuit.close())
        elif circuit and failed:
            await circuit.count()
        return reply

    async def _circuit(self, store: Store) -> Circuit:
        scene = self.context.scene
        key = "breaker:" + digest_value(scene.rules.name, "router", self.link.fingerprint)
        return await Circuit.read(store, key, TRIP, scene.opening.now)

    @property
    def _seconds(self) -> float:
        return self.link.timeout or self.context.scene.rules.limits.step_timeout

    async def _ask(self, request: RouteRequest) -> Reply:
        if self.link.chats:
            # What is recorded is the model's own answer, so that a replay counts its tokens too.
            return await self._attempt(structs.replace(request, consult=self._consult))
        seam = self.context.scene.seam
        await seam.before_waiting()
        return await seam.suggest(self.key, self._attempt, request)

    async def _attempt(self, request: RouteRequest) -> Reply:
        try:
            async with asyncio.timeout(self._seconds):
                choice = await self.link.route(request)
            if not choice:
                return None
            # Whatever a plugin gives must be fit to record.
            return convert(to_builtins(structs.replace(choice, confidence=float(choice.confidence))), RouteChoice)
        except Exception as error:
            cause = f"no answer in {self._seconds:g} s." if isinstance(error, TimeoutError) else cause_of(error)
            warn("router skipped", component="router", router=self.name, why=cause)
            return cause

    async def _consult(self, instructions: str, schema: Any) -> Any:
        assert self.link.model
        answer = await consult_for_json(self.context, self.key, self.link.model.name, instructions, schema)
        if answer is None:
            raise RuleloopError(f'The model "{self.link.model.name}" gave no answer that could be read.')
        return answer


def cause_of(error: Exception) -> str:
    """Only ruleloop's own errors are quoted: any other might repeat the message, or a secret."""
    return str(error) if isinstance(error, RuleloopError) else f"it failed with {type(error).__name__}."
