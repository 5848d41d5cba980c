"""`ruleloop route`"""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import Annotated, Any

import typer

from ruleloop.cli.batches import answer_lines
from ruleloop.cli.lines import MessagesFile, await_lines, count_lines
from ruleloop.cli.options import RulesetPath, Setup
from ruleloop.cli.printing import complain
from ruleloop.cli.results import Format, Result, Results, writer
from ruleloop.cli.route_report import Marks
from ruleloop.errors import RuleloopError
from ruleloop.ruleset.links import link_of
from ruleloop.runtime.choosing.dry import as_result, live_routers

_AT_ONCE = 32
_LABEL = "label"


async def route(
    setup: Setup,
    ruleset: RulesetPath,
    file: MessagesFile,
    format: Format = None,
    label: Annotated[str, typer.Option(metavar="KEY", help="The key that holds a message's right route.")] = _LABEL,
    warm: Annotated[
        bool, typer.Option("--warm", help="Keep the answers in the store, in the routers' caches.")
    ] = False,
) -> int:
    """Show which route each message would take, and how well labelled messages fare. No step runs."""
    rules = setup.load(ruleset)
    links = [link_of(router) for _, router in rules.routing.chain]
    if warm and not any(link.cache for link in links):
        raise RuleloopError('Nothing to warm: no router in "routing.chain" has a "cache".')
    for link in links:
        await link.prepare()  # Figures for a chain whose encoder won't do would mislead.
    marks, is_labelled = Marks(rules.routes), label != _LABEL
    async with live_routers(rules, setup.store if warm else "memory:") as suggest:

        async def answer(sent: Mapping[str, Any]) -> Result:
            nonlocal is_labelled
            found = await suggest(sent)
            if label in sent:
                marks.add(sent[label], found)
                # Where none names a route, a key that was not asked for is about something else.
                is_labelled |= sent[label] is None or str(sent[label]) in rules.routes
            return as_result(found)

        at_once = _AT_ONCE if any(link.model and not link.chats for link in links) else 1
        with Results(writer(format), partial(count_lines, file)) as results:
            await answer_lines(await_lines(file), answer, results, at_once)
    for line in marks.report() if is_labelled else ():
        complain(line)
    return results.exit_status
