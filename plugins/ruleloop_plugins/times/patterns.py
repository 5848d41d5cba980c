"""Compiles the grammars of one or more languages together, so that a phrase may mix them: 明天3pm."""

import re
from collections.abc import Callable, Iterable
from functools import cache, lru_cache
from importlib import import_module
from itertools import pairwise

from ruleloop_plugins.times import digits
from ruleloop_plugins.times.phrases import Grammar, Phrase


def _any(sources: Iterable[str], form: str = "{}") -> re.Pattern[str]:
    return re.compile(form.format("|".join(sources)), re.ASCII)


class Patterns:
    def __init__(self, grammars: list[Grammar]) -> None:
        makers: list[Callable[..., Phrase | None]] = []
        languages = []
        tables = [(each.opening, each.rules, each.closing) for each in grammars]
        for opening, rules, closing in (*tables, (r"\b(?=\d)", digits.RULES, "")):
            # The group that names a rule comes last, since opening a group costs more than ruling most rules out.
            named = "|".join(f"(?:{source})(?P<rule{len(makers) + n}>)" for n, (source, _) in enumerate(rules))
            languages.append(f"{opening}(?:{named}){closing}")
            makers += [make for _, make in rules]
        self.piece = _any(languages)
        groups = [0] + [self.piece.groupindex[f"rule{n}"] for n in range(len(makers))]
        self._rules = {
            own: (make, slice(last, own - 1)) for make, (last, own) in zip(makers, pairwise(groups), strict=True)
        }

        self.glue = _any((each.glue for each in grammars), "(?:[ ,()@]|{}){{0,10}}")
        self.to = _any(each.to for each in grammars)
        self.also = _any(each.also for each in grammars)
        self.bare_numbers = [(_any([each.bare_number[0]]), each.bare_number[1]) for each in grammars]
        self.between_before = _any(each.between[0] for each in grammars)
        self.between_after = _any(each.between[1] for each in grammars)
        self.since_before = _any((each.since[0] for each in grammars), r"(?:{})\Z")
        self.since_after = _any(each.since[1] for each in grammars)
        self.spoiler_before = _any((each.spoilers[0] for each in grammars), r"(?:{})\Z")
        self.spoiler_after = _any(each.spoilers[1] for each in grammars)
        self.clause = _any(each.clause for each in grammars)
        self.moving = _any(each.moving for each in grammars)
        self.cue = _any(
            ["(?P<past>" + "|".join(each.past for each in grammars) + ")", *(each.future for each in grammars)]
        )

    def phrase(self, piece: re.Match[str]) -> Phrase | None:
        """What a match of `piece` says, if anything."""
        assert piece.lastindex
        make, groups = self._rules[piece.lastindex]
        return _made(make, piece.groups()[groups])


@lru_cache(maxsize=4096)
def _made(make: Callable[..., Phrase | None], groups: tuple[str | None, ...]) -> Phrase | None:
    return make(*groups)


@cache
def patterns_for(languages: tuple[str, ...]) -> Patterns:
    return Patterns([import_module(f"{__package__}.{language}").GRAMMAR for language in languages])
