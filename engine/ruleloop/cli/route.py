"""`ruleloop route`"""

from __future__ import annotations

from functools import partial

from ruleloop.cli.batches import answer_lines
from ruleloop.cli.lines import MessagesFile, await_lines, count_lines
from ruleloop.cli.options import RulesetPath, Setup
from ruleloop.cli.results import Format, Results, writer
from ruleloop.runtime.dry import route_message


async def route(setup: Setup, ruleset: RulesetPath, file: MessagesFile, format: Format = None) -> int:
    """Show which route each message would take. No step runs, and nothing is stored."""
    rules = setup.load(ruleset)
    with Results(writer(format), partial(count_lines, file)) as results:
        await answer_lines(await_lines(file), partial(route_message, rules), results)
    return results.exit_status
