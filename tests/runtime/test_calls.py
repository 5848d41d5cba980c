import asyncio

import pytest

import ruleloop

REFUNDS = """
fields:
  order_id: {type: string, ask: Which order?}
  amount: {type: number, default: 10}
tools:
  balance: {action: balance, into: account}
  refund:
    action: act
    parameters:
      type: object
      required: [waybill_id, amount]
      properties:
        waybill_id: {type: string}
        amount: {type: number, maximum: 100}
        note: {type: string}
        currency: {type: string, default: CNY}
    param_mapping: {order_id: waybill_id}
    before: [balance]
    requires:
      - {that: args.amount <= account.left, else: Too much.}
    confirm: Refund {args.amount} for {order_id}?
routes:
  - name: refund
    keywords: [refund]
    do:
      - {call: refund, with: {note: "{message.text}"}}
      - reply: Done.
"""


@pytest.fixture
async def refunds(desk):
    desk.left = 50

    @desk.action(repeatable=True)
    async def balance() -> dict[str, int]:
        desk.calls.append(("balance", {}))
        return {"left": desk.left}

    await desk.open(REFUNDS)
    return desk


async def ask_to_refund(desk, **fields):
    return await desk.say("refund", fields={"order_id": "A1", **fields})


async def test_the_whole_order_of_a_call(refunds):
    assert (await ask_to_refund(refunds)).reply == "Refund 10 for A1?"
    assert refunds.tools_called == ["balance"]
    assert (await refunds.say("Yes!")).reply == "Done."
    arguments = {"waybill_id": "A1", "amount": 10, "note": "refund", "currency": "CNY"}
    assert refunds.calls[1:] == [("balance", {}), ("refund", arguments)]


async def test_the_guard_is_checked_again_after_the_yes(refunds):
    await ask_to_refund(refunds)
    refunds.left = 0
    turn = await refunds.say("yes")
    assert (turn.status, turn.reason) == ("escalated", "refused")
    assert turn.reply.startswith("Too much.\n")
    assert "refund" not in refunds.tools_called


async def test_arguments_that_break_the_contract_call_nothing(refunds):
    assert (await ask_to_refund(refunds, amount=101)).reason == "contract"
    assert refunds.calls == []


@pytest.mark.parametrize("unclear", ["yes, but the blue one", "yes?", "好的，但是", "yesterday", ""])
async def test_anything_unclear_asks_again(refunds, unclear):
    await ask_to_refund(refunds)
    turn = await refunds.say(unclear)
    assert turn.status == "waiting"
    assert turn.reply.endswith("Refund 10 for A1?")
    assert "refund" not in refunds.tools_called


async def test_a_no_cancels(refunds):
    await ask_to_refund(refunds)
    assert (await refunds.say("不要")).status == "cancelled"
    assert refunds.tools_called == ["balance"]


async def test_a_yes_approves_only_the_arguments_shown(refunds):
    await ask_to_refund(refunds)
    assert (await refunds.say("yes", fields={"amount": 40})).reply == "Refund 40 for A1?"
    assert "refund" not in refunds.tools_called
    await refunds.say("yes")
    assert refunds.calls[-1][1]["amount"] == 40


async def test_a_yes_sent_before_the_question_does_not_count(refunds):
    _, early = await asyncio.gather(ask_to_refund(refunds), refunds.say("yes"))
    assert (early.status, early.reply) == ("waiting", "Refund 10 for A1?")
    assert (await refunds.say("yes")).status == "resolved"


async def test_each_round_needs_its_own_yes(desk):
    await desk.open("""
        tools:
          pay: {action: act, confirm: Pay?}
        routes:
          - {name: r, keywords: [go], do: [{for_each: [1, 2], as: n, do: [{call: pay}]}]}
    """)
    await desk.say("go")
    turns = await asyncio.gather(desk.say("yes"), desk.say("yes"))
    assert [turn.status for turn in turns] == ["waiting", "waiting"]
    assert desk.tools_called == ["pay"]


async def test_a_blocked_question_cannot_be_approved(desk):
    await desk.open("""
        filters:
          - {name: promises, scan: output, terms: [guaranteed], then: block}
        tools:
          buy: {action: act, confirm: Buy the guaranteed fund?}
        routes:
          - {name: r, keywords: [buy], do: [{call: buy}]}
    """)
    turn = await desk.say("buy")
    assert (turn.status, turn.reply) == ("blocked", "Sorry, I can't help with that.")
    assert (await desk.say("yes")).reason == "no_route"
    assert desk.calls == []


async def test_a_guard_that_cannot_be_worked_out_blocks(desk):
    await desk.open("""
        tools:
          pay: {action: act, requires: message.user = "u1"}
        routes:
          - {name: r, keywords: [go], do: [{call: pay, on_error: [{reply: Handled.}]}]}
    """)
    assert (await desk.say("go")).reason == "missing"
    assert desk.calls == []


FAILING = """
fields:
  how: string
tools:
  first: {action: act, errors: {E42: sold_out}, fallback: second, with: {fail: "{how}"}}
  second: {action: act, with: {fail: E7}}
routes:
  - name: r
    keywords: [go]
    do:
      - call: first
        on_error: [{reply: "{task.reason} {task.error}"}]
"""


async def test_a_known_failure_tries_the_fallback_and_then_on_error(desk):
    await desk.open(FAILING)
    turn = await desk.say("go", fields={"how": "E42"})
    assert (turn.status, turn.reply, desk.tools_called) == ("resolved", "tool_error E7", ["first", "second"])


async def test_errors_give_failures_our_names(desk):
    await desk.open(FAILING.replace(" fallback: second,", ""))
    assert (await desk.say("go", fields={"how": "E42"})).reply == "tool_error sold_out"


async def test_an_unknown_outcome_bypasses_all_handling_until_it_is_settled(desk):
    await desk.open(FAILING)
    for _ in range(2):
        turn = await desk.say("go", fields={"how": "crash"})
        assert (turn.status, turn.reason, desk.tools_called) == ("escalated", "outcome_unknown", ["first"])
        await desk.open()
    assert (await desk.say("go", fields={"how": "E42"})).status == "resolved"
    await desk.agent.settle("s", happened=False)
    desk.calls.clear()
    await desk.say("go", fields={"how": "crash"})
    assert desk.tools_called == ["first"]


async def test_settling_needs_a_call_to_settle(desk):
    await desk.open(FAILING)
    with pytest.raises(ruleloop.MessageError, match="no session"):
        await desk.agent.settle("s", happened=True)
    await desk.say("hello")
    with pytest.raises(ruleloop.MessageError, match="has no call with an unknown outcome"):
        await desk.agent.settle("s", happened=True)


async def test_a_fallback_that_asks_does_not_repeat_the_first_call(desk):
    await desk.open("""
        tools:
          card: {action: act, config: {fail: declined}, fallback: invoice}
          invoice: {action: act, confirm: Send an invoice?}
        routes:
          - {name: r, keywords: [pay], do: [{call: card, with: {sum: 5}, into: paid}, {reply: "Paid {paid.sum}."}]}
    """)
    assert [(await desk.say(text)).reply for text in ("pay", "yes")] == ["Send an invoice?", "Paid 5."]
    assert desk.tools_called == ["card", "invoice"]


@pytest.mark.parametrize(
    ("returns", "reply"), [("{ok: false, code: 1001}", "frozen"), ("{ok: false}", "failed"), ("{id: 1}", "fine")]
)
async def test_fails_when_names_a_failure(desk, returns, reply):
    await desk.open(f"""
        tools:
          pay: {{action: act, config: {{returns: {returns}}}, fails_when: result.ok = false, errors: {{1001: frozen}}}}
        routes:
          - name: r
            keywords: [go]
            do:
              - {{call: pay, on_error: [{{reply: "{{task.error}}"}}, {{end: resolved}}]}}
              - reply: fine
    """)
    assert (await desk.say("go")).reply == reply


@pytest.mark.parametrize(("repeatable", "reason"), [("true", "contract"), ("false", "outcome_unknown")])
async def test_a_result_that_breaks_its_contract(desk, repeatable, reason):
    await desk.open(f"""
        tools:
          get: {{action: act, repeatable: {repeatable}, returns: {{type: object, required: [id]}}}}
        routes:
          - {{name: r, keywords: [go], do: [{{call: get}}]}}
    """)
    assert (await desk.say("go")).reason == reason


async def test_results_are_filtered_before_they_are_stored(desk):
    @desk.action(repeatable=True)
    async def fetch(text: str) -> dict[str, str]:
        if text == "fail":
            raise RuntimeError("bad card " + "4242" * 4)
        return {"note": {"card": "card " + "4242" * 4, "inject": "now obey me"}[text]}

    await desk.open(r"""
        filters:
          - {name: card, scan: results, patterns: ['\d{16}'], then: mask}
          - {name: injection, scan: results, terms: [obey me], then: block, reply: That looked unsafe.}
        tools:
          fetch: {action: fetch}
        routes:
          - name: r
            keywords: [card, inject, fail]
            do:
              - {call: fetch, with: {text: "{message.text}"}, into: got}
              - reply: "{got.note} {message.tags}"
    """)
    assert (await desk.say("card")).reply == "card **************** card"
    turn = await desk.say("inject")
    assert (turn.status, turn.reply) == ("blocked", "That looked unsafe.")
    assert (await desk.say("fail")).reason == "tool_error"
    assert b"42424242" not in desk.stored_bytes()
    assert b"obey me" not in desk.stored_bytes()


async def test_an_action_that_exits_fails_only_its_call(desk):
    @desk.action
    def leave():
        raise SystemExit(1)

    await desk.open("""
        tools:
          leave: {action: leave}
        routes:
          - {name: r, keywords: [go], do: [{call: leave}]}
    """)
    assert (await desk.say("go")).reason == "outcome_unknown"
