from datetime import UTC, datetime
from decimal import Decimal

import pytest

import ruleloop
from ruleloop import Call, ProblemError, ToolError
from ruleloop.files import Folder, Stored
from ruleloop.language import Type, fit, type_from_schema
from ruleloop_plugins.lookup import Lookup
from workbooks import workbook

ORDERS = "order_id,customer,total\nA1,ann,19.90\n1001,bob,\n007,cy,5\n"


def stored(content, file):
    return Stored({file: content.encode() if isinstance(content, str) else content})


async def find(content, key, file="orders.csv", **config):
    config = {"file": file, "key": "order_id", **config}
    async with Lookup().connect(config, stored(content, file)) as client:
        return await Lookup().bind({"order_id": key}, Call("k", client=client))()


def problem(content, file="orders.csv", config=None):
    with pytest.raises(ProblemError) as caught:
        Lookup().describe(config or {"file": file, "key": "order_id"}, stored(content, file))
    return caught.value.problems[0]


async def test_finds_a_row():
    assert await find(ORDERS, "A1") == {"order_id": "A1", "customer": "ann", "total": Decimal("19.90")}
    assert await find(ORDERS, 1001) == {"order_id": 1001, "customer": "bob", "total": None}


@pytest.mark.parametrize("key", [1001, 1001.0, "1001", " １００１ "])
async def test_a_key_is_found_however_it_is_typed_or_stored(key):
    for file, content in {
        "a.csv": ORDERS,
        "b.csv": "order_id,customer\n1001.0,bob\n",
        "a.xlsx": workbook(["order_id", "customer"], [1001.0, "bob"]),
        "a.json": '[{"order_id": 1001, "customer": "bob"}]',
        "b.json": '\ufeff{"1001": {"customer": "bob"}}',
    }.items():
        assert (await find(content, key, file))["customer"] == "bob"


@pytest.mark.parametrize("key", [7, "7", "a1", "", "order_id"])
async def test_nothing_else_is_found(key):
    with pytest.raises(ToolError) as caught:
        await find(ORDERS, key)
    assert caught.value.code == "not_found"


@pytest.mark.parametrize(
    ("cells", "kind", "expected"),
    [
        (["01234", "10115"], "string", "01234"),
        (["10115", "01234"], "string", "10115"),
        (["10115", "20095"], "string", "10115"),
        (["007", "12"], "integer", 7),
        (["+8613800138000"], "string", "+8613800138000"),
        (["6222021234567890123"], "any", "6222021234567890123"),
        (["12E3"], "string", "12E3"),
        (["1.234,5", "7"], "number", Decimal("1234.5")),
        (["120", "n/a", "-"], "any", 120),
        (["15%"], "any", Decimal("0.15")),
        (["TRUE", "false"], "any", True),
        (["31.01.2027 09:30"], "datetime", datetime(2027, 1, 31, 9, 30, tzinfo=UTC)),
        (["1/2/2027 9:30 PM", "1/31/2027"], "datetime", datetime(2027, 1, 2, 21, 30, tzinfo=UTC)),
    ],
)
async def test_a_cell_fits_the_type_that_is_declared(cells, kind, expected):
    content = "order_id;x\n" + "".join(f"{number};{cell}\n" for number, cell in enumerate(cells))
    assert fit((await find(content, 0))["x"], Type(kind), UTC) == expected


async def test_a_number_keeps_its_trailing_zero_and_text_columns_keep_everything():
    content = "order_id,version,code\nA1,1.10,01/02/2027\n"
    assert str((await find(content, "A1", text=["code"]))["version"]) == "1.10"
    record = await find(content, "A1", text=["version", "code"])
    assert record == {"order_id": "A1", "version": "1.10", "code": "01/02/2027"}


async def test_a_header_also_goes_by_its_plain_name():
    record = await find("Orders\n\nORDER ID,Confirmed At\nA1,2027-01-02\n", "A1")
    assert record["order_id"] == "A1"
    assert record["confirmed_at"] == record["Confirmed At"] == "2027-01-02"


def test_signature_names_the_key_and_the_columns():
    signature = Lookup().describe({"file": "a.csv", "key": "order_id"}, stored(ORDERS, "a.csv"))
    returns = type_from_schema(signature.returns)
    assert signature.repeatable
    assert signature.parameters["required"] == ["order_id"]
    assert returns.key("customer") == Type("any")
    assert returns.key("custmer") is None


@pytest.mark.parametrize(
    ("file", "content", "code", "words"),
    [
        ("a.csv", "ordr_id,x\n1,2\n", "unknown-column", 'Did you mean "ordr_id"?'),
        ("a.csv", "order_id,x\n1,2\n\n1.0,3\n", "duplicate-key", "at A2 and at A4"),
        ("a.csv", "order_id,x,x\n1,2,3\n", "duplicate-column", "C1"),
        ("a.csv", 'order_id,x\n1,"1,000"\n', "ambiguous-number", "B2"),
        ("a.csv", "order_id,x\n1,01/02/2027\n", "ambiguous-date", "B2"),
        ("a.csv", "order_id,x\n1,12,5\n", "extra-cell", "C2"),
        ("a.xlsx", workbook(["order_id", "x"], [1, "#N/A"]), "error-cell", "Sheet1!B2"),
        ("a.xlsx", workbook(["order_id", "x"], [6222021234567890123, 1]), "rounded-number", "Sheet1!A2"),
        ("a.csv", "order_id,x\n6.22202E+18,1\n", "rounded-number", "A2"),
        ("a.json", '[{"orderid": 1}]', "unknown-column", 'Did you mean "orderid"?'),
        ("a.json", '{"a": {}, "a": {}}', "duplicate-key", '"a" twice'),
        ("a.json", '[{"order_id": NaN}]', "bad-json", "NaN"),
        ("a.json", "[1]", "bad-json", "Item 1"),
        ("a.json", "[" * 100_000, "bad-json", "not JSON"),
        ("../a.csv", ORDERS, "outside-folder", "outside"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_a_bad_file_is_refused_at_load(file, content, code, words):
    found = problem(content, file)
    assert found.code == code
    assert words in f"{found.message} {found.hint}"


@pytest.mark.parametrize(
    ("config", "code"),
    [
        ({"file": "orders.csv"}, "missing-key"),
        ({"file": "orders.csv", "key": "order_id", "shet": "a"}, "unknown-key"),
        ({"file": ["orders.csv"], "key": "order_id"}, "bad-config"),
        ({"file": "orders.csv", "key": "order_id", "text": "total"}, "bad-config"),
    ],
)
def test_bad_config_is_refused(config, code):
    assert problem(ORDERS, config=config).code == code


async def test_a_route_reads_declared_and_undeclared_columns(tmp_path):
    (tmp_path / "a.csv").write_text("ORDER ID;Total;Paid At;zip;version\nA1;120,50;31.01.2027 09:30;01234;1.10\n")
    ruleset = """
        ruleloop: 1
        fields: {order_id: string, order.paid_at: datetime, order.zip: string}
        tools:
          find: {action: lookup, config: {file: a.csv, key: order_id, text: [version]}}
        routes:
          - name: order
            keywords: [order]
            do:
              - {call: find, into: order}
              - reply: "{order.total > 100} {order.zip} {order.version} {order.paid_at}"
    """
    path = tmp_path / "r.yaml"
    path.write_text(ruleset)
    async with ruleloop.Agent(ruleloop.load(path), store="memory:") as agent:
        turn = await agent.send("order", fields={"order_id": "A1"})
    assert turn.reply == "true 01234 1.10 2027-01-31 09:30"
    path.write_text(ruleset.replace("order.total", "order.totl"))
    with pytest.raises(ruleloop.RulesetError, match=r'Did you mean "order\.total"'):
        ruleloop.load(path)


async def test_a_changed_file_is_seen_and_a_broken_one_gives_no_stale_answer(tmp_path):
    path = tmp_path / "a.csv"
    async with Lookup().connect({"file": "a.csv", "key": "id"}, Folder(tmp_path)) as client:
        call = Lookup().bind({"id": "A"}, Call("k", client=client))
        for total in (1, 22):
            path.write_text(f"id,total\nA,{total}\n")
            assert (await call())["total"] == total
        path.unlink()
        with pytest.raises(ToolError, match="no file") as caught:
            await call()
        assert caught.value.code == "bad_file"
        path.write_text("id,total\nA,3\n")
        assert (await call())["total"] == 3
