"""However a reply is cut, its stream shows no more than the whole would."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import ruleloop
from ruleloop.runtime.models.streaming import Stream
from ruleloop.runtime.privacy.vault import Vault

FILTERS = """
filters:
  - {name: hidden, scan: output, terms: [bluebird, blue whale, café, 甲乙, 乙丙丁], then: mask}
  - {name: promises, scan: output, terms: [sure win, 保证收益], then: block}
"""
PIECES = [
    "blue",
    "BLUE",
    "bird",
    " ",
    "\n",
    "whale",
    "caf",
    "e",
    "\u0301",
    "\u200b",
    "s",
    ".",
    "ｂｌｕｅ",
    "sure",
    "win",
    *"甲乙丙丁",
    "保证",
    "收益",
]


@pytest.fixture(scope="module")
def rules(tmp_path_factory):
    path = tmp_path_factory.mktemp("streams") / "rules.yaml"
    path.write_text("ruleloop: 1" + FILTERS, encoding="utf-8")
    return ruleloop.load(path)


@given(st.lists(st.sampled_from(PIECES), max_size=12), st.booleans())
def test_any_cut(rules, pieces, by_letter):
    sent, text = [], "".join(pieces)
    hear = Stream(rules, sent.append).following((), Vault())
    for piece in text if by_letter else pieces:
        hear(piece)
    whole = rules.output_filters.scan(text.strip())
    blocked_at = min((hit.start for hit in whole.hits if hit.filter == "promises"), default=None)
    assert whole.text[:blocked_at].startswith("".join(sent))


ROUTE = "routes: [{name: r, keywords: [q], do: [{reply: Hi.}, {generate: Say.}]}]"


async def test_only_a_possible_beginning_is_held_back(desk, model):
    await desk.open(model.yaml + FILTERS + ROUTE)
    model.will(["Project blue", "bird ships", " in blue"])
    turn = await desk.agent.send("q", on_text=(sent := []).append)
    assert sent == ["Hi.\nProject", " ******** ship", "s in", " blue"]
    assert "".join(sent) == turn.reply


async def test_a_pattern_holds_back_everything(desk, model):
    await desk.open(model.yaml + "filters: [{name: n, scan: output, patterns: ['\\d{4}'], then: mask}]\n" + ROUTE)
    model.will(["It is 12", "34"])
    await desk.agent.send("q", on_text=(sent := []).append)
    assert sent == ["Hi.\nIt is ****"]


async def test_a_listener_that_fails_costs_only_its_stream(desk, model, caplog):
    await desk.open(model.yaml + "routes: [{name: chat, keywords: [hi], do: [{generate: Chat.}]}]")
    model.will(["Hello ", "there."])
    heard = []

    def listen(text):
        heard.append(text)
        raise BrokenPipeError

    turn = await desk.say("hi", on_text=listen)
    assert (turn.status, turn.reply, heard) == ("resolved", "Hello there.", ["Hello"])
    assert "stream stopped" in caplog.text
