"""All that is found in a message before it is routed."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ruleloop.errors import MessageError
from ruleloop.language import EvaluationError
from ruleloop.ruleset.model import Ruleset
from ruleloop.runtime.listening.enriching import ENTITIES, TIMES, enrich
from ruleloop.runtime.messages import read_message


def scan_message(rules: Ruleset, sent: Mapping[str, Any]) -> dict[str, Any]:
    """Times are local to the user."""
    message = read_message(sent)
    if message.text is None:
        raise MessageError('An event has no "text" to scan.')
    scan, now = rules.scan(message.text), message.time(rules.zone)
    try:
        times = enrich(rules, TIMES, scan.text, now) or ()
    except EvaluationError as error:
        raise MessageError(str(error)) from None
    local = [
        {"text": each["text"]} | {end: f"{each[end]:%Y-%m-%dT%H:%M:%S}" for end in ("start", "end")} for each in times
    ]
    return scan.to_json() | {TIMES: local, ENTITIES: enrich(rules, ENTITIES, scan.text, now)}
