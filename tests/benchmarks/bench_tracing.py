"""What tracing adds to a turn with a route, a decision and a call, in memory. The spans are made but not sent."""

import asyncio
import sys
import tempfile
import time
import timeit
from pathlib import Path

from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from timing import print_table

import ruleloop
from ruleloop.runtime.telemetry import tracing

RULES = """
ruleloop: 1
fields: {total: {type: number, default: 5}}
knowledge: {fee: {rules: [{when: total < 10, then: 1}]}}
tools: {note: {action: note}}
routes: [{name: hi, keywords: [hi], do: [{decide: fee, into: cost}, call: note, reply: "{cost}"]}]
"""
TURNS, SPANS = 300, 4


@ruleloop.action(repeatable=True)
async def note() -> int:
    return 1


@ruleloop.hookimpl
def ruleloop_actions():
    return [note]


def idle_site():
    tracing.tracer.route(None)


async def cpu_seconds(agent, tracer):
    tracing.tracer, started = tracer, time.process_time()
    for _ in range(TURNS):
        assert (await agent.send("hi")).reply == "1"
    return (time.process_time() - started) / TURNS


async def main(rules):
    sites = min(timeit.repeat(idle_site, number=10_000)) / 10_000 * SPANS
    async with ruleloop.Agent(rules, "memory:") as agent:
        silent = tracing.tracer
        trace.set_tracer_provider(TracerProvider())
        assert tracing.follow_application()
        tracers = silent, tracing.tracer
        rounds = [[await cpu_seconds(agent, tracer) for tracer in tracers] for _ in range(7)]
    off, on = map(min, zip(*rounds, strict=True))
    rows = (("a turn, off", off), ("of which its four idle spans", sites), ("a turn, on", on))
    print_table(("Work", "CPU µs"), [(name, f"{seconds * 1e6:.1f}") for name, seconds in rows])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "ruleset.yaml").write_text(RULES)
        asyncio.run(main(ruleloop.load(folder, plugins=[sys.modules[__name__]])))
