"""Fuzzing of all that reads an author's or a user's text: see `python tests/fuzz/run.py --help`."""
