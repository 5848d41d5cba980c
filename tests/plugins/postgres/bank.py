"""A plugin for the fault tests. Its side effects are lines in a file and rows in a table, which they count."""

import asyncio
import os
import signal
from pathlib import Path

import ruleloop


async def effect(kind, call, number):
    """A file named `KIND NUMBER SIGNAL` makes the first process that comes here send itself that signal.

    In place of the number, `pid N` sets the trap for that process.
    """
    with Path("effects").open("a") as effects:  # noqa: ASYNC230
        effects.write(f"{kind} {call.session} {number}\n")
    for trap in [*Path().glob(f"{kind} {number} SIG*"), *Path().glob(f"{kind} pid {os.getpid()} SIG*")]:  # noqa: ASYNC240
        trap.unlink()
        os.kill(os.getpid(), signal.Signals[trap.name.split()[-1]])
    await asyncio.sleep(0.005)


@ruleloop.action
async def pay(number: int, call: ruleloop.Call) -> None:
    await effect(call.tool, call, number)


@ruleloop.action(transactional=True)
async def book(number: int, call: ruleloop.Call) -> None:
    await call.transaction.execute("INSERT INTO ledger VALUES (%s, %s)", [call.session, number])
    await effect("tried", call, number)


@ruleloop.hookimpl
def ruleloop_actions():
    return [pay, book]
