"""The ways in which a task stops running its steps."""

from __future__ import annotations

from msgspec import Struct

from ruleloop.ruleset.steps import Status


class Ending(Struct, frozen=True, omit_defaults=True):
    """`error` is the name that a ruleset reads as `task.error`. `detail` is for its author, and never for the user."""

    status: Status
    reason: str | None = None
    error: str | None = None
    detail: str | None = None


def escalation(reason: str, detail: str, error: str | None = None) -> Ending:
    return Ending("escalated", reason, error or reason, detail)


class Ended(Exception):
    """The whole task is over."""

    def __init__(self, ending: Ending) -> None:
        self.ending = ending


class Failure(Ended):
    """A step failed. The other items of a `for_each` go on."""


class CallFailure(Failure):
    """A call failed or was refused, and nothing happened: its `on_error` may take over."""


class Halted(Exception):
    """This parallel item stops, because another has ended the task."""


class Suspended(Exception):
    """The task waits. Its frames stay, and the step that raised this is entered again when it wakes."""


class Rerouted(Exception):
    """The task leaves its route, for this `route` or else to be routed again."""

    def __init__(self, route: str | None = None) -> None:
        self.route = route
