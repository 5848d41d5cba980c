import asyncio
import json
import random
import threading
from collections import defaultdict
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ruleloop import ProblemError, RouteRequest, RouteSummary, RuleloopError
from ruleloop_plugins.examples import ExamplesRouter, learning
from word_model import WordModel

OFF_TOPIC = (Path(__file__).parents[1] / "benchmarks/off_topic.txt").read_text().splitlines()[1:]
SHOP = {
    "return_item": ["I want to send this back", "I need a refund", "这个不想要了", "我要退款"],
    "track": ["where is my parcel", "has my order shipped yet", "我的快递到哪了"],
}


def router(routes=SHOP, encoder=None, **options):
    if encoder:
        options["model"] = SimpleNamespace(name="m", remote=False, encoder=lambda: encoder)
    return ExamplesRouter([RouteSummary(name, examples=tuple(texts)) for name, texts in routes.items()], options)


async def taken(router, text, refused=()):
    choice = await router.route(RouteRequest(text, lambda name: name not in refused))
    return choice.route if choice and not choice.declined else None


@pytest.mark.parametrize(
    ("text", "route"),
    [
        ("can I send it back?", "return_item"),
        ("ＲＥＦＵＮＤ please", "return_item"),
        ("refnud... I mean refunds", "return_item"),
        ("能退款吗", "return_item"),
        ("快递到哪里了", "track"),
        ("was it shipped", "track"),
        ("shipping status", "track"),
        ("鞋子买错了能退吗", "return_item"),
        *((text, None) for text in ("hello", "thanks", "I want a pizza", "where is the museum", "你好", "我要吃饭")),
        *((text, None) for text in ("", "?!", "x" * 200_000)),
    ],
    ids=lambda value: str(value)[:30],
)
async def test_a_tiny_ruleset_takes_paraphrases_and_declines_the_rest(text, route):
    assert await taken(router(), text) == route


async def test_one_route_with_one_example():
    lone = router({"r": ["I want to send this back"]})
    assert await taken(lone, "could I send these shoes back") == "r"
    assert sum([await taken(lone, text) is None for text in OFF_TOPIC]) > 0.9 * len(OFF_TOPIC)


@pytest.mark.parametrize(
    ("one", "other", "text"),
    [
        ("хочу вернуть товар", "где моя посылка", "как вернуть товары"),
        ("मुझे पैसे वापस चाहिए", "मेरा पार्सल कहाँ है", "पैसे वापस करो"),
        ("ขอคืนเงิน", "พัสดุอยู่ที่ไหน", "อยากได้เงินคืน"),
        ("환불하고 싶어요", "택배 어디에 있나요", "환불 부탁해요"),
        ("👍", "👎", "👍👍"),
        ("?", "!", "?"),
    ],
)
async def test_any_script(one, other, text):
    assert await taken(router({"a": [one], "b": [other]}), text) == "a"


@pytest.mark.parametrize("text", ["cancel my order", "Cancel my order!", "please cancel my order"])
async def test_many_like_examples_do_not_beat_the_message_itself(text):
    many = [f"cancel my order of {n} {thing}" for n in range(10) for thing in ("hats", "shoes", "books", "pens")]
    assert await taken(router({"many": many, "one": ["cancel my order"]}), text) == "one"


async def test_punctuation_counts_where_nothing_else_tells_two_examples_apart():
    made = router({"plus": ["C++ course"], "sharp": ["C# course"]})
    assert [await taken(made, text) for text in ("c# course", "C++ Course")] == ["sharp", "plus"]


async def test_a_refused_route_gives_way_to_its_twin_and_to_no_other():
    routes = {"vip": SHOP["return_item"], "basic": SHOP["return_item"], "send_gift": ["send this gift to my friend"]}
    for text in ("I want to send this back", "can I send this back"):
        assert await taken(router(routes), text, {"vip"}) == "basic"
        assert await taken(router(routes, threshold=0.01), text, {"vip", "basic"}) is None


async def test_a_twin_is_found_behind_any_number_of_refused_ones():
    made = router({f"r{n}": SHOP["return_item"] for n in range(50)} | {"track": SHOP["track"]})
    for own in ("r0", "r25", "r49"):
        assert await taken(made, "can I send this back", {f"r{n}" for n in range(50)} - {own}) == own


async def test_tells_its_runners_up_and_nearest_examples_and_obeys_a_threshold():
    request = RouteRequest("refund my parcel", lambda name: True)
    choice = await router().route(request)
    assert {choice.route, choice.runners_up[0][0]} == set(SHOP)
    assert choice.runners_up[0][1] <= choice.confidence < 0.9
    assert choice.nearest[0] in SHOP[choice.route]
    assert (await router(threshold=0.9).route(request)).declined
    assert await taken(router(threshold=0), "hello")


@given(st.lists(st.lists(st.text(max_size=8), min_size=1, max_size=3), min_size=1, max_size=3), st.text(max_size=12))
def test_any_examples_give_a_confidence(examples, text):
    made = router({f"r{number}": texts for number, texts in enumerate(examples)})
    assert 0 <= asyncio.run(made.route(RouteRequest(text, lambda name: True))).confidence <= 1


@pytest.mark.parametrize("options", [{"treshold": 0.5}, {"threshold": 60}, {"threshold": "high"}, {"threshold": True}])
def test_bad_options(options):
    with pytest.raises(ProblemError, match="reshold"):
        router(**options)


@pytest.mark.parametrize(
    ("name", "block", "least"), [("banking77", 3000, 0.7), ("banking77", 250, 0.6), ("massive_zh", 3000, 0.57)]
)
async def test_held_out_examples(data, monkeypatch, tmp_path, name, block, least):
    monkeypatch.setattr(learning, "BLOCK", block)
    monkeypatch.setenv("RULELOOP_CACHE", str(tmp_path))
    rows = [json.loads(line) for line in (data / name / "train.jsonl").read_text(encoding="utf-8").splitlines()]
    routes = defaultdict(list)
    for row in (row for number, row in enumerate(rows) if number % 5):
        routes[row["label"]].append(row["text"])
    made = router(routes)
    tried = [(await made.route(RouteRequest(row["text"], lambda name: True)), row["label"]) for row in rows[::5]]
    right = sum(choice.route == label and not choice.declined for choice, label in tried) / len(tried)
    assert right > least
    assert sum(choice.confidence for choice, _ in tried) / len(tried) == pytest.approx(right, abs=0.1)
    assert sum([await taken(made, text) is None for text in OFF_TOPIC]) > 0.8 * len(OFF_TOPIC)


@pytest.mark.parametrize("name", ["banking77", "massive_zh"])
async def test_declining_costs_little_with_few_examples(data, name):
    texts, dice, lost = defaultdict(list), random.Random(6), []
    for row in map(json.loads, (data / name / "train.jsonl").read_text(encoding="utf-8").splitlines()):
        texts[row["label"]].append(row["text"])
    for labels in (dice.sample(sorted(texts), 3) for _ in range(40)):
        made = router({label: texts[label][:5] for label in labels})
        for label in labels:
            choices = [await made.route(RouteRequest(text, bool)) for text in texts[label][5:]]
            lost += [choice.declined and choice.route == label for choice in choices]
    assert sum(lost) < 0.05 * len(lost)


ENGLISH = {name: texts[:2] for name, texts in SHOP.items()}


async def test_a_model_finds_other_words_and_its_training_is_cached_by_content(tmp_path, monkeypatch):
    monkeypatch.setenv("RULELOOP_CACHE", str(tmp_path))
    model = WordModel()
    assert await taken(router(ENGLISH), "reimburse me") is None
    assert await taken(router(ENGLISH, model), "reimburse me") == "return_item"
    model.batches.clear()
    again = router(ENGLISH, model)
    assert [await taken(again, text) for text in ("a shipment", "nice weather", "我要退款")] == ["track", None, None]
    assert model.batches == [["a shipment"], ["nice weather"]]
    assert await taken(router(ENGLISH | {"off": ["book a holiday"]}, model), "vacation") == "off"
    for entry in tmp_path.iterdir():
        entry.write_bytes(entry.read_bytes()[:-9])
    assert await taken(router(ENGLISH, model), "reimburse me") == "return_item"


async def test_messages_that_arrive_together_are_encoded_together():
    model, release = WordModel(), threading.Event()
    made = router(ENGLISH, model)
    await made.prepare()
    model.batches.clear()
    model.fault = release.wait
    asked = [asyncio.create_task(taken(made, f"{word} {n}")) for n in range(50) for word in ("repay", "package")]
    await asyncio.sleep(0)
    asked.pop().cancel()
    release.set()
    assert await asyncio.gather(*asked) == (["return_item", "track"] * 50)[:-1]
    assert len(model.batches) <= 3


class DeafModel(WordModel):
    """Like a remote one, it does not say what it cannot read."""

    identity, can_read = "deaf", bool

    def encode(self, texts):
        return super().encode(["?"] * len(texts))


@pytest.mark.parametrize(("kind", "reason"), [(WordModel, 'cannot read "这个不想要了"'), (DeafModel, "cannot tell")])
async def test_a_model_that_cannot_read_the_examples_is_refused_once_and_wording_decides(kind, reason):
    made = router(SHOP, model := kind())
    with pytest.raises(RuleloopError, match=reason):
        await made.prepare()
    model.batches.clear()
    choice = await made.route(RouteRequest("快递到哪里了", bool))
    assert (choice.route, choice.declined, model.batches) == ("track", False, [])
    assert "by wording alone" in choice.why


async def test_a_model_that_is_merely_down_is_tried_again(tmp_path, monkeypatch):
    monkeypatch.setenv("RULELOOP_CACHE", str(tmp_path))
    made = router(ENGLISH, model := WordModel())
    model.fault = lambda: 1 / 0
    with pytest.raises(ZeroDivisionError):
        await made.prepare()
    model.fault = lambda: None
    assert await taken(made, "reimburse me") == "return_item"
