"""The stages that turn a checked document into the parts of a `Ruleset`. `load.py` runs them in order."""
