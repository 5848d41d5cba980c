import pytest

from scripted_model import ScriptedModel

RULES = """
ruleloop: 1
routes:
  - {name: refund, intent: money back, examples: [I need a refund, give my money back], do: [{reply: Refund.}]}
  - {name: track, keywords: [tracking], examples: [where is my parcel], do: [{reply: Track.}]}
"""


@pytest.fixture
def server():
    server = ScriptedModel()
    server.yaml = f"models: {{main: {{provider: openai, model: m, config: {{base_url: '{server.url}'}}}}}}\n"
    yield server
    server.stop()


def test_labelled_messages_get_a_report_beside_their_lines(cli, write):
    labelled = {
        "refund please": "refund",
        "tracking": "track",
        "my parcel": "refund",
        "zzz": "track",
        "hi": None,
        "yo": "oos",
    }
    ran = cli(
        "route", write("r.yaml", RULES), "-", stdin=[{"text": text, "label": to} for text, to in labelled.items()]
    )
    assert (ran.status, ran.column("route")) == (0, ["refund", "track", "track", None, None, None])
    assert all(set(line) == {"route", "router", "confidence"} for line in ran.lines)
    for told in ("Accuracy: 50.0% of 4", "25.0% wrong, 25.0% declined", "100.0% of 2", '"oos"', "refund -> track"):
        assert told in ran.err
    assert ["0", "50.0%", "50.0%", "0.0%", "0.0%"] in [line.split() for line in ran.err.splitlines()]


def test_unlabelled_messages_get_none(cli, write, tmp_path):
    ran = cli("route", write("r.yaml", RULES), "-", stdin=[{"text": "refund please"}])
    assert (ran.err, [path.name for path in tmp_path.iterdir()]) == ("", ["r.yaml"])


def test_warming_spares_the_model(cli, write, server):
    assert "Nothing to warm" in cli("route", write("r.yaml", RULES), "-", "--warm").err
    write("r.yaml", RULES + server.yaml + "routing: {chain: [{llm: {cache: 1h}}]}")
    server.will({"route": "refund"})
    assert cli("route", "r.yaml", "-", "--warm", stdin=[{"text": "hm"}]).column("router") == ["llm"]
    assert cli("run", "r.yaml", "hm", "--json").column("route") == ["refund"]
    assert len(server.requests) == 1


def test_no_tool_for_authors_asks_a_remote_encoder(cli, write, server):
    write("old.yaml", RULES)
    cli("run", "old.yaml", "refund please", "--session", "s")
    write("r.yaml", RULES + server.yaml + "routing: {chain: [{examples: {model: main}}]}")
    write("r.test.yaml", "tests: [{name: t, turns: [{say: refund please, expect: {route: refund}}]}]")
    assert [cli("check", "r.yaml").status, cli("test", "r.yaml").status] == [0, 0]
    assert "would be asked" in cli("diff", "old.yaml", "r.yaml", "--messages", write("m", [{"text": "refund"}])).out
    assert cli("replay", "s", "--ruleset", "r.yaml").status == 0
    assert '"main" is remote' in cli("test", "r.yaml").err
    assert server.requests == []
