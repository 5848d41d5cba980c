import pytest

TEMPLATE = """
fields:
  name: {type: string, ask: Name?}
  size: {type: integer, ask: Size?}
tools:
  first: {action: act}
  second: {action: act, confirm: Go ahead?}
routes:
  - name: main
    keywords: [go]
    do: [%s]
"""
STEPS = '{ask: name}, {reply: one}, {call: second}, {reply: "Bye {name}."}'


async def test_a_waiting_task_goes_on_under_the_new_wording(desk):
    await desk.open(TEMPLATE % ("{call: first}, " + STEPS))
    await desk.say("go", fields={"name": "Ann"})
    await desk.open((TEMPLATE % ("{call: first}, " + STEPS)).replace("Bye", "So long,").replace("Go ahead", "Shall I"))
    assert (await desk.say("yes")).reply == "So long, Ann."
    assert desk.tools_called == ["first", "second"]


@pytest.mark.parametrize(
    "changed",
    [
        "{reply: zero}, " + STEPS,
        '{ask: name}, {call: second}, {reply: "Bye {name}."}',
        '{ask: name}, {reply: "Bye {name}."}, {call: second}, {reply: one}',
    ],
)
@pytest.mark.parametrize("acted", [False, True])
async def test_changed_steps_start_again_unless_there_was_a_side_effect(desk, changed, acted):
    prefix = "{call: first}, " if acted else ""
    await desk.open(TEMPLATE % (prefix + STEPS))
    await desk.say("go")
    await desk.say("Ann")
    await desk.open(TEMPLATE % (prefix + changed))
    turn = await desk.say("yes")
    assert desk.tools_called == ["first"] * acted
    if acted:
        assert (turn.status, turn.reason) == ("escalated", "changed")
    else:
        assert turn.reply.endswith("Go ahead?")
        assert "Bye Ann." in turn.reply + (await desk.say("yes")).reply


async def test_a_task_whose_route_is_gone_is_routed_again(desk):
    await desk.open(TEMPLATE % STEPS)
    await desk.say("go")
    await desk.open((TEMPLATE % '{reply: "Hi {name}."}').replace("name: main", "name: renamed"))
    turn = await desk.say("Ann")
    assert (turn.route, turn.reply) == ("renamed", "Hi Ann.")


async def test_a_value_that_no_longer_fits_is_asked_for_again(desk):
    steps = '{ask: name}, {ask: size}, {reply: "{name}"}'
    await desk.open(TEMPLATE % steps)
    await desk.say("go", fields={"name": "Ann"})
    await desk.open((TEMPLATE % steps).replace("type: string", "type: [Bob, Cy]"))
    assert (await desk.say("4")).reply == "Name?"


async def test_a_yes_does_not_cover_arguments_that_a_deploy_changed(desk):
    await desk.open(TEMPLATE % "{call: second, with: {sum: 5}}")
    await desk.say("go")
    await desk.open(TEMPLATE % "{call: second, with: {sum: 500}}")
    assert (await desk.say("yes")).status == "waiting"
    assert desk.calls == []
