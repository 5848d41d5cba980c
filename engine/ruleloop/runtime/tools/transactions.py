"""A call whose writes commit with the journal's next record, so that they happen exactly once.

That record holds the call's result and a state that has moved past the call. Without it nothing has happened, so
the call needs no announcing, may be made again after a crash, and never has an unknown outcome.
"""

from __future__ import annotations

from collections.abc import Awaitable, Callable

from msgspec import structs

from ruleloop.runtime.storing.codec import encode
from ruleloop.runtime.storing.entries import Intent, Outcome
from ruleloop.runtime.storing.journal import Journal
from ruleloop.runtime.tools.outcomes import UNKNOWN, failed
from ruleloop.runtime.tools.runner import Request, Unwitnessed
from ruleloop.runtime.tools.toolbox import Toolbox
from ruleloop.stores import SharesTransactions

_REASONS = ("timeout", "contract")


async def call_in_transaction(
    request: Request, toolbox: Toolbox, journal: Journal, screen: Callable[[Outcome], Awaitable[Outcome]] | None
) -> Outcome:
    """The caller must add the outcome, and move past the call, before it next waits."""
    tool, lease = request.tool, journal.lease
    if not isinstance(lease, SharesTransactions):
        detail = f"{tool.name} writes in the store's transaction, so it needs a store such as postgresql://."
        return failed(request.key, "tool_error", detail, "no_transactions")
    await request.may_stop()
    async with journal.held():
        if not tool.repeatable:
            journal.add(Intent(request.key, tool.name, encode(request.arguments.ours)))
        request.transaction, keep = await lease.begin(), False
        try:
            outcome = await toolbox.call(request, Unwitnessed())
            if screen:
                outcome = await screen(outcome)
            if outcome.reason == UNKNOWN:
                return structs.replace(outcome, reason=outcome.error if outcome.error in _REASONS else "tool_error")
            if outcome.reason not in (None, "blocked"):
                return outcome
            if fault := await lease.prepare():
                return failed(request.key, "tool_error", f"{tool.name} cannot commit: {fault}.", "failed")
            keep = journal.owes_result = True
            return outcome
        finally:
            if not keep:
                await lease.roll_back()
