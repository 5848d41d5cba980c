"""Every built-in action, router and store. They use the same API and entry point as any other plugin."""

import ruleloop
from ruleloop_plugins.http import Http


@ruleloop.hookimpl
def ruleloop_actions() -> list[ruleloop.Action]:
    return [Http()]
