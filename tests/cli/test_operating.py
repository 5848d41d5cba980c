"""The commands that read and change what a store holds."""

from pathlib import Path

import pytest

RULES = r"""
ruleloop: 1
fields:
  card: {type: string, mask: true, extract: '\d{16}', ask: Card?}
  fund: string
  plan: {type: string, keep: user, per: fund}
tools:
  pay: {action: pay}
routes:
  - {name: hello, keywords: [hello, 你好], do: [{reply: Hello.}]}
  - {name: card, keywords: [card], do: [{ask: card}, {reply: "Got {card}."}]}
  - {name: pay, keywords: [pay], do: [{call: pay}]}
  - {name: parcel, keywords: [parcel], do: [{wait_for: arrived}, {reply: It has arrived.}]}
"""

PLUGIN = """
import ruleloop

@ruleloop.action
async def pay():
    with open("paid.txt", "a") as paid:
        paid.write("paid\\n")
    raise ConnectionError

@ruleloop.hookimpl
def ruleloop_actions():
    return [pay]
"""

CARD = "4111222233334444"
NOT_UTF8 = "caf\udce9"


@pytest.fixture
def send(cli, write):
    write("rules.yaml", RULES)
    write("bank.py", PLUGIN)

    def send(*texts, session="s", **message):
        lines = [({"text": text} if isinstance(text, str) else text) | {"session": session} | message for text in texts]
        ran = cli("run", "rules.yaml", "--plugin", "bank.py", "--batch", "-", stdin=lines)
        assert ran.status == 0, ran
        return ran.lines[-1]

    return send


def test_sessions_lists_and_searches(cli, send):
    send('你好，100%_ "Émile"', session="zh", user="李")
    send("parcel", "hello", session="waits")
    send("pay", "hello", session="unsettled")
    send(f"card {CARD}", session="masked")

    def found(*arguments):
        return cli("sessions", "--format", "json", *arguments).column("session")

    assert found() == found("--limit", 0) == found("--limit", 10**30) == ["masked", "unsettled", "waits", "zh"]
    assert found("--status", "waiting") == found("PARCEL") == found("waits") == ["waits"]
    assert found("--status", "escalated") == ["unsettled"]
    assert found("--user", "李") == found("你好") == found('%_ "É', "--limit", 10**30) == ["zh"]
    assert found(CARD) == found("status") == found(NOT_UTF8) == []
    latest = cli("sessions", "hello", "--limit", 1)
    assert (latest.out.split()[0], latest.err) == ("unsettled", "These are the latest 1. --limit 0 lists all.\n")


def test_explain_replay_and_audit_need_no_plugin_and_show_no_masked_value(cli, send):
    send("card", CARD, "pay")
    explained, stopped, audited = cli("explain", "s"), cli("replay", "s", "--stop-at", 3), cli("audit", "s")
    for told in ("Turn 3", "route: card, by rules", 'card = "****" (user)', "pay() failed, outcome_unknown"):
        assert told in explained.out
    assert 'card = "****" (user)' in stopped.out
    assert audited.column("new") == ["****"]
    assert CARD not in explained.out + stopped.out
    assert cli("replay", "s")[:2] == (0, "3 turns replay identically.\n")
    assert cli("replay", "s", "--stop-at", 10**30).status == 2
    assert Path("paid.txt").read_text() == "paid\n"


def test_replay_reports_the_first_difference_under_another_ruleset(cli, send, write):
    send("parcel", "hello", "hello")
    ran = cli("replay", "s", "--ruleset", write("new.yaml", RULES.replace("Hello.", "Hi.")), "--plugin", "bank.py")
    assert ran[:2] == (1, "Turn 2 differs. The reply is 'Hi.', and was 'Hello.'.\n")


def test_a_paused_task_goes_on_when_resumed_and_its_reply_is_in_the_feed(cli, send):
    task = send("parcel")["task"]
    assert cli("pause", "s", "--task", task).column("reason") == ["paused"]
    assert send({"event": "arrived"})["reason"] == "paused"
    assert cli("feed", "s").out == ""
    assert cli("resume", "s").column("reply") == ["It has arrived."]
    (fed,) = cli("feed", "s").lines
    assert (fed["task"], fed["reply"]) == (task, "It has arrived.")
    assert cli("feed", "s", "--after", fed["number"])[:2] == cli("feed", "s", "--after", 10**30)[:2] == (0, "")


def test_cancel_ends_one_task_or_all(cli, send):
    first, _ = send("parcel")["task"], send("parcel")
    assert cli("cancel", "s", "--task", first).column("task") == [first]
    assert cli("sessions", "--format", "json").column("status") == ["waiting"]
    assert cli("cancel", "s").column("status") == ["cancelled"]
    assert cli("cancel", "s") == (2, "", 'Session "s" has no task to cancel.\n')


def test_settle_lets_a_call_be_made_again(cli, send):
    send("pay", "pay")
    assert Path("paid.txt").read_text() == "paid\n"
    assert cli("settle", "s").status == cli("settle", "s", "--not-happened", "--call", "other").status == 2
    assert "--happened or --not-happened" in cli("settle", "s").err
    assert cli("settle", "s", "--not-happened", "--call", "pay").column("reason") == ["settled"]
    send("pay")
    assert Path("paid.txt").read_text() == "paid\n" * 2


def test_prune_keeps_what_is_recent_or_needed(cli, send):
    send("hello", session="done")
    send("hello", "parcel", session="waits")
    assert cli("prune", "--older-than", "1d").err == "Pruned 0 records.\n"
    assert cli("prune", "--older-than", "0s").err == "Pruned 2 records.\n"
    assert cli("sessions", "--format", "json").column("session") == ["waits"]
    assert send({"event": "arrived"}, session="waits")["reply"] == "It has arrived."
    assert cli("replay", "waits").out == "1 turn replays identically.\n"


def test_memory_lists_and_removes_and_erase_leaves_nothing(cli, send):
    for fund, plan in (("基金甲", "暂停定投"), ("基金甲", "恢复定投"), ("F2", "paused")):
        send(f"card {CARD}", user="李小龙", fields={"fund": fund, "plan": plan})
    listed = {fact["per"]: fact for fact in cli("memory", "李小龙").lines}
    assert [each["value"] for each in (*listed["基金甲"]["history"], listed["基金甲"])] == ["暂停定投", "恢复定投"]
    assert [cli("memory", "李小龙", "--forget", "plan", "--per", "F2").status for _ in range(2)] == [0, 2]
    assert cli("memory", "李小龙").column("per") == ["基金甲"]
    assert cli("erase", "李小龙").out.endswith("Conversations: 1.\n")
    stored = b"".join(path.read_bytes() for path in Path(".ruleloop").rglob("*") if path.is_file())
    assert stored
    assert [trace for trace in ("李小龙", "基金甲", "定投", CARD) if trace.encode() in stored] == []


ABOUT_A_SESSION = ("explain", "replay", "audit", "feed", "pause", "resume", "cancel", "settle --happened")


def test_bad_input_is_refused_in_a_sentence(cli, send):
    send("parcel")
    for arguments in (
        *((*command.split(), name) for command in ABOUT_A_SESSION for name in ("nobody", NOT_UTF8, "")),
        *((command, name) for command in ("memory", "erase") for name in (NOT_UTF8, "")),
        *(("pause", "s", "--task", name) for name in ("nobody", NOT_UTF8)),
        *(("prune", "--older-than", age) for age in ("90", "9" * 30 + "d", NOT_UTF8)),
        ("feed", "nobody", "--after", 1),
        ("sessions", "--user", NOT_UTF8),
        ("settle", "s", "--happened", "--call", NOT_UTF8),
        ("memory", "u", "--forget", NOT_UTF8),
        ("memory", "u", "--per", "F1"),
        ("pause", "s", "--ruleset", "rules.yaml", "--plugin", "bank.py", "--store", "sqlite:///mistyped.db"),
    ):
        ran = cli(*arguments)
        assert (ran.status, ran.out, ran.err.count("\n"), "A fault" in ran.err) == (2, "", 1, False), (arguments, ran)
    assert not Path("mistyped.db").exists()
