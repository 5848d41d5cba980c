"""Reads a file or standard input a line at a time, as the lines arrive."""

from __future__ import annotations

import asyncio
import sys
from codecs import BOM_UTF8
from collections.abc import AsyncIterator, Iterator
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path
from threading import Thread
from typing import Annotated, Any, BinaryIO

import typer

from ruleloop import limits
from ruleloop.errors import MessageError
from ruleloop.objects import read_object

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
        return read_object(self.text(), "This line")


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
