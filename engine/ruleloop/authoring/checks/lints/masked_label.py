"""A mask whose first group is the label of a secret, and not the secret."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ruleloop.authoring.checks.review import Flaw, Lint, Review
from ruleloop.language import show
from ruleloop.ruleset.compiling.context import listed, setting

_OPENS = r"(?<!\\)\((?!\?)"
_WORDS_THEN_A_GROUP = re.compile(rf"(?:(?!{_OPENS}).)*{_OPENS}([\w| ]+)\)[^|]*{_OPENS}")


def _find(review: Review) -> Iterator[Flaw]:
    for node in review.entries["filters"].values():
        for pattern in listed(node, "patterns") if setting(node, "then") == "mask" else ():
            if label := _WORDS_THEN_A_GROUP.match(pattern.plain()):
                message = f"Only the first group is masked, which is {show(label[1])}. What follows it stays visible."
                yield Flaw(pattern.place, message, f"Write (?:{label[1]}), which is not counted as a group.")


LINT = Lint("masked-label", _find)
