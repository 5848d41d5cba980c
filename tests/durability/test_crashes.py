"""The process dies at each boundary in turn: before and after every commit, and before and after every side effect."""

import asyncio
from collections import Counter
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace

import pytest

import ruleloop
from ruleloop.authoring.replay import replay_session
from ruleloop.registry import Registry
from ruleloop.ruleset import steps
from ruleloop.runtime.storing.storage import open_store
from ruleloop_plugins.sqlite.leases import SqliteLease

MESSAGES = [
    {"text": "go", "now": "2027-03-02T09:00"},
    {"text": "Ann", "now": "2027-03-02T09:01"},
    {"text": "yes", "now": "2027-03-02T09:02"},
    {"text": "yes", "now": "2027-03-02T09:03"},
    {"event": "paid", "data": {"sum": 5}, "now": "2027-03-02T11:00"},
]


class Death(BaseException):
    pass


class Steady:
    """A model whose answer depends only on its prompt."""

    name, remote = "steady", True

    def __init__(self, *_):
        pass

    def chat(self, config):
        return nullcontext(self)

    async def complete(self, prompt, on_text):
        if not prompt.tools:
            return ruleloop.Completion("Something.")
        done = sum(message.role == "tool" for message in prompt.messages)
        choice = ("write", f'{{"label": "agent {done}"}}') if done < 2 else ("finish", "")
        return ruleloop.Completion(choices=(ruleloop.ToolChoice("id", *choice),))


class World:
    """Counts side effects from outside. Once the process is dead, nothing that it does gets out."""

    def __init__(self):
        @ruleloop.action
        async def effect(label: str, call: ruleloop.Call) -> dict[str, str]:
            if call.tool != "read":
                self.boundary("before the effect")
                self.effects.append((label, call.tool, call.key))
                await asyncio.sleep(0)
                self.boundary("after the effect")
            if call.config:
                raise ruleloop.ToolError(call.config["fail"])
            return {"label": label, "padding": "long enough to be stored by reference"}

        plugin = SimpleNamespace(
            ruleloop_actions=ruleloop.hookimpl(lambda: [effect]), ruleloop_models=ruleloop.hookimpl(lambda: [Steady])
        )
        self.rules = ruleloop.load(Path(__file__).with_name("every_step.yaml"), plugins=[plugin])

    def boundary(self, name):
        if not self.dead:
            self.boundaries.append(name)
            self.dead = len(self.boundaries) == self.fatal
        if self.dead:
            raise Death

    async def converse(self, store, fatal=None):
        """Send every message until it is answered, as a client that retries does."""
        self.effects, self.boundaries, self.fatal, turns = [], [], fatal, []
        while len(turns) < len(MESSAGES):
            self.dead = False
            async with ruleloop.Agent(self.rules, store, timers=False) as agent:
                try:
                    for number, message in enumerate(MESSAGES):
                        turn = await agent.send(**message, session="s", id=f"m{number}")
                        turns += [turn][: number == len(turns)]
                        assert turn == turns[number], "an answer was lost"
                except Death:
                    continue
                return [turn.to_json() for turn in turns + await agent.feed("s")]
        raise AssertionError


@pytest.fixture
def world(monkeypatch):
    world, commit = World(), SqliteLease.commit

    async def mortal_commit(lease, *arguments, **options):
        world.boundary("before the commit")
        await commit(lease, *arguments, **options)
        world.boundary("after the commit")

    monkeypatch.setattr(SqliteLease, "commit", mortal_commit)
    return world


def test_the_task_uses_every_step(world):
    used = {type(step) for route in world.rules.routes.values() for step in steps.walk(route.do)}
    assert used == set(steps.Step.__subclasses__())


async def test_a_crash_anywhere_repeats_no_side_effect_and_loses_no_answer(world, tmp_path):
    expected = await world.converse(f"sqlite:///{tmp_path}/whole.db")
    effects, boundaries, outcomes = world.effects, world.boundaries, Counter()
    assert {"agent 0", "agent 1"} < {label for label, *_ in effects}
    assert expected[4]["reply"] == "item 2.1, item 2.2, item 2.3; 2; first"

    for fatal in range(1, len(boundaries) + 1):
        store = f"sqlite:///{tmp_path}/{fatal}.db"
        turns = await world.converse(store, fatal)
        assert len(set(world.effects)) == len(world.effects), fatal
        async with open_store(store, Registry()) as opened:
            replays = [replayed async for replayed in replay_session(opened, "s", Registry())]
        assert [replayed.difference for replayed in replays] == [None] * len(replays), fatal

        if unsettled := replays[-1].recording.after.session.unsettled:
            # Only a call that was announced and has no result is in doubt, and then the user is told.
            told = any(replayed.turn.reason == "outcome_unknown" for replayed in replays)
            assert told or [call.tool for call in unsettled] == ["push"], fatal
            assert {effect[:2] for effect in world.effects} <= {effect[:2] for effect in effects}, fatal
            outcomes["in doubt"] += 1
        else:
            assert turns == expected, fatal
            assert sorted(world.effects) == sorted(effects), fatal
            outcomes["identical"] += 1
    assert outcomes["identical"] >= 10 < outcomes["in doubt"]


async def test_another_message_finishes_the_interrupted_work_first(world, tmp_path):
    store = f"sqlite:///{tmp_path}/store.db"
    # The commit that holds the result of the first write, just before a repeatable call.
    world.effects, world.boundaries, world.fatal, world.dead = [], [], 10, False
    async with ruleloop.Agent(world.rules, store) as agent:
        with pytest.raises(Death):
            await agent.send("go", session="s", fields={"name": "Ann"})
    world.dead = False
    async with ruleloop.Agent(world.rules, store) as agent:
        turn = await agent.send("yes", session="s")
        (finished,) = await agent.feed("s")
    assert finished.reply.startswith("Hello Ann.")
    assert finished.reply.endswith("Really?")
    assert turn.reply == "Really?", "a yes sent before the question must not count"
    assert len(set(world.effects)) == len(world.effects)
