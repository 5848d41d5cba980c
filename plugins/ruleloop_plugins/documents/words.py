"""What is indexed of a text, and what is looked for of a query.

English is stemmed. Chinese has no spaces, so it is indexed by characters and their pairs, which needs no dictionary.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from hashlib import blake2b
from operator import add
from typing import Any, NamedTuple

from tantivy import Filter, TextAnalyzer, TextAnalyzerBuilder, Tokenizer

from ruleloop import normalize

_QUERY_CHARACTERS = 4000

_UNSPACED = "\u3041-\u30fa\u30fc\u3400-\u9fff\uac00-\ud7a3\U00020000-\U0003ffff"
_RUN = re.compile(f"[{_UNSPACED}]+")
_WORD = re.compile(rf"\d+(?:\.\d+)+|[^\W_{_UNSPACED}]+")

# Words that ask or link, and say nothing of the subject. They are dropped from queries, never from the index.
_FILLERS = """a about after again all also am an and any anything are aren as at be because been before being but by can
cannot could couldn d did didn do does doesn doing don for from get gets getting give got had has have having he hello
her here hey hi him his how i if in into is isn it its just know let like ll m many me might much must my need no
nor not of ok okay on or our please re s shall she should so some something t tell than thank thanks that the their
them then there these they this those to too us ve very want wanted was wasn we were what whats when where whether
which while who whom whose why will with won wonder wondering would yes you your"""
_ENGLISH_FILLERS = frozenset(_FILLERS.split())
_CHINESE_FILLERS = re.compile(
    "(?:^|请问|你好|您好|谢谢|麻烦|告诉|知道|了解|咨询|问一?下|一下|一个|关于|[帮给]我|[我你他她它]们|怎么[样办]?|怎样|如何|为什么"
    "|什么时候|什么|多少|多久|多长时间|可不可以|能不能|是不是|有没有|可以|能否|是否|需要|应该|如果|现在|目前|还是|[这那哪][个些里儿样种]"
    "|有哪些|有什么|[的了吗呢吧啊呀嘛么我你您他她它是这那哪谁啥])[请能想要]*"
)


class Part(NamedTuple):
    """A word of a query, or one character of a word. A passage has it if it has any of its `terms`."""

    terms: tuple[str, ...]
    weight: float


def stemmer() -> TextAnalyzer:
    builder = TextAnalyzerBuilder(Tokenizer.whitespace())
    return builder.filter(Filter.ascii_fold()).filter(Filter.stemmer("english")).build()


def spaced(text: str) -> str:
    """A text's terms with spaces between them, for `stemmer` to read."""
    text = _folded(text)
    terms = _WORD.findall(text)
    for run in _RUN.findall(text):
        terms += run
        terms += map(add, run, run[1:])
    return " ".join(terms)


def parts_of(query: str, analyzer: TextAnalyzer) -> list[Part]:
    text = _folded(query[:_QUERY_CHARACTERS])
    words = " ".join(word for word in _WORD.findall(text) if word not in _ENGLISH_FILLERS)
    parts = [Part((stem,), 0.5 if stem.isdigit() else 1) for stem in dict.fromkeys(analyzer.analyze(words))]
    for run in dict.fromkeys(rest for whole in _RUN.findall(text) for rest in _CHINESE_FILLERS.sub(" ", whole).split()):
        pairs = [*map(add, run, run[1:])] or [run]
        parts += [Part(tuple(pairs[max(0, at - 1) : at + 1]), 0.5) for at in range(len(run))]
    return parts


def words_of(passage: Mapping[str, Any]) -> str:
    """What an encoder is given."""
    return f"{passage['heading']}\n{passage['text']}".strip()


def name_of(passage: Mapping[str, Any]) -> bytes:
    return short_digest(words_of(passage))


def short_digest(text: str) -> bytes:
    return blake2b(text.encode(), digest_size=16).digest()


def _folded(text: str) -> str:
    return normalize("NFKC", text).casefold().replace("\xad", "")
