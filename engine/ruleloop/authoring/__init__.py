"""Judging a ruleset before it ships, and seeing what it did afterwards."""
