"""`ruleloop studio`"""

from __future__ import annotations

import asyncio
import secrets
import threading
import webbrowser
from functools import partial
from typing import Annotated

import typer

from ruleloop.cli.options import RulesetPath, Setup
from ruleloop.cli.printing import note, show
from ruleloop.extras import needs_extra


def studio(
    setup: Setup,
    ruleset: RulesetPath,
    port: Annotated[int, typer.Option(metavar="N", min=0, max=65535, help="Default: any that is free.")] = 0,
    browser: Annotated[bool, typer.Option(help="Open the link in a browser.")] = True,
) -> None:
    """See, try and change a ruleset in a browser."""
    with needs_extra("server"):
        from ruleloop.server.running import listen, run, url_of
        from ruleloop.studio.app import build_app
        from ruleloop.studio.workspace import Workspace

    if setup.named_store is not None:
        asyncio.run(_try_store(setup))
    space, token = Workspace(ruleset, setup.registry, setup.store), secrets.token_urlsafe(24)
    with listen("127.0.0.1", port) as listener:
        link = f"{url_of(listener)}/{token}/"
        show(link)
        note("The studio is at this link, for whoever has it. Ctrl-C ends it.")
        if browser:  # A browser that runs in the terminal does not return.
            threading.Thread(target=webbrowser.open, args=[link], daemon=True).start()
        run(partial(build_app, space, token, listener.getsockname()[1]), listener, drain=5)
    if space.draft:
        note(f"The changes to {', '.join(space.draft)} were not saved.")


async def _try_store(setup: Setup) -> None:
    async with setup.open_store():
        pass
