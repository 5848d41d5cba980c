"""`ruleloop scan`"""

from __future__ import annotations

from functools import partial

from ruleloop.cli.lines import Line, MessagesFile, count_lines, read_lines
from ruleloop.cli.options import RulesetPath, Setup
from ruleloop.cli.results import Format, Result, Results, refusal, writer
from ruleloop.errors import MessageError
from ruleloop.ruleset.model import Ruleset
from ruleloop.runtime.messages import read_message


def scan(setup: Setup, ruleset: RulesetPath, file: MessagesFile, format: Format = None) -> int:
    """Show what the input filters block, mask and tag in each message."""
    rules = setup.load(ruleset)
    with Results(writer(format), partial(count_lines, file)) as results:
        for line in read_lines(file):
            try:
                results.add(_scan(rules, line))
            except MessageError as error:
                results.add(refusal(error, line.number))
    return results.exit_status


def _scan(rules: Ruleset, line: Line) -> Result:
    text = read_message(line.json()).text
    if text is None:
        raise MessageError('An event has no "text" to scan.')
    return rules.scan(text).to_json() | {"times": [], "entities": []}
