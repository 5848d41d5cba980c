"""What the routes' `when` conditions leave to each other. A router skips a route only if its `when` is false."""

from __future__ import annotations

from collections.abc import Sequence

from ruleloop.authoring.witnesses.cover import Cover, Effort
from ruleloop.authoring.witnesses.space import Space
from ruleloop.ruleset.model import Route, Ruleset

_EFFORT = 2_000


def always_comes_after(rules: Ruleset, route: Route, earlier: Sequence[Route]) -> bool:
    """Whether one of the earlier routes may be picked whenever this one may."""
    # While a task waits for an answer, only the routes that interrupt are tried.
    rivals = (other for other in earlier if other.interrupt or not route.interrupt)
    # A router may narrow the choice to one group.
    whens = [other.when for other in rivals if other.summary.group == route.summary.group]
    if not whens or None in whens:
        return bool(whens)
    space = Space(rules, filter(None, [route.when, *whens]))
    cover = Cover([box for when in filter(None, whens) for box in space.inside(when, or_unknown=True)])
    regions, effort = space.around(*filter(None, [route.when]), or_unknown=True), Effort(_EFFORT)
    points = (point for region in regions for point in cover.outside(region, cover.every, effort))
    return next(points, None) is None and not effort.exhausted
