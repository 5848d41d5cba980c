"""The `lookup` action: the row of a CSV, Excel or JSON file that has a given key."""

from __future__ import annotations

import asyncio
import json
import re
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import ruleloop
from ruleloop import Call, Files, Problem, ProblemError, Signature, ToolError, normalize

Record = dict[str, Any]

_ZERO_FRACTION = re.compile(r"(-?\d+)\.0+")
_SETTINGS = ("file", "key", "sheet", "encoding", "text")


@dataclass(frozen=True)
class Settings:
    file: str
    key: str
    sheet: str | None
    encoding: str | None
    text: tuple[str, ...]

    @classmethod
    def of(cls, config: Mapping[str, Any]) -> Settings:
        sheet = str(config["sheet"]) if "sheet" in config else None
        return cls(config["file"], config["key"], sheet, config.get("encoding"), tuple(config.get("text", ())))


class Index(NamedTuple):
    columns: list[str]
    records: dict[str, Record]


class Source:
    """A tool's file, which is read again when it has changed."""

    def __init__(self, settings: Settings, files: Files) -> None:
        self._settings = settings
        self._files = files
        self._path = files.folder / settings.file
        self._lock = asyncio.Lock()
        self._index: Index | ProblemError | None = None
        self._stamp: tuple[int, ...] = ()

    async def find(self, arguments: Mapping[str, Any]) -> Record:
        column = self._settings.key
        key = arguments[column]
        record = (await self._current()).records.get(_normal(key))
        if record is None:
            raise ToolError("not_found", f"No row of {self._settings.file} has that {column}.")
        # A key is text in the file, but whoever asks by number compares the answer with that number.
        return {**record} if isinstance(key, str) else {**record, column: key}

    async def _current(self) -> Index:
        async with self._lock:
            stamp = self._stat()
            if self._index is None or stamp != self._stamp:
                try:
                    self._index = await asyncio.to_thread(_read, self._settings, self._files)
                except ProblemError as error:
                    self._index = error
                self._stamp = stamp
        if isinstance(self._index, ProblemError):
            raise ToolError("bad_file", str(self._index))
        return self._index

    def _stat(self) -> tuple[int, ...]:
        try:
            status = self._path.stat()
        except OSError:
            return ()
        return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


class Lookup:
    name = "lookup"
    blocking = False
    sees_caller = False
    # It reads only the ruleset's own files, so tests run it as it is.
    needs_mock = False

    def describe(self, config: Mapping[str, Any], files: Files) -> Signature:
        if problems := list(_config_problems(config)):
            raise ProblemError(*problems)
        settings = Settings.of(config)
        try:
            columns = _read(settings, files).columns
        except ProblemError as error:
            raise ProblemError(*(replace(each, path=each.path or ("file",)) for each in error.problems)) from None
        key = {settings.key: {"type": ["string", "number"]}}
        parameters = {"type": "object", "properties": key, "required": [settings.key], "additionalProperties": False}
        # Types are left open: the ruleset's `fields` say what each column means.
        returns = {"type": "object", "properties": {name: {} for name in columns}, "additionalProperties": not columns}
        return Signature(parameters, returns, repeatable=True)

    def connect(self, config: Mapping[str, Any], files: Files) -> AbstractAsyncContextManager[Source]:
        return nullcontext(Source(Settings.of(config), files))

    def bind(self, arguments: Mapping[str, Any], call: Call) -> Callable[[], Awaitable[Record]]:
        return partial(call.client.find, arguments)


def _config_problems(config: Mapping[str, Any]) -> Iterator[Problem]:
    for name, value in config.items():
        if name not in _SETTINGS:
            hint = ruleloop.did_you_mean(name, _SETTINGS, f"Its settings are {', '.join(_SETTINGS)}.")
            yield Problem("unknown-key", f'"lookup" has no setting called "{name}".', hint, path=(name,))
        elif name == "text":
            if not isinstance(value, list) or not all(isinstance(column, str) for column in value):
                yield Problem("bad-config", '"text" takes a list of columns.', "As in `text: [zip]`.", path=(name,))
        elif not isinstance(value, str | int if name == "sheet" else str):
            yield Problem("bad-config", f'"{name}" takes text.', "Put it in quotes.", path=(name,))
    for name in ("file", "key"):
        if name not in config:
            yield Problem("missing-key", f'"lookup" needs a "{name}".', "As in `config: {file: orders.csv, key: id}`.")


def _read(settings: Settings, files: Files) -> Index:
    return _indexer(settings, files.folder)(files.read(settings.file))


@lru_cache(maxsize=64)
def _indexer(settings: Settings, folder: Path) -> Callable[[bytes], Index]:
    """Remembers a file's latest version alone, so that the first call, and each test, finds what loading has read."""
    return lru_cache(maxsize=1)(partial(_indexed, settings))


def _indexed(settings: Settings, data: bytes) -> Index:
    file, key = settings.file, settings.key
    if file.lower().endswith(".json"):
        columns, found = _json_records(data, file, key)
    else:
        columns, found = ruleloop.read_records(
            data, file, key, text=settings.text, sheet=settings.sheet, encoding=settings.encoding
        )
    addresses: dict[str, str] = {}
    for address, record in found.items():
        first = addresses.setdefault(_normal(record[key]), address)
        if first != address:
            message = f'{file} has the {key} "{record[key]}" twice: at {first} and at {address}.'
            raise ProblemError(Problem("duplicate-key", message, "Remove one, or use a column that tells rows apart."))
    return Index(columns, {value: found[address] for value, address in addresses.items()})


def _json_records(data: bytes, file: str, key: str) -> tuple[list[str], dict[str, Record]]:
    records = {}
    for number, (name, item) in enumerate(_json_items(data, file), 1):
        if not isinstance(item, dict):
            raise _bad_json(f"Item {number} of {file} is not an object.")
        record = records[f"item {number}"] = item if name is None else {key: name, **item}
        if type(record.get(key)) not in (str, int, Decimal):
            hint = ruleloop.did_you_mean(key, record.keys() - {key}, "Give every item its key, as text or a number.")
            raise ProblemError(
                Problem("unknown-column", f'Item {number} of {file} has no "{key}".', hint, path=("key",))
            )
    return list(dict.fromkeys(name for record in records.values() for name in record)), records


def _json_items(data: bytes, file: str) -> list[tuple[str | None, Any]]:
    """The items of a list or an object, the latter with their names."""

    def without_repeats(pairs: list[tuple[str, Any]]) -> Record:
        record: Record = {}
        for name, value in pairs:
            if name in record:
                raise ProblemError(Problem("duplicate-key", f'An object in {file} has "{name}" twice.', "Remove one."))
            record[name] = value
        return record

    def refuse(constant: str) -> None:
        raise ValueError(f"{constant} is not a number")

    try:
        items = json.loads(data, parse_float=Decimal, parse_constant=refuse, object_pairs_hook=without_repeats)
    except (ValueError, ArithmeticError, RecursionError) as error:
        raise _bad_json(f"{file} is not JSON in UTF-8: {error}.") from None
    if isinstance(items, list):
        return [(None, item) for item in items]
    if isinstance(items, dict):
        return list(items.items())
    raise _bad_json(f"{file} holds a single value.")


def _bad_json(message: str) -> ProblemError:
    return ProblemError(Problem("bad-json", message, "It should hold a list of objects, or an object of objects."))


def _normal(key: object) -> str:
    """1001, 1001.0 and " １００１" are one key. "007" and "7" are two."""
    text = normalize("NFKC", str(key)).strip()
    return whole[1] if (whole := _ZERO_FRACTION.fullmatch(text)) else text
