"""Data goes to standard output, and all else to standard error. Text is never read as markup or terminal commands."""

from __future__ import annotations

import json
import logging
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from contextvars import ContextVar
from typing import Any, TextIO

import typer

# What a terminal would obey or reorder, and what some readers take for the end of a line.
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")

_encode = json.JSONEncoder(ensure_ascii=False).encode
_stdout: ContextVar[TextIO] = ContextVar("stdout")


@contextmanager
def reserved_stdout() -> Iterator[None]:
    """Keep standard output for data: what a plugin prints goes to standard error."""
    token = _stdout.set(sys.stdout)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        _stdout.reset(token)


def stdout() -> TextIO:
    return _stdout.get(sys.stdout)


def show(text: str, **style: Any) -> None:
    """A line of data. `style` is that of `typer.style`, and applies only on a terminal."""
    _write(stdout(), text, style)


def show_json(value: Any) -> None:
    _write(stdout(), as_json(value), {})


def note(text: str) -> None:
    _write(sys.stderr, text, {"dim": True})


def complain(text: str) -> None:
    _write(sys.stderr, text, {})


def as_json(value: Any) -> str:
    """JSON on one line."""
    return _escaped(_encode(value))


def _escaped(text: str) -> str:
    return _CONTROLS.sub(lambda control: f"\\u{ord(control[0]):04x}", text)


def _write(stream: TextIO, text: str, style: dict[str, Any]) -> None:
    if stream.isatty():
        text = _escaped(text.replace("\r\n", "\n"))
        if style and not os.environ.get("NO_COLOR"):
            text = typer.style(text, **style)
    stream.write(text + "\n")
    stream.flush()


def start_logging(level: int) -> None:
    logger = logging.getLogger("ruleloop")
    logger.setLevel(level)
    logger.handlers = [logging.StreamHandler(sys.stderr)]
