"""A masked value reaches tools whole, and is found nowhere else but in its one row of the store."""

import logging
import sqlite3
from contextlib import closing
from itertools import count

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ruleloop import Record
from ruleloop.authoring.replay import StopAt, replay_session
from ruleloop.authoring.story import tell_turn
from ruleloop.registry import Registry
from ruleloop.runtime.privacy.vault import Vault
from ruleloop.runtime.storing.codec import encode
from ruleloop.runtime.storing.storage import open_store

CARD = "4111222233334444"

PAY = r"""
fields:
  card: {type: string, mask: true, keep: session, extract: '\d{16}', ask: {en: Your card?, zh: 卡号是？}}
tools:
  charge: {action: act, confirm: "Charge {card}?"}
routes:
  - name: pay
    keywords: [pay, 付款]
    do: [{ask: card}, {call: charge, with: {number: "{card}"}, into: receipt}, {reply: "Charged {receipt.number}."}]
  - {name: echo, keywords: [echo], do: [{reply: "{message.text}"}]}
"""


@pytest.fixture
def exposed(desk, caplog):
    """All that is stored, logged, said or explained of session "s", but for the vault's own rows."""
    caplog.set_level(logging.DEBUG, "ruleloop")

    async def exposed():
        agent, steps = desk.agent, count(1)
        with closing(sqlite3.connect(desk.folder / "store.db")) as db:
            rows = [row for row in db.iterdump() if "'masked 0" not in row and "'version:" not in row]
        seen = [*rows, caplog.text, await agent.history("s"), await agent.audit("s"), await agent.feed("s")]
        async for replayed in replay_session(agent.store, "s", Registry()):
            seen.append(tell_turn(1, replayed, steps))
        for number in range(1, next(steps)):
            stop = StopAt(number)
            seen += [each.difference async for each in replay_session(agent.store, "s", Registry(), watch=stop)]
            seen.append(stop.fields)
        return "\n".join(map(str, seen))

    return exposed


@pytest.mark.parametrize(
    "texts", [[f"pay with {CARD}"], ["pay", CARD], [f"用{CARD}付款"], ["付款", "卡号４１１１２２２２３３３３４４４４"]]
)
async def test_only_the_tool_gets_the_value(desk, exposed, texts):
    await desk.open(PAY)
    for text in texts:
        turn = await desk.say(text)
    assert turn.reply == "Charge ****************?"
    await desk.open()
    assert (await desk.say("yes")).reply == "Charged ****************."
    assert desk.calls == [("charge", {"number": CARD})]
    seen = await exposed()
    assert 'charge(number="****")' in seen
    assert CARD not in seen
    assert "４１１１" not in seen


async def test_the_files_hold_the_value_only_in_its_row(desk):
    await desk.open(PAY)
    await desk.say(f"pay with {CARD}")
    await desk.say("yes")
    stored = desk.stored_bytes()
    assert stored.count(CARD.encode()) == stored.count(f'masked 000000000["{CARD}"'.encode()) > 0
    await desk.agent.store.compact()
    assert desk.stored_bytes().count(CARD.encode()) == 1


@pytest.mark.parametrize(
    "spelling",
    [
        "4111 2222 3333 4444",
        "4111-2222-3333-4444",
        "4111.2222\n3333  4444",
        "４１１１　２２２２　３３３３　４４４４",
        "4111\u200b22223333\u200b4444",
    ],
)
async def test_a_message_that_holds_the_value_in_another_width_or_spacing(desk, exposed, spelling):
    await desk.open(PAY)
    turn = await desk.say(f"echo no{spelling}号", fields={"card": CARD})
    assert turn.reply == f"echo no{'*' * len(spelling)}号"
    seen = await exposed()
    assert spelling[:6] not in seen


@pytest.mark.parametrize(
    ("value", "text", "shown"),
    [
        (125, "cvv125, 125元 1 25", "cvv***, ***元 ****"),
        (125, "1250, 1.25 and 9125", "1250, 1.25 and 9125"),
        (5000, "5,000 or 5000.00", "***** or ****.00"),
        ("张三", "我是张三。", "我是**。"),
        ("Ann", "ANN is planning", "*** is planning"),
        ("no", "no, 7", "no, 7"),
        ("---", "a --- b", "a --- b"),
    ],
)
def test_a_short_value_is_starred_only_where_it_stands_alone(value, text, shown):
    vault = Vault()
    vault.add(value)
    assert vault.star(text) == shown


@pytest.mark.parametrize(
    ("type", "given", "traces"),
    [
        ("string", 'O"Brien\\é', ["Brien"]),
        ("string", "张三", ["张三"]),
        ("number", "864209753.50", ["864209753"]),
        ("integer", 864209753, ["864209753"]),
        ("date", "1984-05-17", ["1984-05"]),
        ("datetime", "1984-05-17T08:30", ["1984-05"]),
        ("[diabetes, asthma]", " Diabetes ", ["diabetes"]),
        ("array", ["first-secret", 864209753], ["first-secret", "864209753"]),
        ("object", {"a": {"b": ["deep-secret"]}}, ["deep-secret"]),
    ],
)
async def test_a_value_of_each_type(desk, exposed, type, given, traces):
    await desk.open(f"""
        fields:
          secret: {{type: {type}, mask: true}}
        tools:
          send: {{action: act}}
        routes:
          - name: go
            keywords: [go]
            do:
              - {{call: send, with: {{value: "{{secret}}", text: "is {{secret}}"}}, into: echo}}
              - {{confirm: "{{secret}} {{echo}}?"}}
              - {{if: secret IS NOT NULL, then: [{{reply: "{{echo.text}}"}}]}}
    """)
    await desk.say("go", fields={"secret": given})
    assert (await desk.say("yes")).status == "resolved"
    seen = await exposed()
    for trace in traces:
        assert trace in str(desk.calls)
        assert trace not in seen


@pytest.mark.parametrize(("type", "value", "shown"), [("boolean", True, "true"), ("integer", 7, "7")])
async def test_a_value_too_plain_to_search_for_is_hidden_by_its_name(desk, type, value, shown):
    agent = await desk.open(f"""
        fields:
          secret: {{type: {type}, mask: true}}
          copy: {type}
        knowledge:
          table: {{rules: [{{when: secret IS NOT NULL, then: "{{secret}}"}}]}}
        tools:
          send: {{action: act, config: {{returns: done}}}}
        routes:
          - name: go
            keywords: [go]
            do:
              - set: {{copy: "{{secret}}"}}
              - {{decide: table, into: verdict}}
              - {{call: send, with: {{value: "{{copy}}"}}}}
              - reply: "{{verdict}}"
    """)
    assert set((await desk.say("go", fields={"secret": value})).reply) == {"*"}
    assert desk.calls == [("send", {"value": value})]
    assert [change["new"] for change in await agent.audit("s")] == ["****"] * 3
    (replayed,) = [each async for each in replay_session(agent.store, "s", Registry())]
    story = tell_turn(1, replayed, count(1))
    assert 'send(value="****")' in story
    assert not any(f"{before}{shown}" in story for before in ("= ", "=", "table: "))


async def test_what_is_computed_from_a_masked_value_stays_masked(desk, exposed):
    await desk.open("""
        fields:
          salary: {type: integer, mask: true}
          yearly: integer
          n: integer
        knowledge:
          credit:
            rules: [{when: salary > 100, then: "{salary * 3}"}]
        tools:
          send: {action: act}
        routes:
          - name: go
            keywords: [go]
            do:
              - set: {yearly: "{salary * 12}"}
              - {decide: credit, into: limit}
              - {call: send, with: {tax: "{salary * 7}", note: "about {salary * 9}", currency: EUR}}
              - for_each: ["{salary * 2}", "{salary * 4}"]
                as: part
                do: [{call: send}]
                collect: "{part + 1}"
                into: parts
              - {run: double, with: {n: "{salary * 5}"}, collect: "{n * 2}", into: doubled}
              - reply: "{yearly} {limit} {parts} {doubled} {salary - 1} EUR"
          - {name: double, do: [{call: send}]}
    """)
    salary = 8642097
    assert set((await desk.say("go", fields={"salary": salary})).reply.removesuffix("EUR")) == {"*", " "}
    assert desk.calls[0] == ("send", {"tax": salary * 7, "note": f"about {salary * 9}", "currency": "EUR"})
    seen = await exposed()
    computed = [*(salary * factor for factor in range(1, 13)), salary * 2 + 1, salary * 4 + 1, salary - 1]
    assert [value for value in computed if str(value) in seen] == []


@pytest.mark.parametrize(
    ("born", "reply"), [("1984/05/17", "Ada, **********, ************"), ("1984-95-17", "Let me pass you")]
)
async def test_a_masked_key_of_a_tools_result(desk, exposed, born, reply):
    @desk.action(repeatable=True)
    async def find():
        return {"name": "Ada", "born": born, "id": "AB-987654-XY", "note": "ab 987654 xy is hers"}

    await desk.open("""
        fields:
          person.name: string
          person.born: {type: date, mask: true}
          person.id: {type: string, mask: true}
        tools:
          find: {action: find}
        routes:
          - name: go
            keywords: [go]
            do: [{call: find, into: person}, {reply: "{person.name}, {person.born}, {person.id}"}]
    """)
    turn = await desk.say("go")
    assert turn.reply.startswith(reply)
    seen = await exposed() + str(turn.detail)
    assert "Ada" in seen
    assert [trace for trace in ("1984/", "1984-", "-987654", " 987654") if trace in seen] == []


async def test_a_tools_error_that_quotes_the_value(desk, exposed):
    @desk.action(repeatable=True)
    async def verify(card: str):
        raise ValueError(f"{card} is no card")

    await desk.open("""
        fields: {card: {type: string, mask: true}}
        tools: {verify: {action: verify}}
        routes: [{name: go, keywords: [go], do: [{call: verify}]}]
    """)
    turn = await desk.say("go", fields={"card": CARD})
    assert turn.detail.endswith("**************** is no card")
    assert CARD not in await exposed()


async def test_an_event_that_comes_early(desk, exposed):
    await desk.open("""
        fields: {payment.card: {type: string, mask: true}}
        routes:
          - name: go
            keywords: [go]
            do: [{confirm: Sure?}, {wait_for: paid, into: payment}, {reply: "{payment.card}"}]
    """)
    await desk.say("go")
    await desk.say(event="paid", data={"card": CARD})
    assert (await desk.say("yes")).reply == "*" * 16
    assert CARD not in await exposed()


async def test_a_masked_constant(desk, exposed):
    await desk.open("""
        fields: {margin: {value: 86420975, mask: true}}
        tools: {send: {action: act}}
        routes: [{name: go, keywords: [go], do: [{call: send, with: {m: "{margin}"}, into: got}, {reply: "{got.m}"}]}]
    """)
    assert (await desk.say("go")).reply == "********"
    assert "86420975" not in await exposed()


async def test_an_answer_that_does_not_fit_is_withheld_too(desk, exposed):
    await desk.open(PAY)
    await desk.say("pay")
    assert (await desk.say(CARD[:-1])).reply == "I didn't get that.\nYour card?"
    assert CARD[:-1] not in await exposed()


async def test_a_replay_stars_only_what_was_known_then(desk):
    await desk.open("""
        fields: {illness: {type: [diabetes, asthma], mask: true, ask: "Diabetes or asthma?"}}
        routes: [{name: go, keywords: [go], do: [{reply: "Noted: {illness}"}]}]
    """)
    assert (await desk.say("go")).reply == "Diabetes or asthma?"
    assert (await desk.say("asthma")).reply == "Noted: ******"


async def test_a_replay_under_rules_that_drop_the_mask_still_hides_the_value(desk):
    agent = await desk.open(PAY)
    await desk.say(f"pay with {CARD}")
    await desk.say("yes")
    bare = desk.load(
        PAY.replace("mask: true, ", "")
        .replace("{number:", "{pan:")
        .replace(', confirm: "Charge {card}?"', "")
        .replace(".number", "")
    )
    replays = [each async for each in replay_session(agent.store, "s", Registry(), bare)]
    assert 'calls charge(pan="****")' in replays[0].difference
    assert CARD not in str(
        [(each.turn, each.unrecorded and each.unrecorded.arguments, tell_turn(1, each, count(1))) for each in replays]
    )


async def test_a_deploy_that_adds_a_mask_covers_what_a_waiting_task_holds(desk):
    await desk.open(PAY.replace("mask: true, ", ""))
    await desk.say("pay", fields={"card": CARD})
    agent = await desk.open(PAY)
    before = (await agent.store.journal("s"))[-1].number
    await desk.say("yes")
    assert desk.calls == [("charge", {"number": CARD})]
    assert CARD not in str(await agent.store.journal("s", before))


JSON = st.recursive(
    st.none() | st.booleans() | st.integers(-200, 200) | st.dates() | st.text('ab1 "\\\n{$,é张', max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["$", "masked", "a1"]), inner),
    max_leaves=8,
)


@given(st.lists(JSON, max_size=4), JSON)
def test_a_record_is_revealed_exactly_as_it_was(secrets, other):
    vault, whole = Vault(), encode([secrets, other])
    for each in secrets:
        vault.add(each)
        vault.conceal(whole)
    assert vault.reveal(Record(1, 0, bytes(vault.conceal(whole)).decode())).body == bytes(whole).decode()


async def test_a_large_vault_is_reused_only_while_the_store_holds_just_that():
    async def filled(store, *values):
        vault = await Vault.of(store, "s")
        vault.add(list(values))
        await store.change(vault.take_new("s", 1))
        return vault

    async def starring(store, text):
        return (await Vault.of(store, "s")).star(text)

    many = [f"value-{number:03}" for number in range(50)]
    async with open_store("memory:", Registry()) as one, open_store("memory:", Registry()) as other:
        await filled(one, "first", *many)
        await filled(other, "other", *many)
        assert await starring(one, "first other") == "***** other"
        assert await starring(other, "first other") == "first *****"

        unsaved = await Vault.of(one, "s")
        unsaved.add("never saved")
        assert unsaved.star("never saved") == "***********"
        assert await starring(one, "never saved") == "never saved"

        failed = await Vault.of(one, "s")
        failed.add("never saved")
        failed.take_new("s", 2)
        assert await starring(one, "never saved") == "never saved"

        elsewhere = await Vault.of(one, "s")
        await Vault.of(one, "s")
        elsewhere.add("later")
        await one.change(elsewhere.take_new("s", 2))
        assert await starring(one, "later") == "*****"
