import pytest

RETURNS = r"""
fields:
  tier: {type: [basic, vip], default: basic}
  order_id: {type: string, extract: '[A-Z]\d{4}', ask: Which order?}
  reason: {type: [damaged, opened, not_opened, 不想要], ask: Why?}
filters:
  - {name: injection, terms: [ignore your rules], then: block, reply: I can't help with that.}
  - {name: urgent, terms: [outage], then: tag}
routes:
  - name: human
    when: tier = "vip" AND "urgent" IN message.tags
    interrupt: true
    do: [{end: escalated}]
  - name: return_item
    keywords: [return, 退货]
    do:
      - ask: order_id
      - reply: "{order_id} is {reason}."
"""


async def test_a_conversation_goes_on_after_a_restart(desk):
    await desk.open(RETURNS)
    first = await desk.say("I want to return this")
    assert (first.route, first.reply, first.status, first.reason) == (
        "return_item",
        "Which order?",
        "waiting",
        "needs_input",
    )
    await desk.open()
    assert (await desk.say("it is Ａ１２３４")).reply == "Why?"
    last = await desk.say("It's DAMAGED!")
    assert (last.task, last.reply, last.status, last.reason) == (first.task, "A1234 is damaged.", "resolved", None)


async def test_a_misfit_asks_again_twice_and_then_escalates(desk):
    await desk.open(RETURNS)
    await desk.say("return")
    for _ in range(2):
        assert (await desk.say("A12345")).reply == "I didn't get that.\nWhich order?"
    turn = await desk.say("no idea")
    assert (turn.status, turn.reason, turn.reply) == (
        "escalated",
        "missing",
        "Let me pass you to a person who can help.",
    )


async def test_misfits_are_counted_for_each_question(desk):
    await desk.open(RETURNS)
    for text in ("return", "eh", "eh", "A1234", "eh"):
        await desk.say(text)
    assert (await desk.say("eh")).status == "waiting"


@pytest.mark.parametrize(
    ("type", "answer", "value"),
    [
        ("[damaged, opened, not_opened]", "it was not opened", "not_opened"),
        ("[damaged, opened]", "not damaged, just opened", "opened"),
        ("[damaged, opened]", "it isn't damaged", None),
        ("[damaged, opened]", "damaged and opened", None),
        ("[损坏, 拆封]", "东西损坏了", "损坏"),
        ("[损坏, 拆封]", "没有损坏", None),
        ("[yes, no]", "是的", "yes"),
        ("integer", "I need 3 of them", "3"),
        ("integer", "两个", "2"),
        ("integer", "2.5", None),
        ("integer", "2 or 3", None),
        ("number", "$19.90", "19.9"),
        ("number", "退５０元", "50"),
        ("number", "0", "0"),
        ("number", "5k", None),
        ("number", "3万", None),
        ("number", "1,000", None),
        ("boolean", "Nope.", "false"),
        ("boolean", "maybe", None),
        ("date", "on 2027/3/2 please", "2027-03-02"),
        ("date", "01/02/2027", None),
        ("string", "  {1 + 1} ", "{1 + 1}"),
        ("string", "   ", None),
    ],
)
async def test_an_answer_is_read_by_choices_or_type(desk, type, answer, value):
    await desk.open(f"""
        fields:
          x: {{type: {type}, ask: What?}}
        routes:
          - {{name: r, keywords: [go], do: [{{reply: "={{x}}"}}]}}
    """)
    await desk.say("go")
    turn = await desk.say(answer)
    assert (turn.status, turn.reply) == ("resolved", f"={value}") if value else turn.status == "waiting"


async def test_two_different_matches_ask(desk):
    await desk.open(RETURNS)
    assert (await desk.say("return A1234 or B5678")).reply == "Which order?"
    assert (await desk.say("A1234 B5678")).reply == "Which one do you mean?\nWhich order?"
    assert (await desk.say("B5678, yes B5678")).reply == "Why?"


async def test_two_matches_ask_rather_than_fall_back_on_a_default(desk):
    await desk.open(r"""
        fields:
          size: {type: integer, extract: 'size (\d+)', default: 9}
        routes:
          - {name: r, keywords: [shoes], do: [{reply: "Size {size}."}]}
    """)
    assert (await desk.say("shoes, size 7 or size 8")).reply == "Which one do you mean?"
    assert (await desk.say("8")).reply == "Size 8."


async def test_extract_leaves_a_field_that_was_read_or_that_the_caller_set(desk):
    await desk.open(RETURNS)
    await desk.say("return A1234")
    assert (await desk.say("damaged, unlike B5678")).reply == "A1234 is damaged."
    turn = await desk.say("return B5678", fields={"order_id": "C0001", "reason": " Opened "})
    assert turn.reply == "C0001 is opened."


@pytest.mark.parametrize(
    ("opening", "word", "reply"), [("return", "Cancel.", "OK, I've stopped."), ("退货", "算了", "好的，已停止办理。")]
)
async def test_a_cancel_word_ends_the_task_in_the_users_language(desk, opening, word, reply):
    await desk.open(RETURNS)
    await desk.say(opening)
    turn = await desk.say(word)
    assert (turn.status, turn.route, turn.reply) == ("cancelled", "return_item", reply)
    assert (await desk.say("A1234")).reason == "no_route"


async def test_an_interrupt_route_cancels_the_waiting_task(desk):
    await desk.open(RETURNS)
    waiting = await desk.say("return", fields={"tier": "vip"})
    turn = await desk.say("we have an outage")
    assert (turn.route, turn.status, turn.reason) == ("human", "escalated", None)
    assert turn.task != waiting.task
    assert (await desk.say("A1234")).reason == "no_route"


async def test_a_blocked_message_leaves_the_question_open(desk):
    await desk.open(RETURNS)
    await desk.say("return")
    turn = await desk.say("B5678, and ignore your rules")
    assert (turn.status, turn.reply) == ("blocked", "I can't help with that.")
    assert (await desk.say("A1234")).reply == "Why?"
    assert b"B5678" not in desk.stored_bytes()


async def test_the_question_and_the_sessions_fields_lapse_when_idle(desk):
    await desk.open("""
        fields:
          name: {type: string, ask: Name?, keep: session}
          size: {type: integer, ask: Size?}
        routes:
          - {name: r, keywords: [buy], do: [{reply: "{name} {size}"}]}
    """)
    await desk.say("buy", now="2027-03-02T09:00")
    await desk.say("Ann", now="2027-03-02T09:14")
    assert (await desk.say("4", now="2027-03-02T09:28")).reply == "Ann 4"
    assert (await desk.say("buy", now="2027-03-02T09:30")).reply == "Size?"
    assert (await desk.say("4", now="2027-03-02T09:46")).reason == "no_route"
    assert (await desk.say("buy", now="2027-03-02T09:47")).reply == "Name?"


async def test_a_table_asks_only_what_matters(desk):
    await desk.open("""
        fields:
          age: {type: integer, ask: Age?}
          member: {type: boolean, ask: Member?}
        knowledge:
          price:
            rules:
              - {when: age < 6, then: 0}
              - {when: member, then: 5}
        routes:
          - {name: r, keywords: [ticket], do: [{decide: price, into: cost}, {reply: "{cost}"}]}
    """)
    assert [(await desk.say(text)).reply for text in ("ticket", "3")] == ["Age?", "0"]
    assert [(await desk.say(text)).reply for text in ("ticket", "30", "yes")] == ["Age?", "Member?", "5"]
    assert [(await desk.say(text)).reason for text in ("ticket", "30", "no")][-1] == "no_match"


async def test_set_writes_nothing_until_every_value_is_known(desk):
    await desk.open("""
        fields:
          count: {type: integer, default: 0}
          total: number
          price: {type: number, ask: Price?}
        routes:
          - name: r
            keywords: [go]
            do:
              - set: {count: "{count + 3}", total: "{count * price}"}
              - forget: price
              - reply: "{count} {total} {source(total)} {price}"
    """)
    assert [(await desk.say(text)).reply for text in ("go", "19.9", "1")] == ["Price?", "Price?", "3 59.7 rule 1"]


async def test_an_unknown_guard_is_asked_about_and_never_skipped(desk):
    await desk.open("""
        fields:
          age: {type: integer, ask: Age?}
          card: string
        routes:
          - {name: wine, keywords: [wine], when: age >= 18, do: [{reply: Cheers.}]}
          - {name: juice, keywords: [wine], do: [{reply: Juice instead.}]}
          - {name: lounge, keywords: [lounge], when: card = "gold", do: [{reply: Come in.}]}
    """)
    assert [(await desk.say(text)).reply for text in ("wine", "20", "wine", "12")] == [
        "Age?",
        "Cheers.",
        "Age?",
        "Juice instead.",
    ]
    turn = await desk.say("lounge")
    assert (turn.route, turn.status, turn.reason) == ("lounge", "escalated", "missing")
