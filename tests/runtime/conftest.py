"""A desk at which a test holds a conversation. Whatever it records must then replay identically."""

from contextlib import AsyncExitStack
from textwrap import dedent
from types import SimpleNamespace

import pytest

import ruleloop
from ruleloop.authoring.replay import replay_session
from ruleloop.registry import Registry
from ruleloop.runtime.storing.storage import open_store
from scripted_model import ScriptedModel


class Desk:
    def __init__(self, folder):
        self.folder = folder
        self.store = f"sqlite:///{folder}/store.db"
        self.calls = []
        self.actions = {}
        self.routers = []
        self.exits = AsyncExitStack()
        self.agent = None

        @self.action
        async def act(call: ruleloop.Call, **arguments):
            """Succeeds, unless it is told how to fail."""
            self.calls.append((call.tool, arguments))
            match arguments.get("fail") or call.config.get("fail"):
                case "crash":
                    raise RuntimeError("it broke")
                case str(code):
                    raise ruleloop.ToolError(code)
            return call.config.get("returns", arguments)

    @property
    def tools_called(self):
        return [tool for tool, _ in self.calls]

    def action(self, function=None, **options):
        if function is None:
            return lambda function: self.action(function, **options)
        self.actions[function.__name__] = ruleloop.action(**options)(function)
        return function

    def load(self, text):
        (self.folder / "rules.yaml").write_text("ruleloop: 1\n" + dedent(text), encoding="utf-8")
        plugin = SimpleNamespace(
            ruleloop_actions=ruleloop.hookimpl(lambda: list(self.actions.values())),
            ruleloop_routers=ruleloop.hookimpl(lambda: self.routers),
        )
        return ruleloop.load(self.folder / "rules.yaml", plugins=[plugin])

    async def open(self, text=None, **options):
        """Start an Agent in place of the last, as a restart or a deploy does."""
        rules = self.load(text) if text else self.agent.rules
        await self.exits.aclose()
        self.agent = await self.exits.enter_async_context(ruleloop.Agent(rules, self.store, **options))
        return self.agent

    async def say(self, text=None, **message):
        return await self.agent.send(text, **{"session": "s"} | message)

    def stored_bytes(self):
        return b"".join(path.read_bytes() for path in self.folder.glob("store.db*") if path.is_file())


@pytest.fixture
async def desk(tmp_path):
    desk = Desk(tmp_path)
    async with desk.exits:
        yield desk
    async with open_store(desk.store, Registry()) as store:
        for summary in await store.sessions():
            async for replayed in replay_session(store, summary.session, Registry()):
                assert replayed.difference is None


@pytest.fixture
def model():
    server = ScriptedModel()
    server.yaml = f"models: {{main: {{provider: openai, model: m, config: {{base_url: '{server.url}'}}}}}}\n"
    yield server
    server.stop()
