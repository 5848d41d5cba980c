"""Values as the page shows them, as an author types them, and as YAML spells them."""

from __future__ import annotations

import json
import re
from contextlib import suppress
from typing import Any

from ruleloop.diagnostics import ProblemError
from ruleloop.ruleset.nodes import Node
from ruleloop.ruleset.reading.causes import slipped_colon
from ruleloop.ruleset.reading.drafts import Draft
from ruleloop.ruleset.reading.scalars import kind_of
from ruleloop.ruleset.reading.vocabulary import VALUE

_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")
_NEEDS_QUOTES = re.compile(r"^[^\w(]|:(?:\s|$)|\s#|\s$")
_NEEDS_QUOTES_IN_BRACKETS = re.compile(r"[,\[\]{}:，、]")


class Bare(str):
    """A number, date, boolean or null, with the digits that it was typed with."""

    __slots__ = ()


def value_of(node: Node) -> Any:
    if isinstance(node.content, dict):
        return {key: value_of(item) for key, item in node.items()}
    if isinstance(node.content, list):
        return [value_of(item) for item in node]
    return node.text if node.kind == "text" else Bare(node.text)


def text_of(node: Node) -> str:
    """Without the line break that ends a `|` or `>` block, which an edit puts back."""
    return node.text.rstrip("\n") if node.spelling.startswith(("|", ">")) else node.text


def shown_node(node: Node) -> str:
    return shown(text_of(node) if node.kind == "text" else value_of(node))


def shown(value: Any) -> str:
    """What `typed` reads back as this value: JSON where plain text would pass for something else."""
    is_plain = isinstance(value, str) and value == value.strip() and value[:1] not in '"' and type(typed(value)) is str
    return str(value) if is_plain else _json(value)


def typed(text: str) -> Any:
    """What an author means in a place where any kind of value may stand."""
    if text.startswith(("[", "{", '"')):
        with suppress(ValueError, RecursionError):
            return _with_bare_words(json.loads(text, parse_int=Bare, parse_float=Bare, parse_constant=str))
    return text if _looks_like_text(text) else Bare(text)


def inline(value: Any, style: str = "", *, in_brackets: bool = False) -> str:
    """On one line. Text keeps the quotes in `style` if it can, and gains some if it needs them."""
    if isinstance(value, dict):
        entries = (f"{inline(key, in_brackets=True)}: {inline(item, in_brackets=True)}" for key, item in value.items())
        return f"{{{', '.join(entries)}}}"
    if isinstance(value, list):
        return f"[{', '.join(inline(item, in_brackets=True) for item in value)}]"
    if isinstance(value, Bare):
        return value
    if style == '"' or not value or _UNPRINTABLE.search(value):
        return _UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", _json(value))
    is_misread = _NEEDS_QUOTES_IN_BRACKETS.search(value) if in_brackets else slipped_colon(value)
    if style != "'" and not is_misread and not _NEEDS_QUOTES.search(value) and _looks_like_text(value):
        return str(value)
    return "'{}'".format(value.replace("'", "''")) if style == "'" or re.search(r'["\\]', value) else _json(value)


def in_lines(value: Any) -> list[str]:
    """In block style."""
    if isinstance(value, list) and value:
        return [f"{' ' if at else '-'} {line}" for item in value for at, line in enumerate(in_lines(item))]
    if not (isinstance(value, dict) and value):
        return [inline(value)]
    lines = []
    for key, item in value.items():
        if item and isinstance(item, dict | list):
            lines += [f"{inline(key)}:", *(f"  {line}" for line in in_lines(item))]
        else:
            lines.append(f"{inline(key)}: {inline(item)}")
    return lines


def _looks_like_text(text: str) -> bool:
    try:
        return kind_of(Draft(text, "plain", (1, 1, 1)), VALUE) == "text"
    except ProblemError:
        return False


def _json(value: Any) -> str:
    if isinstance(value, dict):
        return f"{{{', '.join(f'{_json(key)}: {_json(item)}' for key, item in value.items())}}}"
    if isinstance(value, list):
        return f"[{', '.join(map(_json, value))}]"
    return str(value) if isinstance(value, Bare) else json.dumps(value, ensure_ascii=False)


def _with_bare_words(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _with_bare_words(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_bare_words(item) for item in value]
    return value if isinstance(value, str) else Bare(json.dumps(value))
