import shutil

import pytest

from ruleloop.runtime.events import Wrote

NOW = "2027-03-02T09:00"
RULES = """
fields:
  rate: {type: number, value: 3.5}
  region: {type: [eu, us], ask: Region?}
filters:
  - {name: promise, scan: results, terms: [guaranteed, 保证收益], then: block}
  - {name: phone, scan: results, patterns: ['\\d{4}-\\d{4}'], then: mask}
documents:
  policy: {files: [policy/*.md], %s}
  backup: {files: backup.txt}
routes:
  - {name: page, do: [{call: act}]}
  - name: answer
    do:
      - {search: policy, into: found}
      - if: found.text IS NOT NULL
        then: [{reply: "{found.text}"}]
        else: [{reply: "Withheld: {[x.reason for x in found.withheld]}"}]
tools: {act: {action: act}}
routing: {fallback: answer}
"""
RATE = r"""extract: {rate: 'rate is ([\d.]+)%'}, requires: doc.rate IS NULL OR doc.rate = rate"""


@pytest.fixture
def shelf(desk, monkeypatch):
    """Opens the desk with these settings and files, and gives the writes of its searches."""
    monkeypatch.setenv("RULELOOP_CACHE", str(desk.folder / "cache"))
    (desk.folder / "policy").mkdir()
    (desk.folder / "backup.txt").write_text("Fees are listed at the desk.\n\nThe rate is 9%.")

    async def shelf(settings="description: none", **files):
        writes = []
        for name, text in files.items():
            (desk.folder / f"policy/{name}.md").write_text(text, encoding="utf-8")
        await desk.open(RULES % settings, watch=lambda event: isinstance(event, Wrote) and writes.append(event))
        return writes

    yield shelf
    shutil.rmtree(desk.folder / "policy", ignore_errors=True)  # The desk then replays without the files.


def dated(day, text):
    return f"---\ndate: {day}\n---\n{text}"


async def reply(desk, text):
    return (await desk.say(text, now=NOW)).reply


async def test_a_passage_carries_its_source_date_and_score(desk, shelf):
    writes = await shelf(
        a=dated("2027年3月1日\nfee: 1.50\ncode: 007", "# Fees\nThey are low.\n# 退货\n七天内可以退货。")
    )
    assert await reply(desk, "What are the fees?") == "They are low."
    found = writes[0].new
    assert (found["source"], str(found["date"]), found["heading"]) == ("policy/a.md", "2027-03-01", "Fees")
    assert (found["doc"]["fee"], found["doc"]["code"]) == (1.5, "007")
    assert found["score"] > 0
    assert writes[0].source == "document"
    assert await reply(desk, "怎么退货") == "七天内可以退货。"
    assert await reply(desk, "penguins") == "Withheld: "


@pytest.mark.parametrize(
    ("day", "expected"),
    [
        ("2027-01-31", "Fees are low."),
        ("2027-01-30", "Withheld: stale"),
        ("", "Withheld: stale"),
        ("soon", "Withheld: stale"),
    ],
)
async def test_age_goes_by_the_turns_clock(desk, shelf, day, expected):
    await shelf("max_age: 30d", a=dated(day, "Fees are low."))
    assert await reply(desk, "fees") == expected


@pytest.mark.parametrize(
    ("text", "passes"),
    [
        ("The rate is 3.50%.", True),
        ("The rate varies.", True),
        ("Rate is ４.２%.", False),
        ("The rate is 3.5%, and later the rate is 5%.", False),
        ("The rate is 3.5.1%.", False),
    ],
)
async def test_requires_holds_for_every_value_in_a_passage(desk, shelf, text, passes):
    writes = await shelf(RATE, a=text)
    assert await reply(desk, "rate") == (text if passes else "Withheld: conflict")
    assert writes[0].new["conflict"] is not passes


async def test_only_an_equally_relevant_passage_stands_in_for_a_withheld_one(desk, shelf):
    await shelf(RATE, a="The savings rate is 4%.", b="Savings earn points.", c="Cards are free.")
    assert await reply(desk, "savings rate") == "Withheld: conflict"
    await shelf(RATE, d="The savings rate is 3.5% now.")
    assert await reply(desk, "savings rate") == "The savings rate is 3.5% now."


async def test_requires_asks_for_our_field_and_withholds_for_the_documents(desk, shelf):
    eu, us = "---\nregion: EU\n---\nFees are 1.", "---\nregion: us\n---\nFees are 2."
    await shelf("requires: doc.region = region", eu=eu, us=us, none="Gifts are free.")
    assert [await reply(desk, text) for text in ("fees", "us")] == ["Region?", "Fees are 2."]
    assert (await desk.say("gifts", fields={"region": "eu"})).reply == "Withheld: conflict"


async def test_filters_judge_each_passage_before_the_journal_sees_it(desk, shelf):
    await shelf(a="Profit is guaranteed, zebra.\n\nFor profit call 5555-1234.\n\n本基金保证收益。")
    assert await reply(desk, "profit") == "For profit call *********."
    assert await reply(desk, "基金") == "Withheld: blocked"
    assert b"For profit" in desk.stored_bytes()
    assert not any(text.encode() in desk.stored_bytes() for text in ("zebra", "5555-1234", "本基金"))


async def test_a_damaged_index_falls_back_alerts_and_is_rebuilt(desk, shelf, caplog):
    writes = await shelf("fallback: backup, alert: page", a="Fees are low.")
    await reply(desk, "fees")
    next(desk.folder.glob("cache/documents/*/segments/*.idx")).write_bytes(b"junk")
    assert [await reply(desk, "fees") for _ in "12"] == ["Fees are listed at the desk.", "Fees are low."]
    assert [write.new["fallback"] for write in writes] == [False, True, False]
    assert desk.tools_called == ["act"]
    assert caplog.text.count("search failed") == 1


async def test_with_no_fallback_the_search_waits_for_the_new_index(desk, shelf):
    await shelf(a="Fees are low.")
    await reply(desk, "fees")
    shutil.rmtree(desk.folder / "cache")
    assert await reply(desk, "fees") == "Fees are low."


async def test_a_fallback_serves_for_lost_files_and_must_meet_the_same_requirements(desk, shelf):
    await shelf(f"{RATE}, max_age: 1d, fallback: backup")
    assert [await reply(desk, text) for text in ("fees", "rate")] == [
        "Fees are listed at the desk.",
        "Withheld: conflict",
    ]


async def test_with_nothing_to_search_the_task_alerts_and_escalates(desk, shelf):
    await shelf("alert: page", a="Fees are low.")
    (desk.folder / "policy/a.md").write_bytes("费用".encode("gbk"))
    turn = await desk.say("fees")
    assert (turn.status, turn.reason, desk.tools_called) == ("escalated", "tool_error", ["act"])
    assert "UTF-8" in turn.detail


@pytest.mark.parametrize("written", ["is **4.2%**", "is **4.2**%", "is _4.2%_", "is `4.2`%", "is\n<b>4.2%</b>"])
async def test_emphasis_does_not_hide_a_conflicting_value(desk, shelf, written):
    await shelf(RATE, terms=f"The savings rate {written} a year.")
    assert (await desk.say("savings rate")).reply == "Withheld: conflict"
