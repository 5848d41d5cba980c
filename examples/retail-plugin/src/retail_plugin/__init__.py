"""A small shop, as actions for ruleloop. They do as they are told: the whole policy is in the `retail` ruleset."""

import ruleloop

from retail_plugin import reads, writes


@ruleloop.hookimpl
def ruleloop_actions() -> list[ruleloop.Action]:
    return [*reads.ACTIONS, *writes.ACTIONS]
