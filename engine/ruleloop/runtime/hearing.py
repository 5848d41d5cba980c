"""Takes from a user's text all that a turn will need, so that the text itself need never be stored."""

from __future__ import annotations

import unicodedata
from zoneinfo import ZoneInfo

from ruleloop.ruleset.model import Ruleset
from ruleloop.runtime.answers import extract, read_answer
from ruleloop.runtime.codec import NULL, encode
from ruleloop.runtime.entries import Heard
from ruleloop.runtime.plan import plan_of
from ruleloop.runtime.state import State
from ruleloop.text import bare, language_of

_WORD_CHARACTERS = 200


def hear(rules: Ruleset, state: State, text: str, zone: ZoneInfo) -> Heard:
    scan = rules.input_filters.scan(text)
    if scan.blocked_by:
        return Heard("", True, scan.tags, scan.blocked_by, language_of(text))
    # Two candidates are enough to know that the user must be asked.
    found = {
        name: tuple(map(encode, values[:2]))
        for name, field in plan_of(rules).extracted.items()
        if (values := extract(field, text, zone))
    }
    word, answer = None, NULL
    if task := state.asking:
        assert task.question
        word = _word(rules, text)
        field = rules.fields.get(task.question.field or "")
        if field and field.name in found:
            answer = found[field.name][0] if len(found[field.name]) == 1 else NULL
        elif field:
            answer = encode(read_answer(field, scan.text, word, zone))
    shown = unicodedata.normalize("NFC", scan.text)
    return Heard(shown, scan.text != text, scan.tags, None, language_of(scan.text), word, found, answer)


def _word(rules: Ruleset, text: str) -> str | None:
    """Which of the phrases that the engine listens for the whole text is. A "yes?" is not a yes."""
    if len(text) > _WORD_CHARACTERS:
        return None
    whole = bare(text)
    word = next((word for word in ("cancel", "no", "yes") if whole in rules.phrases.hears[word]), None)
    return None if word == "yes" and ("?" in text or "？" in text) else word
