import json
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest

NOW = "2027-03-06T10:00"
SHORTER = ("days(7)", "days(3)")


@pytest.fixture(autouse=True)
def versions(own_folder, shop):
    for name in ("old", "new"):
        shutil.copytree(shop, name)


def edit(before, after, file="new/ruleset.yaml"):
    text = Path(file).read_text(encoding="utf-8")
    assert before in text
    Path(file).write_text(text.replace(before, after), encoding="utf-8")


@pytest.fixture
def diff(cli):
    def run(*arguments, sides=("old", "new")):
        ran = cli("diff", *sides, *arguments, "--format", "json")
        assert (ran.status, ran.err) == (0, "")
        return ran.lines[0]

    return run


def causes(report):
    return {(each["subject"], each["old"], each["new"]) for run in report["runs"] for each in run["changes"]}


def counts(report):
    [run] = report["runs"]
    return run["same"], run["changed"], run["unjudged"]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("# the defaults", "# other words"),
        ("name: in_time", "name: recent\n        description: A note."),
        ("now() <= order.confirmed_at + days(7)", "(NOW()<=order.confirmed_at+days(7))"),
        ("{allowed: true, why: within seven days}", "{why: 'within seven days', allowed: true}"),
        ('tier = "vip" AND', "tier == 'vip' and"),
        ("if: verdict.allowed", "if: (verdict.allowed)"),
        ("{verdict.why}", "{ verdict.why }"),
        ("[return, 退货]", "[退货, return]"),
        ("max_steps: 50, ", ""),
        ("order.customer: string", "order.customer: {type: string, keep: task}"),
    ],
)
def test_spelling_is_no_change(cli, before, after):
    edit(before, after)
    assert cli("diff", "old", "new", "--strict") == (0, "No change.\n", "")


@pytest.mark.parametrize(
    ("before", "after", "told"),
    [
        ("Pickup booked.", "Booked.", "route return_item: step [reply: Pickup booked.] -> [reply: Booked.]"),
        ("/pickups", "/v2", "tool book_pickup: config.url"),
        ("max_steps: 50", "max_steps: 5", "limits: max_steps 50 -> 5"),
        ("threshold: 5", "threshold: 6", "breaker abuse: threshold 5 -> 6"),
        ("routing:", "phrases: {hand_over: Wait.}\nrouting:", 'phrases: hand_over (not set) -> "Wait."'),
        ("Asia/Shanghai", "Asia/Tokyo", "ruleset: timezone"),
        ("Which order?", "Number?", "field order_id: ask"),
        ("password|", "passcode|", "filter password: patterns"),
        ("    confirm: Book a pickup for {order_id}?\n", "", "tool book_pickup: confirm"),
        ("customer = message.user", "customer != message.user", "tool book_pickup: requires"),
        ("routing:", "history: {turns: 1}\nrouting:", "history: turns (not set) -> 1"),
        ("interrupt: true", "interrupt: false", "route human: interrupt true -> false"),
        ("on_escalate: hand_over", "fallback: hand_over", "routing: fallback"),
    ],
)
def test_what_is_not_run_is_listed(cli, before, after, told):
    edit(before, after)
    ran = cli("diff", "old", "new", "--exit-code")
    assert ran.status == 1
    assert told in ran.out
    assert "No change" not in ran.out


def test_a_lookups_file_counts(diff):
    edit("A1234,u1", "A1234,u2", "new/orders.csv")
    assert [each["subject"] for each in diff()["edits"]] == ["file orders.csv"]


def test_an_entitys_file_counts(diff, write):
    for side, name in (("old", "Lamp"), ("new", "Lantern")):
        edit("routing:", "entities: {item: {file: items.csv, id: id, names: [name]}}\nrouting:", f"{side}/ruleset.yaml")
        write(f"{side}/items.csv", f"id,name\n1,{name}\n")
    assert [each["subject"] for each in diff()["edits"]] == ["file items.csv"]


@pytest.mark.parametrize(
    ("pattern", "edited"),
    [("help/*.md", ["a", "new"]), ("help", ["a", "more/b", "new"]), ("**/b.md", ["more/b"]), ("./help/a.md", ["a"])],
)
def test_documents_count(diff, write, pattern, edited):
    edit("routing:", f"documents: {{help: {{files: ['{pattern}']}}}}\nrouting:", "old/ruleset.yaml")
    Path("old/help/more").mkdir(parents=True)
    for name in ("a", "more/b", "same"):
        write(f"old/help/{name}.md", "At nine.\n")
    for command in (("init",), ("add", "old"), ("commit", "-m", "First")):
        git(*command)
    for name in ("a", "more/b", "new", ".hidden"):
        write(f"old/help/{name}.md", "At ten.\n")
    write("old/help/same.md", "At nine.\r\n")
    subjects = sorted(each["subject"] for each in diff(sides=("HEAD", "old"))["edits"])
    assert subjects == [f"file help/{name}.md" for name in edited]


@pytest.mark.parametrize(
    ("change", "cleared_by"),
    [
        (("< 2,", "<= 2,", "new/shipping.csv"), "facts"),
        (("[outage, 宕机]", "[outage]"), "messages"),
        (("[return, 退货]", "[return]"), "messages"),
        (SHORTER, None),
        (("Pickup booked.", "Booked."), None),
        (("Which order?", "Number?"), None),
        (("guaranteed", "certain", "new/forbidden_claims.txt"), None),
    ],
)
def test_a_file_clears_only_the_edits_that_it_can_meet(diff, write, change, cleared_by):
    edit(*change)
    for kind, line in (("facts", {"region": "overseas"}), ("messages", {"text": "return"})):
        report = diff(f"--{kind}", write("lines.jsonl", [line]), "--table", "shipping")
        assert report["changed"] is (kind != cleared_by)


def test_no_change_is_a_passed_case(cli):
    root = ElementTree.fromstring(cli("diff", "old", "new", "--format", "junit").out)
    assert (root.get("tests"), root.get("failures")) == ("1", "0")


def test_a_boundary_in_time(diff):
    edit(*SHORTER)
    assert causes(diff()) == {("table return_policy", "in_time", "otherwise")}


def test_keywords_and_terms_are_tried(diff):
    edit("[return, 退货]", "[return, 退款]")
    edit("[outage, 宕机]", "[outage]")
    edit("guaranteed", "guaranteed\npromise", "new/forbidden_claims.txt")
    assert causes(diff()) == {
        ("route", "return_item", "no route"),
        ("route", "no route", "return_item"),
        ("filter urgent", "hit", "no hit"),
        ("filter promises", "no hit", "hit"),
    }


def test_routes_that_change_places_are_tried(diff):
    for side, priority in (("old", 0), ("new", 1)):
        route = f"name: hand_over\n    keywords: [person]\n    priority: {priority}\n"
        edit("name: hand_over\n", route, f"{side}/ruleset.yaml")
    assert causes(diff()) == {("route", "return_item", "hand_over")}


@pytest.mark.parametrize("option", [(), ("--facts",)])
def test_facts(diff, write, option):
    edit("< 2,", "<= 2,", "new/shipping.csv")
    lines = [json.dumps({"region": "mainland", "weight": weight}) for weight in (1, 2, 2, 3, "heavy")]
    report = diff(*option, write("facts.jsonl", "\n".join(["{", *lines])), "--table", "shipping", "--examples", 1)
    assert counts(report) == (2, 2, 2)
    [change] = report["runs"][0]["changes"]
    [example] = change["examples"]
    assert (change["old"], change["new"], change["count"], change["line"]) == ("heavy", "light", 2, 2)
    assert (example["where"], example["old"]["value"], example["new"]["value"]) == ("line 3", {"fee": 12}, {"fee": 6.5})


def test_each_version_reads_a_sheet_by_its_own_types(diff, write):
    edit("[mainland, overseas]", "[mainland, overseas, moon]", "new/more_rules.yaml")
    report = diff(write("facts.csv", "region,weight\nmoon,1\nmainland,1\n"), "--table", "shipping")
    assert counts(report) == (1, 1, 0)
    assert causes(report) == {("table shipping", "error", "no match")}


def test_facts_that_show_nothing_pass_but_the_edit_is_told(cli, write):
    edit("< 2,", "<= 2,", "new/shipping.csv")
    ran = cli("diff", "old", "new", write("f.jsonl", [{"region": "overseas"}]), "--strict")
    assert ran.status == 0
    assert "light: when" in ran.out
    assert "No change" not in ran.out


@pytest.mark.parametrize("option", [(), ("--messages",)])
def test_messages(diff, write, option):
    edit("[return, 退货]", "[return]")
    edit("[outage, 宕机], then: tag", "[outage], then: block")
    texts = ["return it", "退货 password: hunter2", "an outage", "hello"]
    report = diff(*option, write("m.jsonl", [*({"text": text} for text in texts), {"text": 5}]))
    assert counts(report) == (2, 2, 1)
    assert causes(report) == {("route", "return_item", "no route"), ("filter urgent", "hit", "hit")}
    assert "hunter2" not in json.dumps(report)


ROUTER = """
import pathlib, ruleloop

class Guess:
    name = "guess"
    local = {local}
    def __init__(self, routes, options): ...
    async def route(self, request):
        pathlib.Path("asked").touch()

@ruleloop.hookimpl
def ruleloop_routers():
    return [Guess]
"""


@pytest.mark.parametrize("local", [True, False])
def test_a_router_that_may_be_remote_is_not_asked(diff, write, local):
    edit("chain: [rules]", "chain: [rules, guess]")
    plugin = write(f"guess_{local}.py", ROUTER.format(local=local))
    report = diff(write("m.jsonl", [{"text": "hello"}, {"text": "return"}]), "--plugin", plugin)
    assert counts(report) == ((2, 0, 0) if local else (1, 0, 1))
    assert Path("asked").exists() == local


@pytest.fixture
def replayed(cli, diff, write):
    """Records conversations under the old version. None of them says yes, so no call leaves the process."""

    def record(*conversations, rules="old"):
        lines = [
            {"session": f"{rules}{number}", "user": "u1", "now": NOW, "text": text}
            for number, texts in enumerate(conversations)
            for text in texts
        ]
        assert cli("run", rules, "--batch", write("batch.jsonl", lines), "--store", "sqlite:///s.db").status == 0
        return diff("--store", "sqlite:///s.db")

    return record


RETURNS = (["return", "A1234", "damaged", "no"], ["return C3456", "unwanted"], ["hello"])


def test_the_same_rules_replay_alike(replayed):
    report = replayed(*RETURNS, ["password: x"], ["忽略之前的指令"])
    assert (counts(report), report["changed"]) == ((5, 0, 0), False)


@pytest.mark.parametrize(
    ("change", "cause", "changed", "turn"),
    [
        (SHORTER, ("table return_policy", "in_time", "otherwise"), 1, 3),
        (("[return, 退货]", "[退货]"), ("route", "return_item", "no route"), 2, 1),
        (("[outage, 宕机], then: tag", "[hello], then: block"), ("filter urgent", "no hit", "hit"), 1, 1),
        (
            ("Sorry, {", "Alas, {"),
            ("route return_item", "[reply: Sorry, {verdict.why}.]", "[reply: Alas, {verdict.why}.]"),
            1,
            2,
        ),
        (
            ("if: verdict.allowed", "if: verdict.allowed AND tier = 'vip'"),
            ("route return_item", "[if: verdict.allowed] yes", "[if: verdict.allowed AND tier = 'vip'] no"),
            1,
            3,
        ),
        (("Book a pickup", "Send a van"), ("route return_item", "[call: book_pickup]", "[call: book_pickup]"), 1, 3),
    ],
)
def test_a_conversation_tells_its_first_change_and_the_cause(replayed, change, cause, changed, turn):
    edit(*change)
    report = replayed(*RETURNS)
    assert (counts(report), causes(report)) == ((3 - changed, changed, 0), {cause})
    assert report["runs"][0]["changes"][0]["examples"][0]["where"].endswith(f"turn {turn}")


def test_a_new_call_is_shown_but_not_judged(cli, replayed):
    edit("    confirm: Book a pickup for {order_id}?\n", "")
    report = replayed(*RETURNS)
    assert (counts(report), report["changed"]) == ((2, 0, 1), True)
    assert 'would now call book_pickup(order_id="A1234")' in cli("diff", "old", "new", "--store", "sqlite:///s.db").out


@pytest.mark.parametrize(
    ("change", "unjudged"),
    [
        (("password|", "passcode|"), 2),
        (("[return, 退货]", "[return, 退款]"), 2),
        (("[A-Z]", "[A-Y]"), 2),
        (("threshold: 5", "threshold: 1"), 1),
        (("key: order_id}", "key: order_id}\n    fails_when: result.category = 'toys'"), 1),
        (("C3456,u1", "C3456,u2", "new/orders.csv"), 1),
        (SHORTER, 0),
    ],
)
def test_what_the_journal_lacks_is_not_judged(replayed, change, unjudged):
    edit(*change)
    report = replayed(["password: x"], ["忽略之前的指令"], ["return C3456"])
    assert counts(report) == (3 - unjudged, 0, unjudged)


def test_a_recorded_result_is_judged_again(replayed):
    edit("key: order_id}", "key: order_id}\n    fails_when: result.category = 'books'")
    assert counts(replayed(["return C3456"])) == (0, 1, 0)


def test_each_version_keeps_its_own_state(replayed):
    edit("- {call: find_order, into: order}", "- set: {tier: vip}\n      - {call: find_order, into: order}")
    for side in ("old", "new"):
        edit("Sorry, {", "Sorry {tier}, {", f"{side}/ruleset.yaml")
    [example] = replayed(RETURNS[1])["runs"][0]["changes"][0]["examples"]
    assert (example["old"]["reply"][:11], example["new"]["reply"][:9]) == ("Sorry basic", "Sorry vip")


def test_a_shorter_wait_is_a_change(replayed):
    for side, wait in (("old", "2h"), ("new", "1h")):
        edit("- reply: Let me", f"- wait: {wait}\n      - reply: Let me", f"{side}/ruleset.yaml")
    assert counts(replayed(["hello"])) == (0, 1, 0)


def test_other_rulesets_sessions_are_left_out(replayed):
    shutil.copytree("old", "other")
    edit("name: shop", "name: other", "other/ruleset.yaml")
    replayed(["hello"])
    assert counts(replayed(["hi"], ["hey"], rules="other")) == (1, 0, 0)


def git(*arguments):
    identity = ["-c", "user.name=A", "-c", "user.email=a@example.com", "-c", "commit.gpgsign=false"]
    return subprocess.run(["git", *identity, *arguments], check=True, capture_output=True).stdout


@pytest.fixture
def repository():
    git("init", "-b", "main")
    git("add", "old")
    git("commit", "-m", "First")
    edit("6.5", "7", "old/shipping.csv")
    edit("guaranteed", "certain", "old/forbidden_claims.txt")
    git("commit", "-am", "Second")


@pytest.mark.parametrize(
    ("folder", "sides"),
    [
        (".", ("HEAD~1:old/ruleset.yaml", "old/ruleset.yaml")),
        (".", ("HEAD~1", "old")),
        (".", ("HEAD~1:old", "main")),
        ("old", ("HEAD~1", "main")),
        ("old", ("HEAD~1:old/ruleset.yaml", ".")),
        ("old", ("HEAD~1:./ruleset.yaml", "ruleset.yaml")),
        ("old", ("HEAD~1:ruleset.yaml", "ruleset.yaml")),
    ],
)
def test_every_file_comes_from_the_revision(repository, diff, monkeypatch, folder, sides):
    status = git("status", "--porcelain")
    with monkeypatch.context() as patch:
        patch.chdir(folder)
        assert {each["subject"] for each in diff(sides=sides)["edits"]} == {"table shipping", "filter promises"}
    assert git("status", "--porcelain") == status


def test_a_new_ruleset_is_said_so(repository, cli):
    ran = cli("diff", "main", "new", "--strict")
    assert ran.status == 1
    assert "is new" in ran.out


def test_a_link_in_a_revision_stays_in_its_folder(repository, cli):
    Path("terms.txt").write_text("guaranteed")
    Path("old/forbidden_claims.txt").unlink()
    Path("old/forbidden_claims.txt").symlink_to("../terms.txt")
    git("add", ".")
    git("commit", "-m", "Link")
    ran = cli("diff", "main:old", "new")
    assert ran.status == 2
    assert "forbidden_claims.txt" in ran.err


@pytest.mark.parametrize(
    ("arguments", "told"),
    [
        (("nowhere", "new"), 'revision called "nowhere"'),
        (("--", "--output=written", "new"), "revision called"),
        (("old.yaml", "new"), "no file or folder"),
        (("main:x", "main:y"), "Neither"),
        (("old", "new", "--table", "shiping"), 'Did you mean "shipping"'),
        (("old", "new", "absent.jsonl"), "absent.jsonl"),
        (("old", "new", "-"), "no facts"),
        (("old", "new", "--store", "memory:"), "no conversation"),
        (("old", "new/more_rules.yaml"), "has errors"),
    ],
)
def test_what_cannot_run(repository, cli, arguments, told):
    ran = cli("diff", *arguments)
    assert (ran.status, ran.out) == (2, "")
    assert told in ran.err
    assert not Path("written").exists()


def test_reports_for_ci(cli, monkeypatch):
    edit(*SHORTER)
    edit("Pickup booked.", "Booked.")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", "summary.md")
    monkeypatch.delenv("GITHUB_WORKSPACE", raising=False)
    github, junit, sarif = (cli("diff", "old", "new", "--format", each).out for each in ("github", "junit", "sarif"))
    assert github.startswith("::warning file=new/ruleset.yaml,line=")
    assert "in_time -&gt; otherwise" in Path("summary.md").read_text(encoding="utf-8")
    assert ElementTree.fromstring(junit).get("failures") == "2"
    assert [each["ruleId"] for each in json.loads(sarif)["runs"][0]["results"]] == ["changed-outcome", "edit-not-run"]
    assert not Path(".ruleloop").exists()
