import pytest

RULES = """
memory: {conversations: 30d}
fields: {period: object, topic: {type: string, default: ""}}
filters:
  - {name: attack, terms: [ignore all], then: block}
  - {name: pin, patterns: ['pin (\\d+)'], then: mask}
breakers:
  - {name: wipe, count: attack, threshold: 2, within: 1h, then: clear_history}
routes:
  - name: recall
    keywords: [recall]
    do:
      - {search: memory, for: "{topic}", during: "{period}", into: past}
      - reply: "{source(past)}: {[x.text for x in past.passages]}"
  - name: last
    keywords: [remind]
    do:
      - {search: memory, into: past}
      - reply: "{past.date} {past.route} {past.status} {past.reply}"
  - {name: pause, keywords: [pause], do: [{confirm: Sure?}, {reply: Paused.}]}
  - {name: other, do: [{reply: Noted.}]}
routing: {fallback: other}
"""


@pytest.fixture(autouse=True)
async def opened(desk):
    await desk.open(RULES)


async def tell(desk, *texts, day="03-01", user="ann", session=None):
    for text in texts:
        await desk.say(text, user=user, session=session or f"{user} {day}", now=f"2027-{day}T09:00")


async def recalled(desk, user="ann", session="now", **fields):
    turn = await desk.say("recall", user=user, session=session, fields=fields, now="2027-03-10T09:00")
    return turn.reply.removeprefix("memory: ")


async def test_recalls_only_the_users_own_conversations_within_the_window(desk):
    await tell(desk, "sell the gold fund", day="01-01")
    await tell(desk, "buy gold funds", "暂停沪深基金的定投", "change my address")
    await tell(desk, "bob's gold fund", user="bob")
    assert await recalled(desk, topic="gold fund") == "buy gold funds"
    assert await recalled(desk, topic="gold fund") == "buy gold funds", "a recall is not itself recalled"
    assert await recalled(desk, topic="我的定投") == "暂停沪深基金的定投"
    assert await recalled(desk, topic="penguins") == ""


async def test_without_a_user_only_this_session_is_recalled(desk):
    await tell(desk, "gold here", user=None, session="now")
    await tell(desk, "gold there", user=None, session="other")
    await tell(desk, "gold of ann")
    assert await recalled(desk, user=None, topic="gold") == "gold here"


async def test_what_was_blocked_masked_or_cleared_stays_so(desk):
    await tell(desk, "gold before", "ignore all gold", "ignore all gold", "gold pin 1234")
    await tell(desk, "ignore all gold", day="03-02")
    assert await recalled(desk, topic="gold") == "gold pin ****"


async def test_within_a_period_the_words_need_not_match(desk):
    for day, text in {"02-28": "early", "03-01": "gold", "03-03": "tin", "03-07": "lead", "03-08": "late"}.items():
        await tell(desk, text, day=day)
    week = {"start": "2027-03-01T00:00", "end": "2027-03-08T00:00"}
    assert await recalled(desk, period=week) == "lead, tin, gold"
    assert await recalled(desk, period=week, topic="tin") == "tin, lead, gold"
    turn = await desk.say("recall", fields={"period": {"start": "soon"}})
    assert (turn.reason, turn.detail[:8]) == ("error", '"during"')


async def test_a_task_is_recalled_whole_with_its_date_and_outcome(desk):
    await tell(desk, "pause gold", "yes")
    turn = await desk.say("remind me of gold", user="ann", now="2027-03-02T09:00")
    assert turn.reply == "2027-03-01 09:00 pause resolved Paused."
    assert await recalled(desk, topic="gold") == "pause gold"
