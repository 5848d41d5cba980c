"""Following references between tools, and between routes."""

from __future__ import annotations

from collections.abc import Callable, Iterable


def reachable(starts: Iterable[str], following: Callable[[str], Iterable[str]]) -> list[str]:
    """The starts and all that they lead to, each once and nearest first, even where references go round."""
    found = list(dict.fromkeys(starts))
    seen = set(found)
    for name in found:
        for other in following(name):
            if other not in seen:
                seen.add(other)
                found.append(other)
    return found
