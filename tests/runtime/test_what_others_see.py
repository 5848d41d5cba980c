"""Ways round `visible_to` and `mask`: recall, summaries and remembered facts."""

from textwrap import dedent

import pytest

RULES = """
history: {turns: 1}
memory: {conversations: 30d}
fields:
  salary: {type: number, visible_to: [payroll], extract: 'earn (\\d+) a year', ask: "Salary?"}
  card: {type: string, mask: true, extract: '\\d{16}', keep: user, confirm: false}
  pin: {type: string, mask: true, ask: 密码是多少？}
routes:
  - {name: payroll, keywords: [pay], do: [{reply: "{salary}"}]}
  - name: past
    keywords: [past]
    do:
      - {search: memory, for: pay earn, into: found}
      - reply: "Found: {[it.text + it.reply for it in found.passages]}"
  - {name: pin, keywords: [登录], do: [{ask: pin}]}
  - {name: person, keywords: [人工], interrupt: true, do: [{end: escalated}]}
  - {name: chat, do: [{generate: Chat., else: [{reply: 请回复取消。}]}]}
routing: {fallback: chat}
"""


async def test_recall_keeps_to_what_the_route_may_see(desk, model):
    await desk.open(model.yaml + RULES)
    model.will("Good.")
    for text in ("pay", "98765", "I earn 43210 a year"):
        await desk.say(text, user="u")
    assert (await desk.say("past", user="u", session="later")).reply == "Found: I earn ***** a yearGood."


async def test_a_summary_does_not_cut_a_hidden_value_loose_from_its_pattern(desk, model):
    await desk.open(model.yaml + RULES)
    for padding in range(30, 42):
        model.will("Good.")
        await desk.say(f"{'so ' * 70}I earn 98765 a year{'.' * padding}")
    assert "[…]" in model.seen
    assert "765" not in model.seen


async def test_a_remembered_value_is_starred_in_a_later_conversation(desk, model):
    await desk.open(model.yaml + RULES)
    model.will("Good.", "Good.")
    await desk.say("it is 4111222233334444", user="u")
    await desk.say("is it 4111 2222 3333 4444?", user="u", session="later")
    assert len(model.requests) == 2
    assert "4111" not in model.seen
    assert b"is it 4111" not in desk.stored_bytes()


@pytest.mark.parametrize(("word", "later"), [("人工", "我为您转接人工客服。"), ("取消", "请回复取消。")])
async def test_a_way_out_of_a_masked_question_is_not_taken_for_the_secret(desk, model, word, later):
    await desk.open(model.yaml + RULES)
    await desk.say("登录")
    assert later in [(await desk.say(text)).reply for text in (word, "你好")]


async def test_a_turn_that_was_routed_again_is_still_the_first_routes(desk, model):
    await desk.open(
        model.yaml
        + dedent("""
        memory: {conversations: 30d}
        fields:
          salary: {type: number, visible_to: [payroll], value: 98765}
          told: {type: boolean, default: false}
        routes:
          - {name: payroll, keywords: [pay], when: NOT told, do: [{reply: "{salary}"}, {set: {told: true}}, reroute]}
          - {name: past, keywords: [past], do: [{search: memory, for: pay, into: found}, {generate: Tell.}]}
          - {name: other, do: [{reply: Anything else?}]}
        routing: {fallback: other}
        """)
    )
    assert (await desk.say("pay")).reply == "98765\nAnything else?"
    await desk.say("thanks")
    model.will("Nothing.")
    assert (await desk.say("past")).reply == "Nothing."
    assert "thanks" in model.seen
    assert "98765" not in model.seen
