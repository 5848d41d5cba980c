"""`{secret('name')}` in a config: checked at load, read at a call, and scrubbed from whatever comes back."""

from __future__ import annotations

import json
import logging
import os
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from typing import Any
from urllib.parse import urlsplit

from ruleloop.diagnostics import Problem, ProblemError
from ruleloop.errors import ToolError

SCRUBBED = "[secret]"

_Path = tuple[str | int, ...]

_SECRET = re.compile(r"""\{\s*(?i:secret)\s*\(\s*(['"])(?P<name>[A-Za-z0-9_-]+)\1\s*\)\s*\}""")
_BRACES = re.compile(r"\{\{[^{}]*\}\}|\$?\{[^{}]*\}")
# A call, a key, an index or arithmetic. A bare `{name}`, JSON and a pattern's `{2,3}` are the action's business.
_COMPUTES = re.compile(r"\$|\{+\s*[^\W\d]\w*(\s*[(（\[+*/]|\.\w|\s+[-%]\s)")
_MEANS_SECRET = re.compile(r"\{\s*secrets?\s*[(（.:\[]", re.IGNORECASE)
_BARE_SECRET = re.compile(r"""\bsecret\(['"][\w-]+['"]\)""")
_DEFAULT_PORTS = {"http": 80, "https": 443}


class Secret(str):
    """A config's text, as written, that names at least one secret. It never holds a secret's value."""

    __slots__ = ()

    def fill(self, value_of: Callable[[str], str]) -> str:
        """The text with each secret replaced by `value_of` its name, which is given as in the environment."""
        return _SECRET.sub(lambda match: value_of(match["name"].upper().replace("-", "_")), self)


def find_secrets(config: Mapping[str, Any]) -> dict[str, Any]:
    """Mark the texts that name a secret, and refuse any other attempt to compute."""
    problems: list[Problem] = []

    def read(text: str, path: _Path) -> str:
        def braces(match: re.Match[str]) -> str:
            written = match[0]
            if _SECRET.fullmatch(written):
                return written
            if _MEANS_SECRET.search(written):
                code, message = "bad-secret", f"{written} does not name a secret."
                hint = "Write it as {secret('name')}, with English letters, digits, _ or - in the name."
            elif not _COMPUTES.match(written):
                return written
            elif written.startswith("{{"):
                return written[1:-1]
            else:
                code, message = "computed-config", f"A config is constant, so {written} cannot be worked out."
                hint = "Pass values in \"with\", and secrets as {secret('name')}. Double the braces to keep the text."
            problems.append(Problem(code, message, hint, match.start(), match.end(), path))
            return written

        found = len(problems)
        constant = _BRACES.sub(braces, text)
        if len(problems) == found and _MEANS_SECRET.search(_SECRET.sub("", text)):
            problems.append(Problem("bad-secret", "This secret has no closing brace.", "Add the }.", path=path))
        if len(problems) == found and (bare := _BARE_SECRET.search(_SECRET.sub("", text))):
            hint = f'Put it in braces and quotes: "{{{bare[0]}}}".'
            problems.append(Problem("bad-secret", f"{bare[0]} would be sent as these very words.", hint, path=path))
        return Secret(constant) if _SECRET.search(constant) else constant

    def walk(value: Any, path: _Path) -> Any:
        if isinstance(value, Mapping):
            return {key: walk(item, (*path, key)) for key, item in value.items()}
        if isinstance(value, list):
            return [walk(item, (*path, index)) for index, item in enumerate(value)]
        return read(value, path) if isinstance(value, str) else value

    marked: dict[str, Any] = walk(config, ())
    if problems:
        raise ProblemError(*problems)
    return marked


class _SecretConfig(dict[str, Any]):
    """A config that holds the values of the secrets called `names`."""

    __slots__ = ("names",)
    names: tuple[str, ...]

    def __repr__(self) -> str:
        return f"<config with secrets: {', '.join(self)}>"


@dataclass(slots=True, repr=False)
class Revealed:
    """A config with its secrets read, and the means to take them out of what comes back."""

    config: dict[str, Any]
    spellings: re.Pattern[str] | None = None

    def scrub(self, value: Any) -> Any:
        """A text or a JSON value, with the secrets replaced in its keys too. Scrub before clipping."""
        if self.spellings is None:
            return value
        if isinstance(value, str):
            return self.spellings.sub(SCRUBBED, value)
        if isinstance(value, Mapping):
            return {self.scrub(key): self.scrub(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.scrub(item) for item in value]
        if type(value) in (int, float, Decimal) and self.spellings.fullmatch(str(value)):
            return SCRUBBED
        return value


def reveal(config: Mapping[str, Any]) -> Revealed:
    """Read the secrets that `find_secrets` marked. The config is a copy, so an action cannot change the ruleset's."""
    values: dict[str, str] = {}
    filled = {key: _filled(value, values) for key, value in config.items()}
    if not values:
        return Revealed(filled)
    secret_config = _SecretConfig(filled)
    secret_config.names = tuple(values)
    _LOGS.hide(frozenset(values.values()))
    return Revealed(secret_config, _spellings(frozenset(values.values())))


def check_host(config: Mapping[str, Any], url: str) -> None:
    """Raise `ToolError` unless every secret in `call.config` may be sent to this URL's host."""
    for name in config.names if isinstance(config, _SecretConfig) else ():
        variable = f"RULELOOP_HOSTS_{name}"
        if not any(_is_host_of(entry.strip(), url) for entry in os.environ.get(variable, "").split(",")):
            host = urlsplit(url).netloc.rpartition("@")[2]
            raise ToolError("host_not_allowed", f"A secret may not go to {host}, which is not listed in {variable}.")


def _is_host_of(entry: str, url: str) -> bool:
    try:
        allowed, target = urlsplit(f"//{entry}"), urlsplit(url)
        port_fits = allowed.port in (None, target.port or _DEFAULT_PORTS.get(target.scheme))
    except ValueError:
        return False
    return bool(allowed.hostname) and allowed.hostname == target.hostname and port_fits


def _filled(value: Any, values: dict[str, str]) -> Any:
    if isinstance(value, Secret):
        return value.fill(lambda name: values.setdefault(name, _read(name)))
    if isinstance(value, dict):
        return {key: _filled(item, values) for key, item in value.items()}
    if isinstance(value, list):
        return [_filled(item, values) for item in value]
    return value


def _read(name: str) -> str:
    variable = f"RULELOOP_SECRET_{name}"
    # A secret mounted from a file usually ends in a newline.
    if value := os.environ.get(variable, "").strip():
        return value
    raise ToolError("secret_missing", f"The environment variable {variable} is not set.")


@lru_cache(maxsize=256)
def _spellings(values: frozenset[str]) -> re.Pattern[str]:
    """Encoders differ on which characters they escape, so each character may be spelt in any way."""
    longest_first = sorted(values, key=len, reverse=True)
    return re.compile("|".join("".join(map(_character_spellings, value)) for value in longest_first))


def _character_spellings(character: str) -> str:
    in_url = "".join(f"%(?:25)?{byte:02x}" for byte in os.fsencode(character))
    units = character.encode("utf-16-be", "surrogatepass").hex(" ", 2).split()
    in_json = "".join(rf"\\{{1,2}}u{unit}" for unit in units)
    literal = {character, json.dumps(character)[1:-1], *{"/": ["\\/"], "'": ["\\'"], " ": ["+"]}.get(character, [])}
    return f"(?:(?i:{in_url}|{in_json})|{'|'.join(map(re.escape, sorted(literal, key=len, reverse=True)))})"


class _LogScrubber:
    """Scrubs the records of every `logging` logger, since libraries such as httpx log whole URLs."""

    def __init__(self) -> None:
        self._values: frozenset[str] = frozenset()
        self._make_record: Callable[..., logging.LogRecord] = logging.LogRecord

    def hide(self, values: frozenset[str]) -> None:
        first = not self._values
        self._values |= values
        if first:
            self._make_record = logging.getLogRecordFactory()
            logging.setLogRecordFactory(self._scrubbed_record)

    def _scrubbed_record(self, *args: Any, **kwargs: Any) -> logging.LogRecord:
        record, spellings = self._make_record(*args, **kwargs), _spellings(self._values)
        # A record that cannot be formatted is for its handler to report.
        with suppress(Exception):
            message, found = spellings.subn(SCRUBBED, record.getMessage())
            if found:
                record.msg, record.args = message, ()
            if record.exc_info:
                trace, found = spellings.subn(SCRUBBED, logging.Formatter().formatException(record.exc_info))
                if found:
                    record.exc_info, record.exc_text = None, trace
        return record


_LOGS = _LogScrubber()
