"""`ruleloop serve`"""

from __future__ import annotations

import asyncio
from functools import partial
from ipaddress import ip_network
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ruleloop.cli.options import Setup
from ruleloop.cli.printing import complain
from ruleloop.errors import RuleloopError
from ruleloop.extras import needs_extra
from ruleloop.runtime.telemetry import tracing

if TYPE_CHECKING:
    from ruleloop.server.sources import Source


def serve(
    setup: Setup,
    ruleset: Annotated[Path | None, typer.Argument(help="The main YAML file, or its folder.")] = None,
    published: Annotated[
        str | None, typer.Option(metavar="NAME", help="Serve what `ruleloop publish` put in the store instead.")
    ] = None,
    host: Annotated[str, typer.Option(metavar="ADDRESS", help="0.0.0.0 listens to other machines.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(metavar="N", min=0, max=65535, help="0 takes any that is free.")] = 8000,
    workers: Annotated[int, typer.Option(metavar="N", min=1, help="How many processes answer.")] = 1,
    proxy: Annotated[
        list[str] | None,
        typer.Option(metavar="ADDRESS", help="Believe X-Forwarded-For from this address or network. May be repeated."),
    ] = None,
    reload: Annotated[bool, typer.Option(help="Switch to a changed ruleset, if it loads.")] = True,
    metrics: Annotated[bool, typer.Option("--metrics", help="Count for Prometheus, at /metrics.")] = False,
    at_once: Annotated[int, typer.Option(metavar="N", min=1, help="Requests under way in each process.")] = 1024,
    body_bytes: Annotated[int, typer.Option(metavar="N", min=1, help="The largest request.")] = 4_000_000,
) -> None:
    """Serve a ruleset over HTTP, as an OpenAI model and as MCP tools. The token is RULELOOP_TOKEN."""
    with needs_extra("server"):
        from ruleloop.server.app import Settings, build_app
        from ruleloop.server.guard import find_token
        from ruleloop.server.running import listen, run, url_of
        from ruleloop.server.sources import either

    served = either(ruleset, published)
    if workers > 1 and setup.store in ("memory:", "sqlite:///:memory:"):
        raise RuleloopError("Workers cannot share a store in memory. Use SQLite or PostgreSQL, or one worker.")
    tracing.follow_environment()
    token, is_new = find_token()
    settings = Settings(
        ruleset=served,
        store=setup.store,
        token=token,
        plugins=tuple(Path(str(module.__file__)) for module in setup.plugins),
        proxies=tuple(map(_network, proxy or ())),
        reload=reload,
        metrics=metrics,
        at_once=at_once,
        body_bytes=body_bytes,
    )
    name, longest_turn = asyncio.run(_try_out(settings.source(), settings.store))
    with listen(host, port) as listener:
        if is_new:
            complain(f"RULELOOP_TOKEN={token}")
        complain(f"Serving {name} at {url_of(listener)}")
        run(partial(build_app, settings), listener, workers, drain=longest_turn + 5)


async def _try_out(source: Source, url: str) -> tuple[str, float]:
    """Here a broken ruleset or store is told once, in plain words. In the workers it would be a traceback from each."""
    from ruleloop.runtime.storing.storage import open_store

    async with open_store(url, source.plugins) as store:
        rules = await source.load(store)
    return rules.name, rules.limits.task_timeout


def _network(proxy: str) -> str:
    try:
        return str(ip_network(proxy, strict=False))
    except ValueError:
        raise RuleloopError(f'--proxy takes an address or a network, such as 10.0.0.0/8, not "{proxy}".') from None
