"""`ruleloop scan`"""

from __future__ import annotations

from functools import partial

from ruleloop.cli.lines import MessagesFile, count_lines, read_lines
from ruleloop.cli.options import RulesetPath, Setup
from ruleloop.cli.results import Format, Results, refusal, writer
from ruleloop.errors import MessageError
from ruleloop.runtime.listening.scanning import scan_message


def scan(setup: Setup, ruleset: RulesetPath, file: MessagesFile, format: Format = None) -> int:
    """Show what the input filters block, mask and tag in each message, and the times and entities in it."""
    rules = setup.load(ruleset)
    with Results(writer(format), partial(count_lines, file)) as results:
        for line in read_lines(file):
            try:
                results.add(scan_message(rules, line.json()))
            except MessageError as error:
                results.add(refusal(error, line.number))
    return results.exit_status
