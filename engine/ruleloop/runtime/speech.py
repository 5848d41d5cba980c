"""Everything that a turn says passes through here, and so through the output filters."""

from __future__ import annotations

from contextlib import suppress

from ruleloop.language import EvaluationError
from ruleloop.ruleset.phrases import SAYS
from ruleloop.ruleset.steps import Wording
from ruleloop.runtime.context import Context
from ruleloop.runtime.endings import Ended, Ending
from ruleloop.runtime.events import Replied
from ruleloop.runtime.state import Said

Lane = tuple[tuple[str, int], ...]


def say(context: Context, text: str, lane: Lane = ()) -> None:
    """A blocked reply ends the task."""
    scene = context.scene
    if scene.rules.output_filters:
        scan = scene.rules.output_filters.scan(text)
        scene.tag(scan.tags)
        blocked_by, said = scan.blocked_by, scene.state.said
        if not blocked_by and said and said[-1].lane == lane:  # A term may run on from the reply before.
            blocked_by = scene.rules.output_filters.scan(f"{said[-1].text}\n{text}").blocked_by
        if blocked_by:
            raise Ended(blocked(blocked_by, "a reply"))
        text = scan.text
    _add(context, text, lane)


def blocked(name: str, what: str) -> Ending:
    return Ending("blocked", None, name, f'The filter "{name}" blocked {what}.')


def wording_or_phrase(context: Context, phrase: str, wording: Wording | None = None) -> str:
    """The text of `wording`, or else of one of the engine's phrases. Neither may ask for what it lacks."""
    language = context.scene.state.session.language
    for each in filter(None, (wording, context.scene.rules.phrases.says[phrase])):
        with suppress(EvaluationError):
            if isinstance(text := each.in_language(language).evaluate(context, context.env), str):
                return text
    return SAYS[phrase][language]


def say_phrase(context: Context, phrase: str, wording: Wording | None = None) -> None:
    """What an output filter blocks gives way to the default phrase."""
    scene = context.scene
    language = scene.state.session.language
    scan = scene.rules.output_filters.scan(wording_or_phrase(context, phrase, wording))
    # A refusal may well name what it refuses. Only a value put into it could be a leak.
    is_safe = not scan.blocked or (wording and wording.in_language(language).constant)
    _add(context, scan.text if is_safe else SAYS[phrase][language])


def say_refusal(context: Context, filter_name: str | None) -> None:
    say_phrase(context, "blocked", context.scene.rules.block_replies.get(filter_name or ""))


def in_order(said: list[Said]) -> list[str]:
    """The replies of parallel items come in the order of their list, however they were timed."""
    if len(said) == 1:
        return [said[0].text]
    first_seen: dict[str, int] = {}

    def position(numbered: tuple[int, Said]) -> list[int]:
        number, reply = numbered
        return [part for loop, item in reply.lane for part in (first_seen.setdefault(loop, number), item)] + [number]

    return [reply.text for _, reply in sorted(enumerate(said), key=position)]


def _add(context: Context, text: str, lane: Lane = ()) -> None:
    scene = context.scene
    if text := scene.state.vault.star(text):
        scene.state.said.append(Said(text, lane))
        if scene.watch:
            scene.watch(Replied(context.task.id, text))
