import gc
import re
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from inspect import getclosurevars
from types import FunctionType
from zoneinfo import ZoneInfo

import pytest
from dateutil import tz
from hypothesis import given
from hypothesis import strategies as st

from ruleloop_plugins.times import read_times
from ruleloop_plugins.times.patterns import patterns_for
from ruleloop_plugins.times.phrases import merge
from ruleloop_plugins.times.triggers import fold
from time_expressions import POINTS, false_alarms, rows, score
from time_sentences import CHINESE, ENGLISH, HALF_UNDERSTOOD, NO_TIMES


def at(local, zone="Asia/Shanghai"):
    return datetime.fromisoformat(local).replace(tzinfo=ZoneInfo(zone))


WEDNESDAY = at("2026-03-11 10:00")


def table(text):
    return [tuple(cell.strip() for cell in line.split("|")) for line in text.strip().splitlines()]


def brief(moment):
    return f"{moment:%Y-%m-%d %H:%M}".removeprefix("2026-").removesuffix(" 00:00")


def shown(text, now=WEDNESDAY):
    return "; ".join(
        f"{brief(each.start)} " + (f"to {brief(each.end)}" if each.grain == "range" else each.grain)
        for each in read_times(text, now)
    )


@pytest.mark.parametrize(("text", "expected"), table(ENGLISH) + table(CHINESE))
def test_reads(text, expected):
    assert shown(text) == expected


@pytest.mark.parametrize("text", [cell for line in table(NO_TIMES) + table(HALF_UNDERSTOOD) for cell in line])
def test_gives_nothing(text):
    assert shown(text) == ""


def test_keeps_the_words_as_typed():
    [first, second] = read_times("İ said Next FRIDAY，不，是下週一１５：００吧", WEDNESDAY)
    assert (first.text, second.text) == ("Next FRIDAY", "下週一１５：００")
    assert (second.start, second.end) == (at("2026-03-16 15:00"), at("2026-03-16 15:01"))
    assert second.start.tzinfo is WEDNESDAY.tzinfo


@pytest.mark.parametrize(
    ("now", "text", "expected"),
    table("""
    2025-12-31 | 下个月 | 01-01 month
    2025-12-31 | 下下个月五号 | 02-05 day
    2025-12-31 | 上周 | 2025-12-22 week
    2025-12-31 | January 2 | 01-02 day
    2026-01-02 | December 30 | 2025-12-30 day
    2026-01-31 | in a month | 02-28 day
    2026-02-01 | on the 30th | 03-30 day
    2026-01-15 | 下个月30号 |
    2026-03-11 | I will come on Feb 29 | 2028-02-29 day
    2028-02-29 | a year ago | 2027-02-28 day
    2028-02-28 | 明天 | 2028-02-29 day
    2026-03-11 00:30 | tonight at 2am | 03-11 02:00 hour
    2026-03-11 08:10 | between now and eight o'clock |
    """),
)
def test_ends_of_months_and_years(now, text, expected):
    assert shown(text, at(now)) == expected


@pytest.mark.parametrize(
    ("zone", "now", "text", "start", "hours"),
    [
        ("America/New_York", "2026-03-07 12:00", "tomorrow", "2026-03-08T00:00:00-05:00", 23),
        ("America/New_York", "2026-10-31 12:00", "明天", "2026-11-01T00:00:00-04:00", 25),
        ("America/New_York", "2026-03-10 12:00", "last week", "2026-03-02T00:00:00-05:00", 167),
        ("America/New_York", "2026-03-07 12:00", "tomorrow 3pm", "2026-03-08T15:00:00-04:00", 1),
        ("America/New_York", "2026-03-08 01:00", "in 2 hours", "2026-03-08T04:00:00-04:00", 1 / 60),
        ("America/New_York", "2026-11-01 00:30", "两小时后", "2026-11-01T01:30:00-05:00", 1 / 60),
        ("America/New_York", "2026-10-31 12:00", "tomorrow 1am", "2026-11-01T01:00:00-04:00", 1),
        ("America/Havana", "2026-03-07 12:00", "tomorrow", "2026-03-08T01:00:00-04:00", 23),
    ],
)
def test_daylight_saving(zone, now, text, start, hours):
    [found] = read_times(text, at(now, zone))
    assert found.start.isoformat() == start
    assert found.end.astimezone(UTC) - found.start.astimezone(UTC) == timedelta(hours=hours)


@pytest.mark.parametrize("text", ["tomorrow at 2:30am", "Sunday at 2:30am", "March 8 at 2:30am", "明天凌晨两点半"])
def test_a_time_that_the_clocks_skip_gives_nothing(text):
    assert shown(text, at("2026-03-07 12:00", "America/New_York")) == ""


@pytest.mark.parametrize(("zone", "expected"), [("America/Chicago", "04-05 day"), ("Europe/London", "05-04 day")])
def test_the_zone_orders_day_and_month(zone, expected):
    assert shown("4/5/2026", at("2026-03-11", zone)) == expected


FRAGMENTS = sorted({word for text, _ in table(ENGLISH) for word in text.split()} | set(CHINESE) | {"9999", "0", "-"})


@given(
    st.lists(st.sampled_from(FRAGMENTS), max_size=8),
    st.sampled_from(["", " "]),
    st.datetimes(datetime(1990, 1, 1), datetime(2090, 1, 1), timezones=st.just(ZoneInfo("America/New_York"))),
)
def test_any_jumble_gives_only_proper_ranges(fragments, separator, now):
    text = separator.join(fragments)
    for found in read_times(text, now):
        assert found.text in text
        assert found.start.timestamp() < found.end.timestamp()


@pytest.mark.parametrize("languages", [("english",), ("chinese",)])
def test_the_short_cuts_to_a_rule_miss_nothing(data, languages):
    patterns = patterns_for(languages)
    plain = [re.compile(source, re.ASCII) for source, _ in patterns.rules]
    texts = [row["text"] for row in rows(data, "en") + rows(data, "zh")] + [
        text for text, _ in table(ENGLISH + CHINESE.strip())
    ]
    for text in map(fold, texts):
        openings, end = {opening.start() for opening in patterns.opening.finditer(text)}, 0
        for word in re.finditer(r"\w+|\S", text, re.ASCII):
            if word.start() >= end and (
                match := next(filter(None, (rule.match(text, word.start()) for rule in plain)), None)
            ):
                end = match.end()
                assert match.start() in openings, text
                assert patterns.piece(text, match.start())[0] == end, text


def test_a_zone_of_any_class_will_do():
    assert shown("tomorrow 3pm", WEDNESDAY.replace(tzinfo=tz.gettz("Europe/London"))) == "03-12 15:00 hour"


def holds_1953(value):
    if isinstance(value, tuple):
        return any(map(holds_1953, value))
    return value in (1953, "1953") or getattr(value, "year", None) == 1953


@pytest.mark.parametrize(
    "text",
    ["born on 17 May 1953 at 3pm", "1953年5月17日", "on 05/17/53", "May 17, 1953 to Friday", "1953-05-17T08:00Z"],
)
def test_no_cache_keeps_a_date_with_its_year(text):
    read_times(f"Tomorrow at 3pm. {text}", WEDNESDAY)
    functions = (each for each in gc.get_objects() if type(each) is FunctionType)
    caches = [getclosurevars(each).nonlocals["kept"] for each in functions if each.__code__ is merge.__code__]
    assert any(caches)
    assert not [entry for cache in caches for entry in cache.items() if holds_1953(entry)]


def test_a_grammar_is_loaded_only_when_needed():
    script = (
        "import sys, datetime; from ruleloop_plugins.times import read_times\n"
        "for text in 'Where is order 1234567?', '明天':\n"
        "    read_times(text, datetime.datetime.now(datetime.UTC))\n"
        "    print([name for name in ('english', 'chinese') if 'ruleloop_plugins.times.' + name in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).splitlines() == ["[]", "['chinese']"]


@pytest.mark.parametrize("language", ["en", "zh"])
def test_accuracy_on_public_sentences(data, language):
    sentences = rows(data, language)
    verdicts = score(read_times, sentences, POINTS)
    assert verdicts["right"] >= 0.70 * verdicts.total()
    assert verdicts["wrong"] <= 0.05 * verdicts.total()
    fired, empty = false_alarms(read_times, sentences)
    assert fired <= 0.10 * empty


@pytest.mark.parametrize("lead", ["", "今天。", "今天。今天。"])
def test_a_text_full_of_times_is_cut_between_two_of_them(lead):
    found = read_times(lead + "明天下午三点见。" * 20_000, WEDNESDAY)
    assert 600 < len(found) < 700
    assert {each.text for each in found[2:]} == {"明天下午三点"}
