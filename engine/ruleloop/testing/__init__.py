"""Helps a plugin's own tests."""

from ruleloop.testing.stores import StoreSuite

__all__ = ["StoreSuite"]
