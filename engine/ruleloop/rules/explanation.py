"""A decision in the author's words: which rule fired, on which values, and why the others did not."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import tzinfo

from ruleloop.language import show
from ruleloop.rules.decisions import Decision, Verdict

_WIDEST_NAME = 32


def explanation_of(table: str, decision: Decision, verdicts: Sequence[Verdict], zone: tzinfo) -> str:
    from rich.cells import cell_len

    names = min(max((cell_len(verdict.rule) for verdict in verdicts), default=0), _WIDEST_NAME)
    truths = max([len("yes"), *(len(verdict.truth) for verdict in verdicts)])
    lines = [
        f"  {verdict.rule}{' ' * (names - cell_len(verdict.rule))}  {verdict.truth:{truths}}  {verdict.why}"
        for verdict in verdicts
    ]
    return "\n".join([f"{table}: {_outcome(decision, zone)}", *lines])


def _outcome(decision: Decision, zone: tzinfo) -> str:
    match decision.status:
        case "decided":
            return f"{show(decision.exact, zone)} ({', '.join(decision.rules) or 'otherwise'})"
        case "undecided":
            return f"undecided (needs {', '.join(decision.missing)})"
        case "no_match":
            return 'no rule matches, and there is no "otherwise"'
        case "error":
            return f"error. {decision.error}"
