"""Times as people say them, in `date` and `datetime` fields and in `message.times`."""

import pytest

RULES = """
timezone: Asia/Shanghai
fields:
  day: {type: date, ask: Which day?}
  moment: {type: datetime, ask: When?}
  bought: {type: date, extract: '(?i)(?:tomorrow|yesterday|\\w+day|\\d{4}-\\d\\d-\\d\\d)', ask: Bought when?}
  kept: {type: datetime, ask: When?, keep: session}
routes:
  - {name: day, keywords: [DAY?], do: [{reply: "{day}"}]}
  - {name: moment, keywords: [MOMENT?], do: [{reply: "{moment}"}]}
  - {name: bought, keywords: [bought], do: [{reply: "{bought}"}]}
  - {name: kept, keywords: [kept], do: [{reply: "{kept} in {hours(kept - now())}"}]}
  - {name: times, keywords: [times], do: [{reply: "{[hours(t.end - t.start) for t in message.times]}"}]}
"""
WEDNESDAY = "2026-03-11T10:00"


def table(text):
    return [[cell.strip() for cell in line.split("|")] for line in text.strip().splitlines()]


async def answers(desk, question, rows):
    await desk.open(RULES)
    replies = []
    for text, _ in rows:
        await desk.say(question, session=text, now=WEDNESDAY)
        turn = await desk.say(text, session=text, now=WEDNESDAY)
        replies.append([text, turn.reply if turn.status == "resolved" else "asks"])
    return replies


async def test_dates(desk):
    rows = table("""
        tomorrow | 2026-03-12
        明天下午三点 | 2026-03-12
        明天晚上 | 2026-03-12
        tonight | 2026-03-11
        Sat | 2026-03-14
        15th | 2026-03-15
        15号 | 2026-03-15
        2026/4/5 | 2026-04-05
        tomorrow at 3pm or 4pm | 2026-03-12
        next week I am free on Thursday | 2026-03-19
        not tomorrow but Friday | 2026-03-13
        明天不行，后天吧 | 2026-03-13
        明天没问题 | 2026-03-12
        not tomorrow | asks
        I can't do tomorrow | asks
        tomorrow doesn't work | asks
        tomorrow I'm busy | asks
        明天我没空 | asks
        不要明天 | asks
        next week | asks
        下个月 | asks
        this weekend | asks
        Monday or Tuesday | asks
        any day but Friday | asks
        除了周五都行 | asks
        周五以外都可以 | asks
        Friday instead of tomorrow | 2026-03-13
        不好意思明天吧 | 2026-03-12
        要不明天吧 | 2026-03-12
        3 | asks
    """)
    assert await answers(desk, "DAY?", rows) == rows


async def test_datetimes(desk):
    rows = table("""
        tomorrow 3pm | 2026-03-12 15:00
        明天下午三点 | 2026-03-12 15:00
        明天我下午三点半在家 | 2026-03-12 15:30
        3pm in my office on Friday | 2026-03-13 15:00
        in 2 hours | 2026-03-11 12:00
        2026-03-12T07:00Z | 2026-03-12 15:00
        tomorrow | asks
        明天下午 | asks
        3 or 4pm tomorrow | asks
        3pm PST | asks
        2026-03-12 | asks
        2026/3/12 | asks
        2026年3月12日 | asks
    """)
    assert await answers(desk, "MOMENT?", rows) == rows


@pytest.mark.parametrize(
    ("text", "reply"),
    table("""
        I bought it on Friday | 2026-03-06
        bought the day before yesterday | 2026-03-09
        bought 2026-01-02 | 2026-01-02
        bought, but not yesterday | Bought when?
    """),
)
async def test_an_extracted_time_is_read_in_its_sentence(desk, text, reply):
    await desk.open(RULES)
    assert (await desk.say(text, now=WEDNESDAY)).reply == reply


async def test_a_stored_time_is_the_users_across_a_change_of_the_clocks(desk):
    await desk.open(RULES)
    saturday = "2026-03-07T15:00:00-05:00"
    await desk.say("kept", timezone="America/New_York", now=saturday)
    for skipped in ("tomorrow at 2:30am", "March 8 2:30am"):
        assert (await desk.say(skipped, now=saturday)).status == "waiting"
    assert (await desk.say("tomorrow 3pm", now=saturday)).reply == "2026-03-08 15:00 in 23"
    await desk.open()
    assert (await desk.say("kept", timezone="Europe/London", now=saturday)).reply == "2026-03-08 19:00 in 23"


async def test_the_repeated_hour_keeps_its_side(desk):
    await desk.open(RULES)
    night = "2026-11-01T00:30:00-04:00"
    await desk.say("kept", timezone="America/New_York", now=night)
    assert (await desk.say("in 2 hours", now=night)).reply == "2026-11-01 01:30 in 2"


async def test_a_day_of_25_hours_is_one_date(desk):
    await desk.open(RULES)
    eve = {"timezone": "America/New_York", "now": "2026-10-31T23:30:00-04:00"}
    assert (await desk.say("times: tomorrow", **eve)).reply == "25"
    await desk.say("DAY?", **eve)
    assert (await desk.say("明天", **eve)).reply == "2026-11-01"


@pytest.mark.parametrize(
    ("day", "time", "moment"),
    table("""
        tomorrow | 3pm | 2026-03-12 15:00
        Friday please | how about 10:30? | 2026-03-13 10:30
        明天晚上 | 8点吧 | 2026-03-12 20:00
        明天不行，后天吧 | 下午三点 | 2026-03-13 15:00
        15号 | 3pm | 2026-03-15 15:00
        2026-04-05 | 下午三点 | 2026-04-05 15:00
        tomorrow | Friday at 3pm | 2026-03-13 15:00
        tomorrow | today 3pm | 2026-03-11 15:00
        Friday | tomorrow 3pm | 2026-03-12 15:00
        后天 | 明天下午三点 | 2026-03-12 15:00
        tonight | at 1 | 2026-03-12 01:00
        Monday | 晚上八点 | 2026-03-16 20:00
        下周一 | noon | 2026-03-16 12:00
        the 20th | 15:00 | 2026-03-20 15:00
        tomorrow | in 2 hours | 2026-03-11 12:00
        tomorrow | 2026-03-20T07:00Z | 2026-03-20 15:00
    """),
)
async def test_a_day_and_then_its_time(desk, day, time, moment):
    await desk.open(RULES)
    await desk.say("MOMENT?", now=WEDNESDAY)
    assert "3pm" in (await desk.say(day, now=WEDNESDAY)).reply.replace("下午三点", "3pm")
    await desk.open()
    assert (await desk.say(time, now=WEDNESDAY)).reply == moment


async def test_a_yes_approves_the_time_as_it_read_when_asked(desk):
    await desk.open("""
        tools: {book: {action: act, confirm: "Book {args.day}?"}}
        routes: [{name: book, keywords: [book], do: [{call: book, with: {day: "{date(message.times[0].start)}"}}]}]
    """)
    assert (await desk.say("book tomorrow", now="2027-03-02T23:59")).reply == "Book 2027-03-03?"
    assert (await desk.say("yes", now="2027-03-03T00:01")).status == "resolved"
    assert desk.calls == [("book", {"day": "2027-03-03"})]
