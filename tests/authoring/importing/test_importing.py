import asyncio
import re
from datetime import UTC, datetime, timedelta
from itertools import product
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import ruleloop
from pdfs import pdf
from ruleloop.authoring.importing import draft_policy, read_clauses
from ruleloop.authoring.importing.checking import compiled
from ruleloop.authoring.importing.writing import draft_text
from ruleloop.cli import main
from ruleloop.registry import Registry
from scripted_model import ScriptedModel
from small_model import LlamaServer

HERE = Path(__file__).parent
NOW = datetime(2027, 3, 31, 12, tzinfo=UTC)
REGISTRY = Registry()
PROSE = "# Fees\n\nWe keep 15% of the price when a parcel comes back opened.\n\nBe kind to customers.\n"


def ago(**length):
    return (NOW - timedelta(**length)).isoformat()


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        with pytest.raises(SystemExit) as exit:
            main(list(map(str, arguments)))
        return exit.value.code, *capsys.readouterr()

    return run


@pytest.fixture
def imported(run):
    """The draft of a policy, which must pass `check` and its own tests, and hold every word of the policy."""

    def imported(policy, *options, status=0):
        ran = run("import", policy, *options)
        assert ran[0] == status, ran
        path = Path(f"{Path(policy).stem}.draft.yaml")
        rules = ruleloop.load(path)
        assert (run("check", path)[0], run("test", path)[0]) == (0, 0 if rules.tables else 2)
        if Path(policy).suffix != ".pdf":
            assert set(re.findall(r"\w+", Path(policy).read_text("utf-8"))) <= set(
                re.findall(r"\w+", path.read_text("utf-8"))
            )
        return rules, ran[1]

    return imported


@pytest.fixture
def draft(tmp_path):
    def draft(text):
        (policy := tmp_path / "policy.md").write_text(text, "utf-8")
        return asyncio.run(draft_policy(read_clauses(policy, REGISTRY), REGISTRY))

    return draft


def answer(rules, table, **facts):
    decision = rules.decide(table, facts, now=NOW)
    return tuple(decision.value.values()) if decision.status == "decided" else decision.status


def test_an_english_policy(imported):
    rules, listed = imported(HERE / "returns.md")
    usual = {"category": "books", "perishable": False, "unused": True, "in_original_packaging": True}
    for facts, expected in [
        ({"delivered_at": ago(days=30)}, (True, "Returns 3.1")),
        ({"delivered_at": ago(days=30, seconds=1)}, (False, "Returns 3.1")),
        ({"delivered_at": ago(days=1), "category": "gift cards"}, (False, "Returns 3.1")),
        ({"delivered_at": ago(days=1), "perishable": True}, (False, "Returns 3.3")),
        ({"delivered_at": ago(days=14), "category": "electronics"}, (True, "Returns 3.2")),
        ({"delivered_at": ago(days=15), "category": "electronics"}, (False, "Returns 3.2")),
        ({"delivered_at": ago(days=1), "category": "electronics", "unused": False}, (False, "Returns 3.1")),
        ({}, "undecided"),
    ]:
        assert answer(rules, "return", **usual | facts) == expected
    match = {"competitor_has_it_in_stock": True, "purchased_at": ago(days=7, hours=11)}
    assert [answer(rules, "price_match", **match, order_total_dollars=n)[0] for n in (49.99, 50)] == [False, True]
    parcels = [("Domestic", 2), ("Domestic", 2.01), ("Moon", 1)]
    assert [answer(rules, "fee", zone=zone, weight_kg=kg)[0] for zone, kg in parcels] == [5, 9.5, 25]
    assert re.findall(r"\[(.*?)\]", listed) == ["Returns policy ¶1", "Returns 3.4", "Cancelling ¶1"]


def test_a_chinese_policy(imported):
    rules, listed = imported(HERE / "售后.md")
    usual = {"类别": "图书", "商品未拆封": True, "订单金额_元": 5000, "签收时间": ago(days=7)}
    assert answer(rules, "无理由退货", **usual) == (True, "第一条 无理由退货")
    for change in ({"类别": "定制服务"}, {"商品未拆封": False}, {"订单金额_元": 5001}, {"签收时间": ago(days=8)}):
        assert answer(rules, "无理由退货", **usual | change)[0] is False
    assert answer(rules, "质量问题换货", 功能故障=True, 签收时间=ago(days=15, hours=11))[0] is True
    assert answer(rules, "退款", 已激活的软件=True)[0] is False
    assert [answer(rules, "折扣", 会员等级=tier)[0] for tier in ("钻石", "银卡")] == [10, 5]
    assert ("运费:由商家承担" in listed, "酌情处理" in listed) == (True, True)


def test_the_retail_policy_of_tau_bench(imported, data):
    rules, _ = imported(data / "tau_bench/retail/policy.md")
    allowed = {
        table: [status for status in ("pending", "delivered", "cancelled") if answer(rules, table, status=status)[0]]
        for table in rules.tables
    }
    assert allowed == {"cancel": ["pending"], "modify": ["pending"], "return": ["delivered"], "exchange": ["delivered"]}


def test_a_pdf_whose_lines_wrap(imported):
    lines = ["1.1 Items may be returned within 30 days of", "delivery, except gift cards.", "1.2 Be kind."]
    Path("terms.pdf").write_bytes(pdf(lines))
    rules, listed = imported("terms.pdf")
    assert (answer(rules, "return", category="gift cards"), "[1.2]" in listed) == ((False, "1.1"), True)


@pytest.mark.parametrize("text", (HERE / "doubtful.txt").read_text("utf-8").splitlines())
def test_a_clause_in_doubt_is_listed_and_not_drafted(draft, text):
    drafted = draft(text.replace("\\n", "\n"))
    assert (drafted.tables, bool(drafted.left)) == ([], True)


def test_clauses_that_disagree_or_stand_under_other_headings_are_kept_apart(draft):
    within = "Items may be returned within {} days of delivery.\n\n".format
    drafted = draft(f"# Books\n\n{within(30)}{within(60)}# Toys\n\n{within(7)}")
    assert [table.name for table in drafted.tables] == ["return_books", "return_toys"]
    assert [each.why for each in drafted.left] == ["it overlaps Books ¶1, and does not say which prevails"]


PIECES = [
    *("Items may be returned within 30 days of delivery", ", except ", "gift cards", "适用条件：", "未拆封", "时效："),
    *(
        "签收后7天内",
        "例外：",
        "虚拟商品",
        "| a | b |\n|-|-|\n",
        "| x | {y} |\n",
        "| 1 | '\"# |\n",
        "第一条 ",
        "1.1 ",
        "- ",
    ),
    *(
        "\n",
        "\n\n",
        "# ",
        ". ",
        ":",
        "|",
        "{secret('a')}",
        "\u2028tools: x",
        "\x85",
        "\x00",
        "\x1b[0m",
        " and ",
        "True",
    ),
]


@settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_any_text_gives_a_draft_that_loads_and_accounts_for_each_clause(draft, tmp_path, text):
    drafted = draft(f"Terms\n\n{text}")
    rules = compiled(draft_text(drafted, "policy.md"), REGISTRY)
    assert (list(rules.tables), dict(rules.tools)) == ([table.name for table in drafted.tables], {})
    cited = {clause for table in drafted.tables for clause in table.clauses}
    assert cited | {each.clause for each in drafted.left} == set(read_clauses(tmp_path / "policy.md", REGISTRY))


def test_nothing_is_overwritten_or_named_so_that_it_would_load(run):
    Path("ruleset.md").write_text("Gift cards cannot be returned.")
    Path("ruleset.draft.test.yaml").write_text("mine")
    assert run("import", "ruleset.md")[0] == 2
    assert sorted(path.name for path in Path().iterdir()) == ["ruleset.draft.test.yaml", "ruleset.md"]
    assert run("import", "ruleset.md", "--out", "new")[0] == 0
    with pytest.raises(ruleloop.RulesetError, match="no file called"):
        ruleloop.load("new")


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("a.md", None, "There is no file"),
        ("a.docx", b"PK", "is not Markdown"),
        ("a.md", b" \n", "holds no text"),
        ("a.txt", "退货".encode("gbk"), "UTF-8"),
        ("a.pdf", b"%PDF", "cannot be read as a PDF"),
        ("a.md", b"Be kind.\n\n" * 2001, "more than 2,000 clauses"),
    ],
    ids=range(6),
)
def test_a_file_that_cannot_be_read_is_refused(run, name, content, said):
    if content:
        Path(name).write_bytes(content)
    status, _, error = run("import", name)
    assert (status, said in error) == (2, True)


@pytest.fixture
def model(run):
    Path("fees.md").write_text(PROSE)
    server = ScriptedModel()
    server.options = "--model", "scribe", "--base-url", server.url
    yield server
    server.stop()


def reply(when="opened", percent=15, clause=1, left=()):
    rule = {"clause": clause, "name": "opened", "when": when, "then": [{"key": "percent", "value": percent}]}
    fields = [{"name": name, "type": "boolean", "choices": []} for name in ("opened", "unread")]
    return {"fields": fields, "tables": [{"name": "kept", "rules": [rule]}], "left": list(left)}


def test_a_model_drafts_prose_and_is_told_its_faults(imported, model):
    model.will(
        '{"fields": [',
        reply(when="opend"),
        reply(percent=20),
        reply(clause=9),
        reply(when="opened AND NOT opened"),
        reply(),
    )
    rules, listed = imported("fees.md", *model.options, "--rounds", 6)
    assert (answer(rules, "kept", opened=True), list(rules.fields)) == ((15, "Fees ¶1"), ["opened"])
    told = [request["messages"][-1]["content"] for request in model.requests[1:]]
    expected = ["does not fit", 'Did you mean "opened"', "the number 20", "no such clause", "never"]
    assert [part in fault for part, fault in zip(expected, told, strict=True)] == [True] * 5, told
    assert "[Fees ¶2] the model gave no rule for it" in listed


def test_a_model_has_a_bounded_number_of_tries(imported, model):
    model.will(*[reply(when="opend")] * 9)
    rules, listed = imported("fees.md", *model.options)
    assert (len(model.requests), dict(rules.tables), listed.count("did not pass check")) == (3, {}, 2)


def test_a_clause_that_the_model_covers_in_part_is_listed_too(imported, model):
    model.will(reply(left=[{"clause": 1, "why": "whose price?"}]))
    rules, listed = imported("fees.md", *model.options)
    assert (list(rules.tables), "[Fees ¶1] in part, as the model says: whose price?" in listed) == (["kept"], True)


def test_a_failing_model_is_given_up_and_costs_no_clause(imported, model, monkeypatch):
    monkeypatch.setenv("RULELOOP_SECRET_SCRIBE", "open-sesame")
    monkeypatch.setenv("RULELOOP_HOSTS_SCRIBE", "127.0.0.1")
    rules, listed = imported(HERE / "returns.md", *model.options, "--secret", "scribe", status=1)
    assert (len(model.requests), listed.count("the model failed"), len(rules.tables)) == (2, 3, 3)
    assert model.headers[0]["Authorization"] == "Bearer open-sesame"
    assert "open-sesame" not in Path("returns.draft.yaml").read_text("utf-8")


def test_no_text_is_sent_unless_the_command_says_where(run, model):
    for options in (model.options[:2], model.options[2:], (*model.options, "--secret", "unset")):
        assert run("import", "fees.md", *options)[0] == 2
    assert (run("import", "fees.md")[0], model.requests) == (0, [])


def test_whatever_a_real_small_model_says_the_draft_is_sound(imported, monkeypatch):
    monkeypatch.setattr("ruleloop.cli.importing._ANSWER_TOKENS", 60)
    Path("fees.md").write_text(PROSE)
    server = LlamaServer()
    try:
        imported("fees.md", "--model", "small", "--base-url", server.url, "--rounds", 1)
    finally:
        server.kill()


def test_a_very_wide_table_gets_only_its_first_cases_and_says_so(imported, tmp_path):
    kinds = ["".join(letters) + "ic" for letters in product("bdfg", "aeiou", "lmnprs")]
    policy = tmp_path / "wide.md"
    policy.write_text("".join(f"{kind} items cannot be returned.\n\n" for kind in kinds))
    rules, _ = imported(policy)
    tests = (tmp_path / "wide.draft.test.yaml").read_text()
    assert len(rules.tables["return"].rules) == len(kinds)
    assert tests.count("decide: return") == 100
    assert "return reads over 50 fields" in tests
