"""Real processes, since a tracer provider is set once for all, export with the SDK to a collector on loopback."""

import json
import os
import subprocess
import sys
from types import SimpleNamespace

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from recording_server import serving
from scripted_model import ScriptedModel

RULES = """
ruleloop: 1
name: shop
models:
  main: {provider: openai, model: small, config: {base_url: 'MODEL'}}
fields:
  pin: {type: string, extract: 'pin (\\d+)', mask: true}
  item: {type: string, extract: 'buy (\\w+)'}
knowledge:
  price:
    rules: [{name: fruit, when: item = "kumquats", then: 3}]
tools:
  order: {action: http, config: {method: POST, url: 'API'}, queue: orders}
routes:
  - name: buy
    keywords: [buy]
    do:
      - {decide: price, into: cost}
      - {call: order, with: {item: "{item}", code: "{pin}"}}
      - reply: Ordered {item}.
  - {name: chat, keywords: [poem], do: [{generate: Write it., else: [reply: Not now.]}]}
  - {name: nap, keywords: [nap], do: [wait: 10ms, reply: Awake.]}
"""
BUY = "buy kumquats with pin 90817263"
TRACE, PARENT = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"
CALLER = {"traceparent": f"00-{TRACE}-{PARENT}-01", "tracestate": "shop=1", "baggage": "plan=gold"}
APPLICATION = """
import asyncio, ruleloop
from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider, export

provider = TracerProvider()
provider.add_span_processor(export.BatchSpanProcessor(OTLPSpanExporter()))
trace.set_tracer_provider(provider)

async def main():
    with provider.get_tracer("app").start_as_current_span("request"):
        async with ruleloop.Agent(ruleloop.load("shop.yaml"), "memory:") as agent:
            await agent.send("nap", session="s")
            while not await agent.feed("s"):
                await asyncio.sleep(0.01)

asyncio.run(main())
"""


class Rig:
    def __init__(self, folder, collector, api, model):
        self.folder, self.collector, self.api, self.model = folder, collector, api, model
        (folder / "shop.yaml").write_text(RULES.replace("MODEL", model.url).replace("API", api.url))
        collector.answer = 200, {}, b""

    def python(self, *arguments, given=None, **variables):
        options = {"input": given, "capture_output": True, "text": True, "timeout": 120}
        return subprocess.run([sys.executable, *arguments], cwd=self.folder, env=os.environ | variables, **options)

    def run(self, *texts, **variables):
        lines = "".join(json.dumps({"text": text, "session": "s"}) + "\n" for text in texts)
        return self.python("-m", "ruleloop", "run", "shop.yaml", "--batch", "-", given=lines, **variables)

    @property
    def sent(self):
        return b"".join(request.body for request in self.collector.requests)

    def spans(self, name=""):
        groups = ExportTraceServiceRequest.FromString(self.sent).resource_spans
        found = [(span, group.resource) for group in groups for scope in group.scope_spans for span in scope.spans]
        found.sort(key=lambda each: each[0].start_time_unix_nano)
        return [plain(span, resource) for span, resource in found if span.name.startswith(name)]


def plain(span, resource):
    def value(held):
        inner = getattr(held, held.WhichOneof("value"))
        return [*map(value, inner.values)] if held.HasField("array_value") else inner

    return SimpleNamespace(
        name=span.name,
        trace=span.trace_id.hex(),
        id=span.span_id.hex(),
        parent=span.parent_span_id.hex(),
        is_client=span.kind == span.SPAN_KIND_CLIENT,
        failed=span.status.code == span.status.STATUS_CODE_ERROR,
        says={each.key: value(each.value) for each in (*span.attributes, *resource.attributes)},
    )


def assert_says(span, expected):
    assert {key: span.says.get(key) for key in expected} == expected


@pytest.fixture
def rig(tmp_path, monkeypatch):
    model = ScriptedModel()
    with serving() as collector, serving() as api:
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", collector.url)
        monkeypatch.setenv("OTEL_BSP_SCHEDULE_DELAY", "600000")  # Only a clean end sends anything.
        yield Rig(tmp_path, collector, api, model)
    model.stop()


def test_spans_follow_the_conventions_and_hold_none_of_the_users_words(rig):
    rig.model.will("Ode to kumquats", 500)
    assert rig.run(BUY, "a poem on kumquats", "a poem again").returncode == 0
    turn, route, decision, call, *_ = spans = rig.spans()
    names = ["invoke_agent shop", "route", "decide price", "execute_tool order"]
    assert [span.name for span in spans] == [*names, *[*names[:2], "chat small"] * 2]
    assert {(span.trace, span.parent) for span in (route, decision, call)} == {(turn.trace, turn.id)}
    assert_says(turn, {"gen_ai.operation.name": "invoke_agent", "gen_ai.conversation.id": "s"})
    assert_says(turn, {"gen_ai.agent.name": "shop", "ruleloop.status": "resolved", "service.name": "ruleloop"})
    assert_says(route, {"ruleloop.route": "buy", "ruleloop.router": "rules"})
    assert_says(decision, {"ruleloop.status": "decided", "ruleloop.rules": ["fruit"]})
    [request], (answered, refused) = rig.api.requests, rig.spans("chat")
    assert_says(call, {"gen_ai.tool.name": "order", "gen_ai.tool.call.id": request.headers["idempotency-key"]})
    assert request.headers["traceparent"].startswith(f"00-{turn.trace}-{call.id}-")
    assert_says(answered, {"gen_ai.provider.name": "openai", "gen_ai.request.model": "small", "error.type": None})
    assert_says(answered, {"gen_ai.usage.input_tokens": 100, "gen_ai.usage.output_tokens": 10})
    assert answered.is_client
    assert [span for span in spans if span.failed] == [refused]
    assert not any(word in rig.sent for word in (b"kumquats", b"90817263"))


def test_content_is_shown_when_asked_for_less_what_is_masked(rig):
    rig.api.answer = 500, {}, b"no kumquats"
    rig.run(BUY, OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT="span_only", OTEL_SERVICE_NAME="desk")
    [turn], [call] = rig.spans("invoke_agent"), rig.spans("execute_tool")
    said = {"type": "text", "content": "buy kumquats with pin ********"}
    assert json.loads(turn.says["gen_ai.input.messages"]) == [{"role": "user", "parts": [said]}]
    assert json.loads(call.says["gen_ai.tool.call.arguments"])["item"] == "kumquats"
    assert b"90817263" not in rig.sent
    for span in (turn, call):
        assert span.failed
        assert_says(span, {"error.type": "outcome_unknown", "service.name": "desk"})


def test_an_applications_provider_is_used_and_a_timer_starts_its_own_trace(rig):
    assert rig.python("-c", APPLICATION).returncode == 0
    [request], (asked, woken) = rig.spans("request"), rig.spans("invoke_agent")
    assert (asked.parent, woken.parent, woken.says["ruleloop.cause"]) == (request.id, "", "timer")


def test_a_callers_trace_goes_through_servers_and_workers_to_the_api(rig, command, postgres_url):
    line = [sys.executable, "-m", "ruleloop", "worker", "shop.yaml", "--store", postgres_url]
    with subprocess.Popen(line, cwd=rig.folder, stderr=subprocess.PIPE, text=True) as worker:
        try:
            front = command("shop.yaml", "--store", postgres_url, "--workers", "2")
            assert worker.stderr.readline().startswith("Working for shop")
            front.post("/v1/messages", json={"text": BUY, "session": "now"}, headers=CALLER).raise_for_status()
            front.get("/v1/sessions/now/explanation", headers=CALLER).raise_for_status()
            front.post("/v1/messages/later", json={"text": BUY}, headers=CALLER).raise_for_status()
            front.until(lambda: len(rig.api.requests) == 2)
            front.post("/v1/decide/price", json={}, headers=CALLER).raise_for_status()
            front.post("/v1/messages", json={"text": "hm"}, headers={"traceparent": "00-junk"}).raise_for_status()
            front.process.terminate()
            assert front.process.wait(60) == 0
        finally:
            worker.terminate()
            worker.communicate(timeout=60)
    assert [(span.trace == TRACE, span.parent) for span in rig.spans("invoke_agent")] == [
        (True, PARENT),
        (True, PARENT),
        (False, ""),
    ]
    assert [span.says.get("ruleloop.missing") for span in rig.spans("decide")] == [None, None, ["item"]]
    for request, call in zip(rig.api.requests, rig.spans("execute_tool"), strict=True):
        assert [request.headers[name] for name in CALLER] == [f"00-{TRACE}-{call.id}-01", "shop=1", None]


def test_the_other_doors_continue_a_trace_too(rig, command):
    front = command("shop.yaml")
    chat = {"messages": [{"role": "user", "content": BUY}], "stream": True}
    front.post("/v1/chat/completions", json=chat, headers=CALLER).raise_for_status()
    tool = {"name": "send_message", "arguments": {"text": BUY}}
    headers = CALLER | {"Accept": "application/json, text/event-stream"}
    front.post("/mcp", json={"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": tool}, headers=headers)
    front.process.terminate()
    front.process.wait(60)
    assert [span.trace for span in rig.spans("invoke_agent")] == [TRACE, TRACE]
    assert b"kumquats" not in rig.sent


@pytest.mark.parametrize(
    "off", [{"OTEL_EXPORTER_OTLP_ENDPOINT": ""}, {"OTEL_SDK_DISABLED": "true"}, {"OTEL_TRACES_EXPORTER": "none"}]
)
def test_off_it_imports_and_sends_nothing(rig, off):
    ran = rig.run(BUY, PYTHONPROFILEIMPORTTIME="1", **off)
    assert ("ruleloop.runtime.telemetry.tracing" in ran.stderr, "opentelemetry" in ran.stderr) == (True, False)
    assert (rig.api.requests[0].headers["traceparent"], rig.sent) == (None, b"")


@pytest.mark.parametrize("wrong", [{"OTEL_TRACES_EXPORTER": "zipkin"}, {"OTEL_EXPORTER_OTLP_PROTOCOL": "grpc"}])
def test_what_cannot_be_exported_is_refused(rig, wrong):
    ran = rig.run(BUY, **wrong)
    assert (ran.returncode, rig.api.requests) == (2, [])
    assert ran.stderr.startswith("An OTEL_ variable cannot be used")
