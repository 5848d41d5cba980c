import asyncio

import pytest

import ruleloop


def route(*steps, more=""):
    lines = "".join(f"\n      - {step}" for step in steps)
    return f"""
fields:
  n: {{type: integer, default: 0}}
  name: {{type: string, ask: Name?}}
tools:
  act: {{action: act}}
routes:
  - name: main
    keywords: [go]
    do:{lines}
{more}"""


async def test_while_runs_until_its_condition_is_false(desk):
    await desk.open(route('{while: n < 3, do: [{set: {n: "{n + 1}"}}, {call: act, with: {n: "{n}"}}]}'))
    assert (await desk.say("go")).status == "resolved"
    assert [arguments["n"] for _, arguments in desk.calls] == [1, 2, 3]


async def test_every_round_has_its_own_key(desk):
    keys = []

    @desk.action
    async def act(call: ruleloop.Call):
        keys.append(call.key)

    inner = "{for_each: [1, 1], as: b, parallel: 2, do: [{call: act}, {call: act}]}"
    await desk.open(route(f"{{for_each: [1, 1], as: a, do: [{inner}]}}"))
    await desk.say("go")
    await desk.say("go")
    assert len(set(keys)) == len(keys) == 16


async def test_max_steps_counts_rounds(desk):
    await desk.open(route('{while: n >= 0, do: [{set: {n: "{n + 1}"}}, {call: act}]}', more="limits: {max_steps: 6}"))
    turn = await desk.say("go")
    assert (turn.status, turn.reason, len(desk.calls)) == ("escalated", "max_steps", 5)


@pytest.mark.parametrize(
    "steps",
    [
        ["{while: n = 0, do: [{call: act}]}"],
        ["{while: n = 0, do: [{set: {n: 1}}, {call: act}, {forget: n}]}"],
        ['{while: n < 9, do: [{call: act, with: {fail: down}, on_error: [{set: {n: "{n + 1}"}}]}]}'],
    ],
)
async def test_no_progress_stops_three_rounds_of_the_same(desk, steps):
    await desk.open(route(*steps))
    assert ((await desk.say("go")).reason, len(desk.calls)) == ("no_progress", 3)


@pytest.mark.parametrize("step", ["run: main", "reroute: true"])
async def test_no_progress_stops_recursion_and_rerouting(desk, step):
    await desk.open(route(step))
    assert (await desk.say("go")).reason == "no_progress"


async def test_for_each_in_turn_may_ask_and_collects(desk):
    body = "[{forget: name}, {ask: name}]"
    await desk.open(
        route(f'{{for_each: [1, 2], as: i, do: {body}, collect: "{{i}}{{name}}", into: all}}', 'reply: "{all}"')
    )
    assert [(await desk.say(text)).reply for text in ("go", "a", "b")] == ["Name?", "Name?", "1a, 2b"]


async def test_parallel_items_overlap_work_on_copies_and_merge_in_order(desk):
    running, most = set(), 0

    @desk.action
    async def act(i: int) -> int:
        nonlocal most
        running.add(i)
        most = max(most, len(running))
        await asyncio.sleep((6 - i) / 200)
        running.remove(i)
        return i * i

    body = '[{set: {n: "{n + i}"}}, {call: act, with: {i: "{i}"}, into: square}, {reply: "r{n}"}]'
    loop = f'{{for_each: [1, 2, 3, 4, 5], as: i, parallel: 3, do: {body}, collect: "{{square}}", into: all}}'
    await desk.open(route("reply: start", loop, 'reply: "{n} {all}"'))
    assert (await desk.say("go")).reply == "start\nr1\nr2\nr3\nr4\nr5\n0 1, 4, 9, 16, 25"
    assert most == 3


def failing_loop(middle, parallel, on_error=""):
    items = f"[{{id: 1}}, {{id: 2, fail: {middle}}}, {{id: 3}}]"
    body = '[{if: it.fail IS NULL, then: [{call: act}], else: [{call: act, with: {fail: "{it.fail}"}}]}]'
    return route(f'{{for_each: {items}, as: it, do: {body}, collect: "{{it.id}}", into: ids{parallel}{on_error}}}')


@pytest.mark.parametrize("parallel", ["", ", parallel: 1", ", parallel: 3"])
async def test_the_other_items_go_on_after_a_failure(desk, parallel):
    await desk.open(failing_loop("gone", parallel))
    assert ((await desk.say("go")).reason, len(desk.calls)) == ("tool_error", 3)
    await desk.open(failing_loop("gone", parallel, ', on_error: [{reply: "{it.id} {task.error}; {ids}"}]'))
    turn = await desk.say("go")
    assert (turn.status, turn.reply) == ("resolved", "2 gone; 1, 3")


@pytest.mark.parametrize("parallel", ["", ", parallel: 1"])
async def test_no_item_starts_after_an_unknown_outcome(desk, parallel):
    await desk.open(failing_loop("crash", parallel, ", on_error: [{reply: handled}]"))
    assert ((await desk.say("go")).reason, len(desk.calls)) == ("outcome_unknown", 2)


async def test_a_parallel_item_cannot_ask(desk):
    await desk.open(route('{for_each: [1, 2], as: i, parallel: 2, do: [{reply: "{name}"}]}'))
    assert (await desk.say("go")).reason == "missing"


async def test_a_sub_task_has_its_own_scope_and_its_answers_write_through(desk):
    sub = '  - {name: sub, do: [{set: {n: "{n + 1}"}}, {ask: name}]}'
    await desk.open(route('{run: sub, with: {n: 5}, collect: "{n}", into: got}', 'reply: "{n} {got} {name}"', more=sub))
    assert [(await desk.say(text)).reply for text in ("go", "Ann")] == ["Name?", "0 6 Ann"]


async def test_recursion_can_go_deep(desk):
    more = """
  - name: sum
    do:
      - if: n > 0
        then: [{run: sum, with: {n: "{n - 1}"}, collect: "{total}", into: below}, {set: {total: "{below + n}"}}]
        else: [{ask: name}, {set: {total: 0}}]
limits: {max_steps: 1000}"""
    text = route('{run: sum, with: {n: 600}, collect: "{total}", into: below}', 'reply: "{below}"', more=more)
    await desk.open(text.replace("fields:", "fields:\n  total: integer"))
    assert [(await desk.say(text)).reply for text in ("go", "Ann")] == ["Name?", "180300"]


async def test_in_turn_spreads_load_across_restarts(desk):
    more = "  - {name: a, do: [{reply: a}]}\n  - {name: b, do: [{reply: b}]}"
    replies = []
    for _ in range(3):
        await desk.open(route("{run: [a, b], pick: in_turn}", more=more))
        replies.append((await desk.say("go")).reply)
    assert replies == ["a", "b", "a"]


async def test_least_busy_avoids_a_route_that_is_running(desk):
    started, proceed = asyncio.Event(), asyncio.Event()

    @desk.action
    async def act():
        started.set()
        await proceed.wait()

    more = "  - {name: a, do: [{call: act}, {reply: a}]}\n  - {name: b, do: [{reply: b}]}"
    await desk.open(route("{run: [a, b], pick: least_busy}", more=more))
    slow = asyncio.create_task(desk.say("go", session="slow"))
    await started.wait()
    assert [(await desk.say("go")).reply for _ in range(3)] == ["b", "b", "b"]
    proceed.set()
    assert (await slow).reply == "a"


async def test_reroute_uses_what_is_now_known(desk):
    greet = '[{reply: "Hi {name}: {task.text}"}]'
    more = f"  - {{name: known, keywords: [go], priority: 1, when: name IS NOT NULL, do: {greet}}}"
    await desk.open(route("ask: name", "reroute: true", more=more))
    await desk.say("go on")
    turn = await desk.say("Ann")
    assert (turn.route, turn.reply) == ("known", "Hi Ann: go on")
