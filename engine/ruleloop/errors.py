"""The exceptions that cross ruleloop's public surface."""


class RuleloopError(Exception):
    """Something that ruleloop refused or could not do, said in plain words."""


class MessageError(RuleloopError):
    """A message or request was refused, and nothing ran."""


class StoreError(RuleloopError):
    """The store could not be read or written. Sending the same message id again is safe."""


class Overtaken(Exception):
    """Another process wrote to a session while its lease was tentative. The lease is now firm, with the new records."""


class ToolError(RuleloopError):
    """Raised by an action: the call failed, and nothing happened."""

    def __init__(self, code: str, message: str = "") -> None:
        super().__init__(message or code)
        self.code = str(code)


class ApiError(RuleloopError):
    """Raised by an action: the other side reported a failure, which may have come after the side effect.

    `codes` go from most to least specific. The outcome is known only if the tool's `errors` names one of them.
    """

    def __init__(self, *codes: str, message: str = "") -> None:
        super().__init__(message or ", ".join(codes))
        self.codes = codes
