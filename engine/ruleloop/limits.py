"""Sizes past which input is refused. Each is far above real use."""

FILE_BYTES = 20_000_000
NESTING = 64
YAML_NODES = 2_000_000
CONDITION_CHARACTERS = 20_000
MESSAGE_CHARACTERS = 200_000
