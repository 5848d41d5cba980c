"""Everything that a turn says passes through here, and so through the output filters."""

from __future__ import annotations

from ruleloop.language import EvaluationError, Unknown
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
        if scan.blocked_by:
            raise Ended(blocked(scan.blocked_by, "a reply"))
        text = scan.text
    _add(context, text, lane)


def blocked(name: str, what: str) -> Ending:
    return Ending("blocked", None, name, f'The filter "{name}" blocked {what}.')


def say_phrase(context: Context, phrase: str, wording: Wording | None = None) -> None:
    """Say one of the engine's phrases, or `wording` in its place. What cannot be said gives way to the default."""
    scene = context.scene
    language = scene.state.session.language
    try:
        text = (wording or scene.rules.phrases.says[phrase]).in_language(language).evaluate(context, context.env)
    except EvaluationError:
        text = None
    if text is not None and not isinstance(text, Unknown):
        scan = scene.rules.output_filters.scan(text)
        # A refusal may well name what it refuses. Only a value put into it could be a leak.
        if not scan.blocked or (wording and wording.in_language(language).constant):
            return _add(context, scan.text)
    return _add(context, SAYS[phrase][language])


def say_refusal(context: Context, filter_name: str | None) -> None:
    say_phrase(context, "blocked", context.scene.rules.block_replies.get(filter_name or ""))


def in_order(said: list[Said]) -> list[str]:
    """The replies of parallel items come in the order of their list, however they were timed."""
    first_seen: dict[str, int] = {}

    def position(numbered: tuple[int, Said]) -> list[int]:
        number, reply = numbered
        return [part for loop, item in reply.lane for part in (first_seen.setdefault(loop, number), item)] + [number]

    return [reply.text for _, reply in sorted(enumerate(said), key=position)]


def _add(context: Context, text: str, lane: Lane = ()) -> None:
    scene = context.scene
    if text:
        scene.state.said.append(Said(text, lane))
        if scene.watch:
            scene.watch(Replied(context.task.id, text))
