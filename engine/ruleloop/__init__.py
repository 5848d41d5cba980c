"""Run an AI agent from a YAML ruleset. Rules decide, models only suggest, plugins act."""

import lazy_loader

# The names are listed once, in `__init__.pyi`, and imported on first use so that start-up stays quick.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
