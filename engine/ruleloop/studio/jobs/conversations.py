"""The recorded conversations."""

from __future__ import annotations

import asyncio
from typing import Any

from ruleloop.authoring.replay import spell_call
from ruleloop.authoring.search import find_sessions
from ruleloop.authoring.trials.saving import recorded_test, with_test
from ruleloop.diagnostics import ProblemError
from ruleloop.registry import Registry
from ruleloop.runtime.agent import Agent
from ruleloop.runtime.privacy.vault import Vault
from ruleloop.runtime.privacy.veils import Veil
from ruleloop.runtime.storing.codec import decode
from ruleloop.runtime.storing.recordings import Recording, read_recordings, recordings_of
from ruleloop.runtime.storing.versions import find_version, latest_version
from ruleloop.runtime.tools.outcomes import UNKNOWN
from ruleloop.stores import SessionSummary, Store
from ruleloop.studio.turns import tell_session
from ruleloop.studio.workspace import Workspace

LISTED = 100

_OPENING_CHARACTERS = 200


def conversations(space: Workspace, words: str = "", only: str = "") -> dict[str, Any]:
    """`only` is a status, or the reason `no_route` or `outcome_unknown`."""
    latest = space.current().latest
    reason = only if only in ("no_route", UNKNOWN) else None

    def is_wanted(each: SessionSummary) -> bool:
        if latest and each.ruleset != latest.name:
            return False
        fell_back = reason == "no_route" and latest and each.route and each.route == latest.routing.fallback
        return bool(reason in (None, each.reason) or fell_back)

    async def find() -> dict[str, Any]:
        async with space.open_store() as store:
            status = None if reason else only or None
            limit = LISTED * 10 if words else None
            found = list(filter(is_wanted, await find_sessions(store, words.strip(), status=status, limit=limit)))
            return {"found": [await _listed(store, each) for each in found[:LISTED]], "more": len(found) > LISTED}

    return asyncio.run(find())


def conversation(space: Workspace, session: str) -> dict[str, Any]:
    async def tell() -> dict[str, Any]:
        async with space.open_store() as store:
            turns = await tell_session(store, session, space.registry)
            unsettled = await _unsettled(store, session, space.registry)
            summary = await store.summary(session)
        return {"session": session, "user": summary and summary.user, "turns": turns, "unsettled": unsettled}

    return asyncio.run(tell())


def settle(space: Workspace, session: str, call: str, happened: bool) -> None:
    """Under the version that last ran on the store, as `ruleloop settle` does, and never under the draft."""

    async def record() -> None:
        async with space.open_store() as store:
            version = await latest_version(store, session)
        async with Agent(version.for_operating(space.registry), space.store, timers=False) as agent:
            await agent.settle(session, call, happened=happened)

    asyncio.run(record())


def keep_conversation(space: Workspace, session: str, name: str) -> dict[str, Any]:
    async def read() -> list[Recording]:
        async with space.open_store() as store:
            return list(await recordings_of(store, session))

    return add_test(space, session, asyncio.run(read()), name)


def add_test(space: Workspace, session: str, recordings: list[Recording], name: str) -> dict[str, Any]:
    """A test that rests on unsaved changes waits in the draft with them. Any other is saved at once."""
    with space.editing() as now:
        rules, is_saved = now.loaded(), not space.draft
        test = recorded_test(rules, session, recordings, name.strip() or f"session {session}")
        try:
            before = now.files.read(now.tests)
        except ProblemError as error:
            if error.problems[0].code != "file-not-found":
                raise
            before = b""
        space.write(now.tests, with_test(rules, space.folder / now.tests, before, test))
        if is_saved:
            space.save()
    return {"file": now.tests, "saved": is_saved}


async def _unsettled(store: Store, session: str, registry: Registry) -> list[dict[str, Any]]:
    for recording in reversed(list(await recordings_of(store, session))):
        if recording.after and recording.after.session:
            rules = (await find_version(store, recording.opening.ruleset)).without_plugins(registry)
            veil = Veil(rules, (recording.vault,))
            return [
                {"key": call.key, "call": spell_call(call.tool, veil.arguments(call.tool, decode(call.arguments)))}
                for call in recording.after.session.unsettled
            ]
    return []


async def _listed(store: Store, summary: SessionSummary) -> dict[str, Any]:
    texts = (recording.opening.heard.text for recording in read_recordings(await store.journal(summary.session)))
    told = {key: getattr(summary, key) for key in ("session", "user", "route", "status", "reason", "updated")}
    vault = await Vault.of(store, summary.session)
    return told | {"opening": vault.star(next(filter(None, texts), ""))[:_OPENING_CHARACTERS]}
