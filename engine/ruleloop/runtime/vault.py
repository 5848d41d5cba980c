"""A session's masked values. Each is stored once, beside the journal, whose records only refer to it."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any, TypeVar

from msgspec import Raw, Struct, structs

from ruleloop.language import MASK, to_text
from ruleloop.runtime.codec import decode, encode
from ruleloop.stores import Belonging, Record, Store, of_session
from ruleloop.text import TermMatcher, fold

T = TypeVar("T")

_KEY = "masked "
_REFERENCE = '{"$":["masked",'
# Starring every "1" or "no" would garble a reply. A long value is starred even inside a longer word.
_SHORTEST_STARRED = 3
_SHORTEST_INSIDE_A_WORD = 6


class Vault:
    def __init__(self, values: list[Any] | None = None) -> None:
        self._values = values or []
        self._known = set(self._values)
        self._stored = len(self._values)
        self._forms: _Forms | None = None

    @classmethod
    async def of(cls, store: Store, session: str) -> Vault:
        kept = await store.belongings(of_session(session), _KEY)
        return cls([decode(kept[key].encode()) for key in sorted(kept)])

    def __bool__(self) -> bool:
        return bool(self._values)

    def add(self, value: Any) -> None:
        for leaf in _leaves(value):
            if leaf not in self._known:
                self._known.add(leaf)
                self._values.append(leaf)
                self._forms = None

    def take_new(self, session: str) -> list[Belonging]:
        """The values that are not in the store yet."""
        new, self._stored = range(self._stored, len(self._values)), len(self._values)
        return [Belonging(of_session(session), f"{_KEY}{at:09}", _json(self._values[at])) for at in new]

    def star(self, text: str) -> str:
        """A text with a star for each character of a masked value."""
        if not self._values:
            return text
        forms = self._spelt()
        for long in forms.long:
            text = text.replace(long, "*" * len(long))
        return starred(text, [(start, end) for _, start, end in forms.matcher.find(text)])

    def veil(self, value: Any) -> Any:
        """A value as an explanation may show it."""
        if isinstance(value, Mapping):
            return {self.star(key): self.veil(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.veil(item) for item in value]
        if not isinstance(value, bool) and value in self._known:
            return MASK
        return self.star(value) if isinstance(value, str) else value

    def conceal(self, part: T) -> T:
        """A part of a commit, with references in place of masked values."""
        concealed: Any = part
        if isinstance(part, Raw):
            concealed = self._refer(part)
        elif isinstance(part, Struct):
            changes = {name: self.conceal(getattr(part, name)) for name in part.__struct_fields__}
            if changes.get("detail"):
                changes["detail"] = self.star(changes["detail"])
            concealed = structs.replace(part, **changes)
        elif isinstance(part, dict):
            concealed = {key: self.conceal(item) for key, item in part.items()}
        elif isinstance(part, list | tuple):
            concealed = [self.conceal(item) for item in part]
        return concealed  # type: ignore[no-any-return]

    def reveal(self, record: Record) -> Record:
        """A record as it was before `conceal`. Text cannot forge a reference, since its quotes are escaped."""
        body, pieces, done = record.body, [], 0
        while (start := body.find(_REFERENCE, done)) >= 0:
            reference, end = json.JSONDecoder().raw_decode(body, start)
            parts = reference["$"][1]
            pieces += [
                body[done:start],
                *(part if type(part) is str else _needle(self._values[part]) for part in parts),
            ]
            done = end
        return record._replace(body="".join([*pieces, body[done:]])) if pieces else record

    def _refer(self, data: Raw) -> Raw:
        """Cut the JSON text itself, so that it is put together again exactly, wherever in it a value stood."""
        forms = self._spelt()
        parts: list[Any] = forms.needles.split(bytes(data).decode())
        if len(parts) == 1:
            return data
        parts[1::2] = map(forms.positions.__getitem__, parts[1::2])
        return Raw(f"{_REFERENCE}{_json(parts)}]}}".encode())

    def _spelt(self) -> _Forms:
        self._forms = self._forms or _Forms(self._values)
        return self._forms


class _Forms:
    """The values as they stand in JSON, and in text."""

    def __init__(self, values: list[Any]) -> None:
        self.positions = {_needle(value): position for position, value in enumerate(values)}
        self.needles = re.compile(f"({'|'.join(map(re.escape, sorted(self.positions, key=len, reverse=True)))})")
        texts = sorted(map(to_text, values), key=len, reverse=True)
        self.long = [text for text in texts if len(text) >= _SHORTEST_INSIDE_A_WORD]
        self.matcher = TermMatcher([text for text in texts if len(fold(text).strip()) >= _SHORTEST_STARRED])


def refers_to_vault(record: Record) -> bool:
    return _REFERENCE in record.body


def starred(text: str, spans: list[tuple[int, int]]) -> str:
    if not spans:
        return text
    characters = list(text)
    for start, end in spans:
        characters[start:end] = "*" * (end - start)
    return "".join(characters)


def _json(value: Any) -> str:
    return bytes(encode(value)).decode()


def _needle(value: Any) -> str:
    return _json(value)[1:-1] if isinstance(value, str) else _json(value)


def _leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, Mapping | list):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _leaves(item)
    elif value not in (None, "") and not isinstance(value, bool):
        yield value
