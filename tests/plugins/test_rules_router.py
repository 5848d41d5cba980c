import pytest

from ruleloop import ProblemError, RouteRequest, RouteSummary
from ruleloop.registry import Registry

ROUTES = [
    RouteSummary("by_name"),
    RouteSummary("learned", examples=("return it",), has_when=True),
    RouteSummary("refund", keywords=("refund", "退款")),
    RouteSummary("vip", has_when=True),
    RouteSummary("return", keywords=("return", "send back", "refund"), has_when=True),
]


def router(routes=ROUTES, **options):
    return Registry().router("rules")(routes, options)


@pytest.mark.parametrize(
    ("text", "refused", "route", "why"),
    [
        ("return it for a REFUND", [], "refund", '"refund"'),
        ("我要退款", [], "refund", '"退款"'),
        ("return it", [], "vip", "only a `when`"),
        ("send  back, return", ["vip"], "return", '"send back"'),
        ("refund", ["refund", "vip"], "return", '"refund"'),
    ],
)
async def test_takes_the_first_route_allowed(text, refused, route, why):
    choice = await router().route(RouteRequest(text, lambda name: name not in refused))
    assert choice.route == route
    assert why in choice.why


async def test_asks_only_about_routes_that_could_win():
    asked = []
    many = router([RouteSummary(f"route{n}", keywords=(f"word{n}",)) for n in range(1000)])
    assert await many.route(RouteRequest("word70 word7 sword1", asked.append)) is None
    assert asked == ["route7", "route70"]


def test_has_no_options():
    with pytest.raises(ProblemError, match="no such option"):
        router(threshold=1)
