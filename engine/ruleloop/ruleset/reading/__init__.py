"""Reads a YAML file against a schema, into typed nodes and diagnostics."""
