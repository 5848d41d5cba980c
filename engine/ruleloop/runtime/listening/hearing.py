"""Takes from a user's text all that a turn will need, so that the text itself need never be stored."""

from __future__ import annotations

from datetime import datetime
from zoneinfo import ZoneInfo

from msgspec import Raw

from ruleloop.language import overlaps
from ruleloop.ruleset.model import Field, Ruleset
from ruleloop.runtime.context import Context
from ruleloop.runtime.listening.answers import Reader
from ruleloop.runtime.listening.options import read_option
from ruleloop.runtime.plan import plan_of
from ruleloop.runtime.privacy.vault import starred
from ruleloop.runtime.scene import hide
from ruleloop.runtime.state import EMPTY, Cell, Question, State
from ruleloop.runtime.storing.codec import NULL, decode, encode
from ruleloop.runtime.storing.entries import Heard
from ruleloop.text import bare, language_of
from ruleloop.unicode import normalize

_WORD_CHARACTERS = 200
_DAY = "#day "


def hear(rules: Ruleset, state: State, text: str, now: float, zone: ZoneInfo) -> Heard:
    """Masked values that it reads go into the state's vault."""
    scan = rules.input_filters.scan(text)
    if scan.blocked_by:
        return Heard("", True, scan.tags, scan.blocked_by, language_of(text))
    heard = Heard(scan.text, False, scan.tags, None, language_of(scan.text))
    unstored = None
    if plan_of(rules).extracted or state.tasks or state.session.offering:
        unstored = _read(heard, rules, state, text, Reader(rules, datetime.fromtimestamp(now, zone)))
    shown = state.vault.star(heard.text)
    heard.text, heard.withheld = normalize("NFC", shown), shown != text
    heard.unstored = unstored or heard.text
    return heard


def _read(heard: Heard, rules: Ruleset, state: State, text: str, reader: Reader) -> str | None:
    """Note the values in the text, and star those that are masked. Returns what it was, if it is starred whole."""
    screened, found = heard.text, heard.found
    for name, field in plan_of(rules).extracted.items():
        if values := reader.extract(field, screened if field.entity else text):
            found[name] = tuple(map(encode, values))
            if rules.masked and overlaps((name,), rules.masked):
                state.vault.add(values)
                heard.text = starred(heard.text, reader.spans(field, text))
    question = task.question if (task := state.asking) else None
    word = heard.word = _word(rules, text) if question or state.session.offering else None
    if not (task and question and (asked := rules.fields.get(question.field or ""))):
        return None
    heard.answer = _answer(asked, question, found, screened, word, reader)
    if (day := state.cell(task.key, _DAY + asked.name)) and day.value:
        words, date = day.value
        heard.answer = encode(reader.on_day(words, date, screened) or decode(heard.answer))
    if not overlaps((asked.name,), rules.masked):
        return None
    if word == "cancel" or _calls_for_interrupt(rules, text):
        heard.answer = NULL  # Or else "human" would be starred wherever it is said from now on.
    # Even an answer that does not fit is likely to be the secret, mistyped.
    hide(rules, state.vault, asked.name, decode(heard.answer))
    unstored, heard.text = heard.text, "*" * len(heard.text)
    return unstored


def keep_day(context: Context, name: str) -> bool:
    """Returns whether the answer for a `datetime` was only a day. The next answer may then give just the time."""
    scene = context.scene
    if scene.rules.fields[name].type.kind != "datetime":
        return False
    if day := Reader(scene.rules, scene.now).day_alone(scene.opening.heard.text):
        scene.state.put(context.task.key, _DAY + name, Cell.of(day))
    return bool(day)


def drop_day(context: Context, name: str) -> None:
    if context.scene.state.cell(context.task.key, _DAY + name):
        context.scene.state.put(context.task.key, _DAY + name, EMPTY)


def _answer(
    field: Field, question: Question, found: dict[str, tuple[Raw, ...]], text: str, word: str | None, reader: Reader
) -> Raw:
    if options := decode(question.options):
        chosen = read_option([label for label, _ in options], text)
        if chosen is not None and field.entity:
            if any(end - start > len(options[chosen][0]) for start, end in reader.spans(field, text)):
                chosen = None  # "iPhone 15 Pro" is not the option "iPhone 15".
            else:
                found.pop(field.name, None)  # "2" is the second option, even if something is called that.
        if chosen is not None or field.choose:
            return NULL if chosen is None else encode(options[chosen][1])
    if candidates := found.get(field.name):
        return candidates[0] if len(candidates) == 1 else NULL
    return encode(reader.answer(field, text, word))


def _calls_for_interrupt(rules: Ruleset, text: str) -> bool:
    routes, whole = (rules.routes[name] for name in plan_of(rules).interrupts), bare(text)
    return any(bare(keyword) == whole for route in routes for keyword in route.summary.keywords)


def _word(rules: Ruleset, text: str) -> str | None:
    """Which of the phrases that the engine listens for the whole text is. A "yes?" is not a yes."""
    if len(text) > _WORD_CHARACTERS:
        return None
    whole = bare(text)
    word = next((word for word in ("cancel", "no", "yes") if whole in rules.phrases.hears[word]), None)
    return None if word == "yes" and ("?" in text or "？" in text) else word
