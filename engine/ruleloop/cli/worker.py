"""`ruleloop worker`"""

from __future__ import annotations

import asyncio
import logging
import signal
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from ruleloop.cli.options import Setup
from ruleloop.cli.printing import complain, start_logging
from ruleloop.errors import RuleloopError, StoreError
from ruleloop.extras import needs_extra
from ruleloop.runtime.events import Watcher
from ruleloop.runtime.queues.later import queues_of
from ruleloop.runtime.queues.worker import Shift
from ruleloop.runtime.telemetry import tracing
from ruleloop.server.sources import either, source_of

_LOOK_SECONDS = 0.5


async def worker(
    setup: Setup,
    ruleset: Annotated[Path | None, typer.Argument(help="The main YAML file, or its folder.")] = None,
    published: Annotated[
        str | None, typer.Option(metavar="NAME", help="Run what `ruleloop publish` put in the store instead.")
    ] = None,
    queue: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME", help="A session prefix, a tool's queue, or default. May be repeated. Default: all."
        ),
    ] = None,
    at_once: Annotated[int, typer.Option(metavar="N", min=1, help="Jobs under way for each --queue.")] = 32,
    metrics_port: Annotated[
        int | None, typer.Option(metavar="N", min=0, max=65535, help="Count for Prometheus, on this port.")
    ] = None,
    metrics_host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="0.0.0.0 gives the counts to other machines.")
    ] = "127.0.0.1",
    verbose: Annotated[bool, typer.Option("--verbose", "-v", help="Log what each turn does, as JSON.")] = False,
) -> None:
    """Answer messages sent for later, call tools with a queue, end waits, and finish the tasks of dead servers."""
    source = source_of(either(ruleset, published), setup.registry)
    start_logging(logging.INFO if verbose else logging.WARNING)
    tracing.follow_environment()
    stop = asyncio.Event()
    for name in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(name, _stop, stop, name)
    queues = [name.removesuffix(":") for name in queue or ()]
    watch = None if metrics_port is None else _count(metrics_host, metrics_port)

    async with setup.open_store() as store:
        queues_of(store)

        async def start() -> Shift:
            rules = await source.load(store)
            shift = await Shift.start(rules, setup.store, queues, at_once, watch)
            complain(f"Working for {rules.name} on {', '.join(queues) or 'all queues'}.")
            return shift

        shift, outdated = await start(), False
        try:
            while not await _is_set_soon(stop):
                shift.raise_fault()
                try:
                    if outdated := outdated or await source.changed(store):
                        # The new one starts first, since the old one's turns may be waiting for queued calls.
                        older, shift, outdated = shift, await start(), False
                        await older.end()
                except StoreError:
                    continue  # The store reports its own outage.
                except RuleloopError as error:
                    outdated = False
                    complain(f"{error}\nThe ruleset before this change goes on.")
        finally:
            await shift.end()


def _count(host: str, port: int) -> Watcher:
    with needs_extra("server"):
        from ruleloop.server.metrics import Metrics

    metrics = Metrics()
    complain(f"Metrics are on port {metrics.expose(host, port)}.")
    return metrics.watch


async def _is_set_soon(event: asyncio.Event) -> bool:
    with suppress(TimeoutError):
        await asyncio.wait_for(event.wait(), _LOOK_SECONDS)
    return event.is_set()


def _stop(stop: asyncio.Event, name: signal.Signals) -> None:
    asyncio.get_running_loop().remove_signal_handler(name)
    signal.signal(name, signal.SIG_DFL)
    stop.set()
    complain("Finishing the jobs under way. The same signal again stops at once.")
