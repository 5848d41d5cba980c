"""Reads a file or standard input a line at a time, as the lines arrive."""

from __future__ import annotations

import asyncio
import json
import sys
from codecs import BOM_UTF8
from collections import Counter
from collections.abc import AsyncIterator, Iterator
from concurrent.futures import Future
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from threading import Thread
from typing import Annotated, Any, BinaryIO, NoReturn

import typer

from ruleloop import limits
from ruleloop.errors import MessageError

STDIN = "-"

MessagesFile = Annotated[str, typer.Argument(metavar="FILE", help="Messages as JSON Lines, or - for standard input.")]

_CHUNK_BYTES = 1 << 16


@dataclass(frozen=True, slots=True)
class Line:
    """A line that isn't blank. Reading a bad one raises `MessageError`."""

    number: int
    content: bytes

    def text(self) -> str:
        if len(self.content) > limits.LINE_BYTES:
            raise MessageError(f"This line is longer than the limit of {limits.LINE_BYTES:,} bytes.")
        try:
            return self.content.decode()
        except UnicodeDecodeError:
            raise MessageError("This line is not UTF-8. Save the file with that encoding.") from None

    def json(self) -> dict[str, Any]:
        try:
            value = _decode(self.text())
        except json.JSONDecodeError as error:
            cause = f"{error.msg.removesuffix(' at')} at column {error.colno}"
            raise MessageError(f"This line is not JSON: {cause}. Write one whole object on each line.") from None
        except (ValueError, ArithmeticError):
            raise MessageError("A number on this line is too big.") from None
        except RecursionError:
            _refuse_depth()
        if not isinstance(value, dict):
            raise MessageError('This line is not a JSON object. Write it as {"name": value}.')
        if self.content.count(b"[") + self.content.count(b"{") > limits.NESTING:
            _check_depth(value)
        return value


def read_lines(file: str) -> Iterator[Line]:
    return (line for lines in _arrivals(_open(file)) for line in lines)


def await_lines(file: str) -> AsyncIterator[Line]:
    """`read_lines`, without blocking the event loop."""

    async def lines(arrivals: Iterator[list[Line]]) -> AsyncIterator[Line]:
        while arrived := await _next_in_thread(arrivals):
            for line in arrived:
                yield line

    return lines(_arrivals(_open(file)))


def count_lines(file: str) -> int | None:
    """None for a stream, which can be read only once."""
    return sum(map(len, _arrivals(_open(file)))) if file != STDIN and Path(file).is_file() else None


def _open(file: str) -> BinaryIO:
    # Unbuffered, since a thread that waits on a buffer holds its lock, and Python could then not exit.
    if file == STDIN:
        return open(sys.stdin.fileno(), "rb", buffering=0, closefd=False)
    return Path(file).open("rb", buffering=0)


def _arrivals(stream: BinaryIO) -> Iterator[list[Line]]:
    """The lines that each read completes. Of one that is too long, only enough is kept to tell so."""
    count, unfinished = 0, bytearray()
    with stream:
        while (chunk := stream.read(_CHUNK_BYTES)) or unfinished:
            *ends, rest = (chunk or b"\n").split(b"\n")
            if ends:
                ends[0], unfinished = bytes(unfinished) + ends[0], bytearray()
                contents = enumerate((end.removeprefix(BOM_UTF8).removesuffix(b"\r") for end in ends), count + 1)
                count += len(ends)
                if lines := [Line(*each) for each in contents if each[1].strip() or len(each[1]) > limits.LINE_BYTES]:
                    yield lines
            if not chunk:
                return
            if len(unfinished) <= limits.LINE_BYTES + _CHUNK_BYTES:
                unfinished += rest


def _next_in_thread(arrivals: Iterator[list[Line]]) -> asyncio.Future[list[Line]]:
    """In a daemon thread, since `asyncio.to_thread` would keep the process waiting for input after Ctrl-C."""
    future: Future[list[Line]] = Future()
    future.set_running_or_notify_cancel()

    def read() -> None:
        try:
            future.set_result(next(arrivals, []))
        except OSError as error:
            future.set_exception(error)

    Thread(target=read, daemon=True).start()
    return asyncio.wrap_future(future)


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(value := dict(pairs)) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise MessageError(f'This line has the key "{key[:100]}" twice. Remove one.')
    return value


def _refuse_constant(constant: str) -> NoReturn:
    raise MessageError(f"This line has {constant}, which is not a number. Write null for a missing value.")


def _refuse_depth() -> NoReturn:
    raise MessageError(f"This line is nested deeper than the limit of {limits.NESTING} levels.")


def _check_depth(value: dict[str, Any]) -> None:
    level: list[Any] = [value]
    for _ in range(limits.NESTING):
        parts = (part for whole in level for part in (whole.values() if isinstance(whole, dict) else whole))
        level = [part for part in parts if isinstance(part, dict | list)]
    if level:
        _refuse_depth()


_decode = json.JSONDecoder(parse_float=Decimal, parse_constant=_refuse_constant, object_pairs_hook=_object).decode
