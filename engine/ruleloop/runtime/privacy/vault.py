"""A session's masked values. Each is stored once, beside the journal, whose records only refer to it."""

from __future__ import annotations

import json
from bisect import bisect_right
from collections import OrderedDict
from collections.abc import Iterable, Iterator, Mapping
from datetime import date
from decimal import Decimal
from hashlib import sha256
from itertools import islice
from typing import Any, TypeVar

from ahocorasick_rs import AhoCorasick, MatchKind
from msgspec import Raw, Struct, structs

from ruleloop.language import MASK, to_text
from ruleloop.runtime.privacy.spellings import Spellings, is_telling, stands_alone
from ruleloop.runtime.storing.codec import decode, encode
from ruleloop.stores import Belonging, Record, Store, of_session

T = TypeVar("T")

_KEY = "masked "
_REFERENCE = '{"$":["masked",'
_read_json = json.JSONDecoder().raw_decode

# The large vaults used last, by session, so that a turn need not read and index each value again.
_recent: OrderedDict[str, Vault] = OrderedDict()
_MOST_RECENT = 64
_LARGE = 32


class Vault:
    """Holds each value as the texts that spell it. `stored` pairs those in the store with the record that they came in.

    A boolean has no telling text, so only its name hides it: see `veils`.
    """

    def __init__(self, stored: Iterable[tuple[str, int]] | dict[str, int] = ()) -> None:
        self._records = dict(stored)
        self._texts = list(self._records)
        self._known = set(self._texts)
        self._batches: list[_Batch] = []
        # Each row holds a digest of the one before, so the last vouches for them all.
        self._last_row = ""
        self._last_part: Vault | None = None

    @classmethod
    async def of(cls, store: Store, session: str) -> Vault:
        recent = _recent.pop(session, None)
        vault = recent._stored_part() if recent else None
        if vault is None or not await vault._is_current(store, session):
            rows = [row for _, row in sorted((await store.belongings(of_session(session), _KEY)).items())]
            vault = cls(decode(row.encode())[:2] for row in rows)
            vault._last_row = rows[-1] if rows else ""
        if len(vault._texts) >= _LARGE:
            _recent[session] = vault
            if len(_recent) > _MOST_RECENT:
                _recent.popitem(last=False)
        return vault

    def _stored_part(self) -> Vault:
        part = Vault(self._records)
        part._last_row = self._last_row
        part._borrow_batches(self)
        return part

    def _borrow_batches(self, other: Vault) -> None:
        """The stored values of one must begin with those of the other."""
        shared = min(len(self._records), len(other._records))
        self._batches = [batch for batch in other._batches if batch.end <= shared]

    async def _is_current(self, store: Store, session: str) -> bool:
        owner, last, following = of_session(session), _key(len(self._records) - 1), _key(len(self._records))
        is_intact = await store.belongings(owner, last) == {last: self._last_row}
        return is_intact and not await store.belongings(owner, following)

    def as_of(self, record: int) -> Vault:
        """What was known when the record with that number was written."""
        count = bisect_right(self._texts, record, hi=len(self._records), key=self._records.__getitem__)
        part = Vault(dict(islice(self._records.items(), count)))
        if self._last_part:
            part._borrow_batches(self._last_part)
        part._indexed()  # Before anything is added, so that the next turn's part can borrow it.
        self._last_part = part
        return part

    def __bool__(self) -> bool:
        return bool(self._texts)

    def add(self, value: Any) -> None:
        for text in _texts_of(value):
            if text not in self._known:
                self._known.add(text)
                self._texts.append(text)

    def take_new(self, session: str, record: int) -> list[Belonging]:
        """The values that are not in the store yet, to be written with the record of that number."""
        new = []
        for text in self._texts[len(self._records) :]:
            self._last_row = _json([text, record, sha256(self._last_row.encode()).hexdigest()[:32]])
            new.append(Belonging(of_session(session), _key(len(self._records)), self._last_row))
            self._records[text] = record
        return new

    def star(self, text: str) -> str:
        """A text with a star for each character of a masked value."""
        return starred(text, self._spans(text)) if self._texts else text

    def veil(self, value: Any) -> Any:
        """A value as an explanation may show it."""
        if isinstance(value, Mapping):
            return {self.star(key): self.veil(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.veil(item) for item in value]
        if not self._known.isdisjoint(_texts_of(value)):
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
            reference, end = _read_json(body, start)
            pieces.append(body[done:start])
            pieces += (part if type(part) is str else _in_json(self._texts[part]) for part in reference["$"][1])
            done = end
        return record._replace(body="".join([*pieces, body[done:]])) if pieces else record

    def _refer(self, data: Raw) -> Raw:
        """Cut the JSON text itself, so that it is put together again exactly, wherever in it a value stood."""
        text = bytes(data).decode()
        # A tool may give a value back in a spelling of its own.
        respelt = (text[start:end] for start, end in self._spans(text))
        self.add([spelling for spelling in respelt if _in_json(spelling) == spelling])
        parts: list[str | int] = []
        done = 0
        hits = (hit for batch in self._indexed() for hit in batch.find_in_json(text))
        for number, start, end in sorted(hits, key=lambda hit: (hit[1], -hit[2])):
            # Cutting the 7 out of 2027 would only tell what it is.
            if start >= done and (is_telling(self._texts[number]) or stands_alone(text, start, end)):
                parts += text[done:start], number
                done = end
        return Raw(f"{_REFERENCE}{_json([*parts, text[done:]])}]}}".encode()) if parts else data

    def _spans(self, text: str) -> list[tuple[int, int]]:
        return [span for batch in self._indexed() for span in batch.spellings.spans(text)]

    def _indexed(self) -> list[_Batch]:
        """New values take in only the batches that are no bigger, so a loop that adds one a round stays cheap."""
        batches, end = self._batches, len(self._texts)
        start = batches[-1].end if batches else 0
        if start < end:
            while batches and start - batches[-1].start <= end - start:
                start = batches.pop().start
            batches.append(_Batch(self._texts[start:], start))
        return batches


class _Batch:
    """Finds the values at some positions of a vault."""

    def __init__(self, texts: list[str], start: int) -> None:
        self.start, self.end = start, start + len(texts)
        self.spellings = Spellings(texts)
        self._needles = AhoCorasick(list(map(_in_json, texts)), MatchKind.LeftmostLongest, store_patterns=False)

    def find_in_json(self, text: str) -> list[tuple[int, int, int]]:
        return [(self.start + number, start, end) for number, start, end in self._needles.find_matches_as_indexes(text)]


def drop_from_memory(sessions: Iterable[str]) -> None:
    for session in sessions:
        _recent.pop(session, None)


def refers_to_vault(record: Record) -> bool:
    return _REFERENCE in record.body


def starred(text: str, spans: list[tuple[int, int]]) -> str:
    if not spans:
        return text
    characters = list(text)
    for start, end in spans:
        characters[start:end] = "*" * (end - start)
    return "".join(characters)


def _key(position: int) -> str:
    return f"{_KEY}{position:09}"


def _json(value: Any) -> str:
    return bytes(encode(value)).decode()


def _in_json(text: str) -> str:
    return _json(text)[1:-1]


def _texts_of(value: Any) -> Iterator[str]:
    """How each single value within a value is spelt, in the journal and in a reply."""
    if isinstance(value, Mapping | list):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _texts_of(item)
    elif value not in (None, "") and not isinstance(value, bool):
        if isinstance(value, date | Decimal):
            yield value.isoformat() if isinstance(value, date) else _json(value)
        yield to_text(value)
