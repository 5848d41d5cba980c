"""The retail starter's agent route, between a model that does as it is told and actions that are watched."""

import json
import os
import sqlite3
from contextlib import closing, contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import wraps
from types import ModuleType

import ruleloop


class Puppet:
    """A model provider. It makes the call that it is handed, and then repeats what it was told of it."""

    name, remote, call = "puppet", True, None

    def __call__(self, *_):
        return self

    def chat(self, config):
        return nullcontext(self)

    async def complete(self, prompt, on_text):
        call, self.call = self.call, None
        if call is None:
            return ruleloop.Completion(f"Told: {prompt.messages[-1].text[:200]}")
        return ruleloop.Completion(choices=(ruleloop.ToolChoice("id", call.tool, json.dumps(call.arguments)),))


@dataclass
class Rig:
    """`writes` holds the arguments of each call that has entered an action with a side effect."""

    retail: ModuleType
    model: Puppet = field(default_factory=Puppet)
    writes: list[dict] = field(default_factory=list)

    def plugin(self):
        actions = [*self.retail.reads.ACTIONS, *map(self._watched, self.retail.writes.ACTIONS)]
        plugin = ModuleType("rig")
        plugin.ruleloop_actions = ruleloop.hookimpl(lambda: actions)
        plugin.ruleloop_models = ruleloop.hookimpl(lambda: [self.model])
        return plugin

    def _watched(self, action):
        @wraps(action.__wrapped__)
        def watched(**arguments):
            self.writes.append(arguments)
            return action(**arguments)

        return ruleloop.action(watched)

    async def ask(self, agent, session, call, text="Please do this."):
        self.model.call = call
        return await agent.send(text, session=session)

    @contextmanager
    def planted(self, kind, record):
        with closing(sqlite3.connect(os.environ["RETAIL_DATABASE"], isolation_level=None)) as connection:
            connection.execute("PRAGMA synchronous = OFF")
            shop = self.retail.database.Shop(connection)
            real = shop.get(kind, record["id"])
            shop.put(kind, record)
            yield
            shop.put(kind, real)


def is_question(turn):
    """Whether the engine has asked for a yes, so that the model is still waiting to be told."""
    return turn.status == "waiting" and "Told: " not in turn.reply
