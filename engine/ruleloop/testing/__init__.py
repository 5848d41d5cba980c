"""Helps a plugin's own tests."""

from ruleloop.rules.contracts import ContractError
from ruleloop.testing.actions import call_action, call_action_async
from ruleloop.testing.stores import StoreSuite

__all__ = ["ContractError", "StoreSuite", "call_action", "call_action_async"]
