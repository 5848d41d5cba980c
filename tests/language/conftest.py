from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from ruleloop.language import (
    ARRAY,
    BOOLEAN,
    DATE,
    DATETIME,
    INTEGER,
    NUMBER,
    OBJECT,
    STRING,
    Env,
    Type,
    choice_type,
    compile_condition,
    compile_expression,
    fit,
)


@pytest.fixture(scope="session")
def zone():
    return ZoneInfo("America/New_York")


@pytest.fixture(scope="session")
def env(zone):
    return Env(datetime(2027, 3, 10, 9, tzinfo=zone), zone, {"n": "caller"}.get)


@pytest.fixture(scope="session")
def scope():
    line = Type("object", keys={"price": NUMBER, "new": BOOLEAN})
    return {
        **dict.fromkeys(["n", "m", "days", "max", "金额"], NUMBER),
        **dict.fromkeys(["s", "reason", "等级"], STRING),
        **dict.fromkeys(["a", "b", "c", "会员", "非会员", "或有负债", "合并"], BOOLEAN),
        **dict.fromkeys(["day", "date"], DATE),
        **dict.fromkeys(["at", "then"], DATETIME),
        "count": INTEGER,
        "tier": choice_type(["basic", "gold"]),
        "tags": Type("array", items=choice_type(["urgent", "rude"])),
        "items": Type("array", items=line),
        "list": ARRAY,
        "data": OBJECT,
        "order": Type("object", keys={"total": NUMBER, "category": STRING, "confirmed_at": DATETIME}),
        "订单": Type("object", keys={"加急": BOOLEAN, "退或换": BOOLEAN, "非卖品": BOOLEAN}),
    }


@pytest.fixture(scope="session")
def fitted(scope, zone):
    return lambda facts: fit(facts, Type("object", keys=scope), zone)


@pytest.fixture(scope="session")
def condition(scope, zone):
    return lambda text: compile_condition(text, scope, zone)


@pytest.fixture(scope="session")
def value_of(scope, env, fitted):
    return lambda text, **facts: compile_expression(text, scope, env.zone).evaluate(fitted(facts), env)
