"""Answers in people's own words. None stands for "asks again"."""

import pytest

from ruleloop.rules.entities import Entities, Entity
from ruleloop.runtime.listening.amounts import only_number
from ruleloop.runtime.listening.booleans import yes_or_no
from ruleloop.runtime.listening.negation import is_denied
from ruleloop.runtime.listening.options import read_option

FACTS = {
    "Have you opened it? (yes or no)": {
        True: ["yes I opened it", "Yeah, this morning", "I've already opened it", "opened"],
        False: ["nope, still sealed", "no, I have not opened it", "I haven’t opened it yet", "never opened", "not yet"],
        None: [
            *("yes, but only the box", "yes, it's unopened", "no, I opened it", "no idea", "no, I don't know"),
            *("no, what do you mean", "I haven't used it", "yesterday", "I opened it?", "nothing", ""),
        ],
    },
    "商品拆封了吗？（是或否）": {
        True: ["拆了", "已经拆封了", "是的，昨天拆的"],
        False: ["没拆过", "还没拆封", "没有，原封未动", "未拆封"],
        None: ["对不起", "不知道", "没错", "没用过", "是的，没拆", "拆了吗", "商品", "好像没拆"],
    },
    "Have you opened or used it?": {True: ["I used it"], None: ["I haven't used it"]},
    "Is it boxed and sealed?": {False: ["it's not sealed"], None: ["it is boxed"]},
    "商品是否未拆封？": {None: ["没拆过", "拆了"]},
}


@pytest.mark.parametrize("question", FACTS)
def test_questions_of_fact(question):
    wanted = {text: value for value, texts in FACTS[question].items() for text in texts}
    assert {text: yes_or_no(text, question) for text in wanted} == wanted


async def test_an_echo_is_of_the_question_in_the_answers_language(desk):
    await desk.open("""
        fields: {opened: {type: boolean, ask: {en: "Opened or used?", zh: 拆封了吗？}}}
        routes: [{name: go, keywords: [退], do: [{reply: "{opened}"}]}]
    """)
    await desk.say("退")
    assert (await desk.say("没拆过")).reply == "false"


def test_amounts():
    wanted = {"twelve": 12, "Twenty-five": 25, "just one": 1, "I want two": 2, "十二个": 12, "二十": 20, "要两件吧": 2}
    wanted |= {"about 3": "3", "尾号1234": "1234"}
    bounds = ["more than 3", "less than 5", "at least 3", "3 or more", "up to 300", "3+", "5个以上", "至少3个", "20多"]
    wanted |= dict.fromkeys([*bounds, "the blue one", "二三个", "not 3"])
    assert {text: only_number(text) for text in wanted} == wanted


def test_options_in_a_sentence():
    wanted = {"I'll go with the red one, thanks": 1, "我想要黑色的那条": 2, "anything but the blue shirt": None}
    assert {text: read_option(["Blue shirt", "Red shirt", "黑色裤子"], text) for text in wanted} == wanted


def test_names_that_are_ruled_out():
    wanted = dict.fromkeys(["anything but the X", "other than X", "Y instead of the X", "除了X", "不是X"], True)
    wanted |= dict.fromkeys(["sorry but the X is broken", "I don't want the X", "是不是X"], False)
    assert {text: is_denied(text, text.index("X")) for text in wanted} == wanted


def test_a_space_beside_a_number_in_a_name_is_optional():
    names = {"plain": ("iPhone 15", "苹果15"), "pro": ("iPhone 15 Pro", "苹果15 Pro"), "a": ("X 1",), "b": ("X1",)}
    things = Entities("product", [Entity(*each) for each in names.items()])
    wanted = {"iphone15多少钱": "plain", "iPhone15 Pro": "pro", "苹果15pro": "pro", "苹果 15": "plain", "x1": "b"}
    assert {text: "".join(each for found in things.find(text) for each in found.ids) for text in wanted} == wanted
