"""Turns with a rate limit and a cached call, 32 at once on PostgreSQL: without Redis, with it, and with it hanging."""

import asyncio
import os
import signal
import sys
import tempfile
import time
from pathlib import Path

from timing import print_table

import ruleloop

sys.path.append(str(Path(__file__).parents[1]))
from servers import running_postgres, running_redis

RULES = """
ruleloop: 1
tools: {price: {action: price, cache: 1h}}
routes: [{name: hi, keywords: [hi], do: [{call: price, into: cost}, reply: "{cost}"]}]
breakers: [{name: rate, count: messages, per: all, threshold: 100000, within: 1s, cooldown: 1s, then: block}]
"""
AT_ONCE, TURNS = 32, 20


@ruleloop.action(repeatable=True)
async def price() -> int:
    return 1


@ruleloop.hookimpl
def ruleloop_actions():
    return [price]


async def converse(agent):
    for _ in range(TURNS):
        assert (await agent.send("hi")).reply == "1"


async def turns_a_second(rules, store, redis_url):
    os.environ["RULELOOP_REDIS"], rounds = redis_url, []
    async with ruleloop.Agent(rules, store) as agent:
        for _ in range(4):
            started = time.perf_counter()
            await asyncio.gather(*(converse(agent) for _ in range(AT_ONCE)))
            rounds.append(time.perf_counter() - started)
    return f"{AT_ONCE * TURNS / min(rounds):,.0f}"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, running_postgres() as postgres, running_redis() as redis:
        Path(folder, "ruleset.yaml").write_text(RULES)
        rules, rows = ruleloop.load(folder, plugins=[sys.modules[__name__]]), []
        for name, url in (("none", ""), ("healthy", redis.url()), ("hanging", redis.url())):
            if name == "hanging":
                redis.process.send_signal(signal.SIGSTOP)
            rows.append((name, asyncio.run(turns_a_second(rules, postgres.new_database(), url))))
        print_table(("Redis", "Turns a second"), rows)
