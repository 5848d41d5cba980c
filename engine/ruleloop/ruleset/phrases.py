"""All that the engine itself says and listens for."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from ruleloop.ruleset.steps import Wording

SAYS = {
    "not_understood": {"en": "I didn't get that.", "zh": "抱歉，我没听明白。"},
    "yes_or_no": {"en": "Please answer yes or no.", "zh": "请回答“是”或“否”。"},
    "which": {"en": "Which one do you mean?", "zh": "请问您指的是哪一个？"},
    "what_time": {"en": "I need a time of day too, such as 3pm.", "zh": "还需要具体时间，例如下午三点。"},
    "hand_over": {"en": "Let me pass you to a person who can help.", "zh": "我为您转接人工客服。"},
    "blocked": {"en": "Sorry, I can't help with that.", "zh": "抱歉，我无法处理这个请求。"},
    "slow_down": {"en": "Please try again later.", "zh": "请稍后再试。"},
    "cancelled": {"en": "OK, I've stopped.", "zh": "好的，已停止办理。"},
    "remember": {"en": "Shall I remember this for next time?", "zh": "需要我记住这一点，下次继续使用吗？"},
    "remembered": {"en": "I'll remember that.", "zh": "好的，我记住了。"},
    "not_remembered": {"en": "OK, I won't remember it.", "zh": "好的，我不会记住。"},
    "goodbye": {"en": "Glad to help.", "zh": "很高兴为您服务。"},
    "paused": {"en": "This is on hold for now.", "zh": "此事项已暂停，请稍候。"},
}

HEARS = {
    "yes": (
        *("yes", "y", "yeah", "yep", "yes please", "ok", "okay", "sure", "confirm", "confirmed", "go ahead"),
        *("yes, please", "yes, thanks", "ok, thanks", "yes, go ahead", "sure, go ahead", "please do"),
        *("嗯", "嗯嗯", "好啊", "可以的", "没问题", "好的,谢谢"),
        *("是", "是的", "对", "对的", "好", "好的", "可以", "行", "确认", "确定", "同意"),
    ),
    "no": (
        *("no", "n", "nope", "no thanks", "no thank you", "don't", "do not"),
        *("否", "不", "不是", "不对", "不要", "不用", "不用了", "不行", "不了", "不同意"),
    ),
    "cancel": ("cancel", "stop", "never mind", "nevermind", "forget it", "取消", "算了", "停止"),
}


@dataclass(frozen=True, slots=True)
class Phrases:
    """The defaults above, with the ruleset's `phrases` laid over them."""

    says: Mapping[str, Wording]
    hears: Mapping[str, tuple[str, ...]]
