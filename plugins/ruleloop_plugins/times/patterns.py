"""Compiles the grammars of one or more languages together, so that a phrase may mix them: 明天3pm."""

import re
from collections.abc import Callable, Iterable
from functools import cache
from importlib import import_module

from ruleloop_plugins.times import digits
from ruleloop_plugins.times.phrases import Grammar, Phrase
from ruleloop_plugins.times.remembering import remembered
from ruleloop_plugins.times.sieve import Ending, Sieve


def _any(sources: Iterable[str], form: str = "{}") -> re.Pattern[str]:
    return re.compile(form.format("|".join(sources)), re.ASCII)


class Patterns:
    def __init__(self, grammars: list[Grammar]) -> None:
        self.rules = [(each.whole.format(source), make) for each in grammars for source, make in each.rules]
        self.rules += digits.RULES
        self._sieve = Sieve([source for source, _ in self.rules])
        self.opening = _any(each.opening for each in grammars)
        self.glue = _any((each.glue for each in grammars), "(?:[ ,()@]|{}){{0,10}}")
        self.to = _any(each.to for each in grammars)
        self.also = _any(each.also for each in grammars)
        self.bare_numbers = [(_any([each.bare_number[0]]), each.bare_number[1]) for each in grammars]
        self.between_before = _any(each.between[0] for each in grammars)
        self.between_after = _any(each.between[1] for each in grammars)
        self.since_before = _any((each.since[0] for each in grammars), r"(?:{})\Z")
        self.since_after = _any(each.since[1] for each in grammars)
        self.spoiler_before = Ending(each.spoilers[0] for each in grammars)
        self.spoiler_after = _any(each.spoilers[1] for each in grammars)
        self.clause = _any(each.clause for each in grammars)
        self.moving = _any(each.moving for each in grammars)
        # The empty group marks a cue of the past. It comes last, since most words are ruled out before it is opened.
        self.cue = _any(each.whole.format(f"(?:{each.past})()|{each.future}") for each in grammars)

    def piece(self, text: str, position: int) -> tuple[int, Phrase | None] | None:
        """Where the first rule to match at `position` ends, and what it says, if anything."""
        if found := self._sieve.first(text, position):
            index, match = found
            _, make = self.rules[index]
            return match.end(), _made(make, match.groups())
        return None


@remembered
def _made(make: Callable[..., Phrase | None], groups: tuple[str | None, ...]) -> Phrase | None:
    return make(*groups)


@cache
def patterns_for(languages: tuple[str, ...]) -> Patterns:
    return Patterns([import_module(f"{__package__}.{language}").GRAMMAR for language in languages])
