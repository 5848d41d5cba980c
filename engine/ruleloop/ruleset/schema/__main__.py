from pathlib import Path

from ruleloop.ruleset.schema import published

Path("schemas/ruleset.schema.json").write_text(published(), encoding="utf-8")
