import asyncio
import threading

import pytest

import ruleloop
from ruleloop.runtime.tools import watchdog


def ruleset(options, more=""):
    return f"""
tools:
  tool: {{action: act, {options}}}
routes:
  - {{name: r, keywords: [go], do: [{{call: tool, into: got}}, {{reply: "got {{got}}"}}]}}
  - {{name: hello, keywords: [hello], do: [{{reply: Hello.}}]}}
{more}"""


@pytest.mark.parametrize(("retry", "status"), [(1, "escalated"), (2, "resolved")])
async def test_retry_keeps_the_key(desk, retry, status):
    attempts = []

    @desk.action(repeatable=True)
    async def act(call: ruleloop.Call) -> int:
        attempts.append((call.key, call.attempt))
        if len(attempts) < 3:
            raise ConnectionError
        return 1

    await desk.open(ruleset(f"retry: {retry}"))
    assert (await desk.say("go")).status == status
    assert attempts == [(attempts[0][0], number + 1) for number in range(retry + 1)]


async def test_a_cache_is_not_shared_between_users_if_the_action_can_tell_them_apart(desk):
    @desk.action(repeatable=True)
    async def act(call: ruleloop.Call) -> str:
        desk.calls.append(call.user)
        return call.user

    await desk.open(ruleset("cache: 5m"))
    for user, clock in [("a", "09:00"), ("b", "09:01"), ("a", "09:04"), ("a", "09:06")]:
        assert (await desk.agent.send("go", user=user, now=f"2027-03-02T{clock}")).reply == f"got {user}"
    assert desk.calls == ["a", "b", "a"]


async def test_a_cache_is_shared_if_the_arguments_are_all_that_the_action_gets(desk):
    @desk.action(repeatable=True)
    async def act() -> int:
        desk.calls.append(1)
        return len(desk.calls)

    for user in "ab":
        await desk.open(ruleset("cache: 5m"))
        assert (await desk.agent.send("go", user=user)).reply == "got 1"


async def test_a_tools_breaker_opens_and_lets_one_trial_through(desk):
    healthy = False

    @desk.action(repeatable=True)
    async def act() -> int:
        desk.calls.append(1)
        await asyncio.sleep(0.02)
        if not healthy:
            raise ConnectionError
        return 1

    async def reasons(clock, count):
        turns = await asyncio.gather(*(desk.agent.send("go", now=f"2027-03-02T{clock}") for _ in range(count)))
        return sorted(turn.reason or "ok" for turn in turns)

    await desk.open(ruleset("breaker: {threshold: 2, within: 1m, cooldown: 5m}"))
    assert await reasons("09:00", 2) == ["tool_error"] * 2
    await desk.open()
    assert await reasons("09:04", 1) == ["breaker"]
    assert await reasons("09:06", 3) == ["breaker", "breaker", "tool_error"]
    healthy = True
    assert await reasons("09:10", 1) == ["breaker"]
    assert await reasons("09:12", 1) == ["ok"]
    assert await reasons("09:12", 3) == ["ok"] * 3
    assert len(desk.calls) == 7


async def test_a_task_can_wait_for_a_breaker_to_close(desk):
    @desk.action(repeatable=True)
    async def act() -> int:
        desk.calls.append(1)
        if len(desk.calls) == 1:
            raise ConnectionError
        return 1

    agent = await desk.open("""
        tools:
          tool: {action: act, breaker: {threshold: 1, within: 1m, cooldown: 100ms}}
        routes:
          - name: r
            keywords: [go]
            do:
              - while: got IS NULL
                do:
                  - call: tool
                    into: got
                    on_error:
                      - if: task.reason = "breaker"
                        then: [{reply: I'll try again shortly.}, {wait: 120ms}]
              - reply: Done.
    """)
    assert (await desk.say("go")).reply == "I'll try again shortly."
    await asyncio.sleep(0.15)
    await agent.wake("s")
    assert [turn.reply for turn in await agent.feed("s")] == ["Done."]


@pytest.mark.parametrize(
    ("options", "more"),
    [("timeout: 30ms", ""), ("retry: 0", "limits: {step_timeout: 30ms}"), ("retry: 0", "limits: {task_timeout: 30ms}")],
)
async def test_a_repeatable_call_that_hangs_times_out(desk, options, more):
    @desk.action(repeatable=True)
    async def act():
        await asyncio.Event().wait()

    await desk.open(ruleset(options, more))
    assert (await desk.say("go")).reason == "timeout"


async def test_task_timeout_acts_between_side_effects(desk):
    @desk.action
    async def act():
        await asyncio.sleep(0.3)
        desk.calls.append(1)

    await desk.open(ruleset("", "limits: {task_timeout: 250ms}").replace("{call: tool,", "{call: tool}, {call: tool,"))
    assert ((await desk.say("go")).reason, desk.calls) == ("timeout", [1])


async def test_a_blocked_sync_action_stalls_nobody_and_its_late_result_settles_it(desk):
    proceed = threading.Event()

    @desk.action
    def act() -> int:
        desk.calls.append(1)
        return int(proceed.wait(20))

    await desk.open(ruleset("timeout: 200ms"))
    stuck = asyncio.create_task(desk.say("go"))
    assert (await desk.say("hello", session="other")).reply == "Hello."
    assert (await stuck).reason == (await desk.say("go")).reason == "outcome_unknown"
    assert desk.calls == [1]
    proceed.set()
    async with asyncio.timeout(20):
        while (turn := await desk.say("go")).reason:
            await asyncio.sleep(0.01)
    assert (turn.reply, desk.calls) == ("got 1", [1, 1])


@pytest.mark.parametrize(("repeatable", "reason"), [("true", "timeout"), ("false", None)])
async def test_the_watchdog_ends_a_repeatable_call_and_reports_any_other(desk, monkeypatch, caplog, repeatable, reason):
    monkeypatch.setattr(watchdog, "FLOOR_SECONDS", 0.05)

    @desk.action
    async def act() -> int:
        desk.calls.append(1)
        await asyncio.sleep(0.5 * (len(desk.calls) > watchdog.SAMPLES))
        return 1

    await desk.open(ruleset(f"repeatable: {repeatable}"))
    for _ in range(watchdog.SAMPLES):
        await desk.say("go")
    assert (await desk.say("go")).reason == reason
    assert "far slower than usual" in caplog.text
    assert (await desk.say("go")).reason is None


async def test_a_client_lasts_as_long_as_the_agent(desk):
    log = []

    class Client:
        def __init__(self, config):
            pass

        async def __aenter__(self):
            log.append("open")
            return 7

        async def __aexit__(self, *exception):
            log.append("close")

    @desk.action(client=Client)
    async def act(call: ruleloop.Call) -> int:
        return call.client

    await desk.open(ruleset(""))
    turns = await asyncio.gather(*(desk.agent.send("go") for _ in range(3)))
    await desk.exits.aclose()
    assert ({turn.reply for turn in turns}, log) == ({"got 7"}, ["open", "close"])


async def test_a_secret_is_scrubbed_from_results_and_errors(desk, monkeypatch):
    monkeypatch.setenv("RULELOOP_SECRET_CARRIER", "s3cr3t-token")

    @desk.action(repeatable=True)
    async def act(call: ruleloop.Call) -> str:
        if call.session == "fail":
            raise ValueError(f"bad token {call.config['token']}")
        return call.config["token"]

    await desk.open(ruleset("""config: {token: "{secret('carrier')}"}"""))
    assert (await desk.say("go")).reply == "got [secret]"
    assert "bad token [secret]" in (await desk.say("go", session="fail")).detail
    assert b"s3cr3t" not in desk.stored_bytes()
