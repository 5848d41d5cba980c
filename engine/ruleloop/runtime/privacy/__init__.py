"""Masked values, and erasing a user."""
