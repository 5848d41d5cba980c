"""The `http` action: one request to a constant URL, with nothing carried over from one call to the next."""

from __future__ import annotations

import json
import re
import zlib
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import AbstractAsyncContextManager, aclosing, suppress
from decimal import Decimal
from functools import partial
from typing import TYPE_CHECKING, Any, NoReturn
from urllib.parse import parse_qsl, quote, urlencode, urlsplit

import msgspec

import ruleloop
from ruleloop import ApiError, Call, Operation, Problem, ProblemError, Secret, Signature, ToolError

if TYPE_CHECKING:
    import httpx

_SETTINGS = ("url", "method", "headers", "query", "in_query", "in_body")
_WITHOUT_BODY = ("GET", "HEAD", "DELETE")
_METHODS = (*_WITHOUT_BODY, "POST", "PUT", "PATCH")
_OWN_HEADERS = {"host", "content-length", "transfer-encoding", "accept-encoding", "idempotency-key"}
_PLACEHOLDER = re.compile(r"\{\s*([^{}\s/]+)\s*\}")
_OTHER_PLACEHOLDER = re.compile(r"｛\w+｝|<\w+>|(?<=/):[A-Za-z_]\w*(?=/|$)")
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_HEADER_VALUE = re.compile(r"[\t -~]*")
_CONNECT_SECONDS = 10
_CODE_CHARACTERS = 100

_as_json = msgspec.json.Encoder(decimal_format="number").encode


class Http:
    name = "http"
    blocking = False
    sees_caller = False

    def describe(self, config: Mapping[str, Any], files: object) -> Signature:
        if problems := list(_problems(config)):
            raise ProblemError(*problems)
        names = list(dict.fromkeys(_PLACEHOLDER.findall(_without_secrets(config["url"]))))
        properties = {name: {"description": "Goes in the URL's path."} for name in names}
        return Signature({"type": "object", "properties": properties, "required": names, "additionalProperties": True})

    def follow(self, config: Mapping[str, Any], operation: Operation) -> tuple[Mapping[str, Any], Operation]:
        from ruleloop_plugins.http_operations import follow

        return follow(config, operation)

    def connect(self, config: Mapping[str, Any], files: object) -> AbstractAsyncContextManager[Any]:
        import httpx

        # A bare transport has none of a client's cookies, redirects, proxies, netrc or logging of URLs.
        # Calls never queue for a connection, where a time-out would make an unsent request look lost; and an idle
        # one is dropped before servers do so, commonly at 5 s, for the same reason.
        limits = httpx.Limits(max_connections=None, max_keepalive_connections=20, keepalive_expiry=2)
        return httpx.AsyncHTTPTransport(limits=limits)

    def bind(self, arguments: Mapping[str, Any], call: Call) -> Callable[[], Awaitable[Any]]:
        return partial(_exchange, arguments, call)


def _problems(config: Mapping[str, Any]) -> Iterator[Problem]:
    for key in config:
        if key not in _SETTINGS:
            hint = ruleloop.did_you_mean(key, _SETTINGS, f"Its settings are: {', '.join(_SETTINGS)}.")
            yield Problem("unknown-key", f'The http action has no setting called "{key}".', hint, path=(key,))
    if "url" in config:
        if fault := _url_fault(config["url"]):
            yield Problem("bad-url", *fault, path=("url",))
    elif not ruleloop.did_you_mean("url", config):
        yield Problem("missing-key", 'The http action needs a "url".', 'Add it under "config".')
    if (method := str(config.get("method", "GET"))).upper() not in _METHODS:
        hint = ruleloop.did_you_mean(method, _METHODS, f"Use one of: {', '.join(_METHODS)}.")
        yield Problem("bad-config", f'"{method}" is not an HTTP method.', hint, path=("method",))
    for key in ("in_query", "in_body"):
        if not isinstance(names := config.get(key, []), list) or not all(isinstance(name, str) for name in names):
            yield Problem("bad-config", f'"{key}" must list names of arguments.', "Write it as [a, b].", path=(key,))
    for key in ("headers", "query"):
        if not isinstance(entries := config.get(key, {}), Mapping):
            yield Problem("bad-config", f'"{key}" must hold names and values.', 'Write "name: value".', path=(key,))
            continue
        for name, value in entries.items():
            if fault := _entry_fault(name, value, is_header=key == "headers"):
                yield Problem("bad-config", *fault, path=(key, name))


def _url_fault(url: object) -> tuple[str, str] | None:
    text = _without_secrets(url)
    malformed = "This is not a web address.", "Write it as https://api.example.com/orders/{order_id}."
    try:
        parts = urlsplit(text)
        if "{" in parts.scheme + parts.netloc or text.startswith("{"):
            return "The host of a URL must be constant.", "Put {name} only in the path, after the host and a /."
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            return malformed
    except ValueError:
        return malformed
    if " " in parts.netloc or not text.isprintable():
        return malformed
    if "@" in parts.netloc:
        return "A URL cannot hold a user name or password.", 'Send an "Authorization" header, with a secret.'
    if "#" in text:
        return "What follows # in a URL is never sent.", "Remove it, or write the # as %23."
    if _PLACEHOLDER.search(parts.query):
        return "Only the path of a URL is filled in.", "Remove this part: a GET puts its other arguments in the query."
    if re.search("[{}]", _PLACEHOLDER.sub("", parts.path)):
        return "A brace in this URL is not part of a {name}.", "Close it, or write it as %7B or %7D."
    if other := _OTHER_PLACEHOLDER.search(parts.path):
        return (
            f"{other[0]} would be sent as it stands.",
            "Write {name} to fill it in, or percent-encode its first sign.",
        )
    return None


def _entry_fault(name: str, value: object, is_header: bool) -> tuple[str, str] | None:
    if value is None or isinstance(value, Mapping) or (is_header and isinstance(value, list)):
        return f'"{name}" must be text or a number.', "Put its value in quotes."
    text = _without_secrets(value)
    if isinstance(value, str) and re.search(r"\{\s*[^\W\d]\w*\s*\}", text):
        return f'"{name}" is constant, so its braces are not filled in.', 'Pass what varies in "with".'
    if is_header and name.lower() in _OWN_HEADERS:
        return f'The http action sets the header "{name}" itself.', "Remove it."
    if is_header and not (_HEADER_NAME.fullmatch(name) and _HEADER_VALUE.fullmatch(text)):
        return f'"{name}" cannot be sent as a header.', "Keep to English letters, digits and signs, on one line."
    return None


def _without_secrets(value: object) -> str:
    """The text with stand-ins for its secrets. One at the start may be a whole address, as a webhook's is."""
    if not isinstance(value, Secret):
        return str(value)
    return re.sub("^\0", "https://secret/", value.fill(lambda name: "\0")).replace("\0", "secret")


async def _exchange(arguments: Mapping[str, Any], call: Call) -> Any:
    import httpx

    request = _request(arguments, call)
    host = request.url.netloc.decode()
    ruleloop.check_host(call.config, f"{request.url.scheme}://{host}")
    try:
        async with aclosing(await call.client.handle_async_request(request)) as response:
            if response.is_success:
                return await _content(response)
            status = str(response.status_code)
            raise ApiError(*await _error_codes(response), status, message=f"{host} answered with status {status}.")
    except (httpx.ConnectError, httpx.ConnectTimeout) as error:
        raise ToolError("unreachable", f"{host} could not be reached: {str(error) or 'it timed out'}.") from None
    except httpx.TransportError as error:
        raise ApiError("no_answer", message=f"The connection to {host} broke ({type(error).__name__}).") from None


def _request(arguments: Mapping[str, Any], call: Call) -> httpx.Request:
    import httpx

    config = call.config
    headers = {name.lower(): _text(value).strip() for name, value in config.get("headers", {}).items()}
    # These were checked at load, but without the secrets' values.
    if _url_fault(config["url"]) or not all(map(_HEADER_VALUE.fullmatch, headers.values())):
        raise ToolError("bad_config", "With its secrets filled in, the URL or a header is not valid.")
    address, _, written_query = config["url"].partition("?")
    in_path = _PLACEHOLDER.findall(address)
    address = _PLACEHOLDER.sub(lambda match: _segment(match[1], arguments.get(match[1])), address)
    remaining = {name: value for name, value in arguments.items() if name not in in_path}

    method, query, body = config.get("method", "GET").upper(), config.get("query", {}), None
    in_query = remaining.keys() if method in _WITHOUT_BODY else remaining.keys() & config.get("in_query", ())
    if pinned := in_query & {*query, *dict(parse_qsl(written_query, keep_blank_values=True))}:
        raise ToolError("bad_argument", f'The argument "{min(pinned)}" would replace a constant of the query.')
    query = {**query, **{name: value for name, value in remaining.items() if name in in_query}}
    if method not in _WITHOUT_BODY:
        elsewhere = {*in_path, *in_query}.difference(config.get("in_body", ()))
        body = _as_json({name: value for name, value in arguments.items() if name not in elsewhere})
        headers.setdefault("content-type", "application/json")
    headers.setdefault("accept", "application/json, */*;q=0.5")
    headers.setdefault("user-agent", "ruleloop")
    headers |= {"accept-encoding": "gzip", "idempotency-key": call.key, **ruleloop.trace_headers()}
    whole_query = "&".join(filter(None, (written_query, _query_string(query))))
    try:
        url = httpx.URL(f"{address}?{whole_query}" if whole_query else address)
    except httpx.InvalidURL:
        raise ToolError("bad_argument", "The URL is too long, or is not valid.") from None
    # The engine times the whole call.
    extensions = {"timeout": httpx.Timeout(None, connect=_CONNECT_SECONDS).as_dict()}
    return httpx.Request(method, url, headers=headers, content=body, extensions=extensions)


def _segment(name: str, value: object) -> str:
    text = "" if value is None or isinstance(value, dict | list) else _text(value)
    # Encoding does not disarm "..", and some servers decode a slash before they resolve the path.
    if not text.strip("/\\") or {".", ".."} & set(re.split(r"[/\\]", text)):
        raise ToolError("bad_argument", f'"{name}" goes in a URL, so it must be one value, and not empty, "." or "..".')
    return quote(text, safe="")


def _query_string(query: Mapping[str, Any]) -> str:
    lists = {name: value if isinstance(value, list) else [value] for name, value in query.items()}
    pairs = [(name, _text(item)) for name, items in lists.items() for item in items if item is not None]
    return urlencode(pairs, quote_via=quote)


def _text(value: object) -> str:
    if isinstance(value, float | Decimal):
        return f"{Decimal(str(value)):f}"
    return json.dumps(value, ensure_ascii=False, default=str) if isinstance(value, bool | dict | list) else str(value)


async def _content(response: httpx.Response) -> Any:
    media_type = response.headers.get("content-type", "").partition(";")[0].strip().lower()
    try:
        text = (await _body(response)).decode(response.encoding or "utf-8", "replace").removeprefix("\ufeff")
        if text and media_type.endswith(("/json", "+json")):
            return json.loads(text, parse_float=Decimal, parse_constant=_refuse_constant)
    except (ValueError, LookupError, ArithmeticError, RecursionError, zlib.error):
        raise ApiError("bad_response", message="The answer is not in the form that its headers state.") from None
    return text or None


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(name)


async def _body(response: httpx.Response) -> bytearray:
    """Unpacked here, since httpx would unpack a chunk to any size before it could be measured."""
    limit = ruleloop.limits.RESPONSE_BYTES
    is_packed = response.headers.get("content-encoding", "identity").lower() not in ("identity", "")
    unpacker = zlib.decompressobj(zlib.MAX_WBITS | 32)  # gzip or zlib, by its header
    body = bytearray()
    async for chunk in response.aiter_raw():
        body += unpacker.decompress(chunk, limit + 1 - len(body)) if is_packed else chunk
        if max(len(body), response.num_bytes_downloaded) > limit:
            raise ApiError("too_large", message=f"The answer is longer than {limit:,} bytes.")
    if is_packed and response.num_bytes_downloaded and not unpacker.eof:
        raise zlib.error("cut short")
    return body


async def _error_codes(response: httpx.Response) -> list[str]:
    import httpx

    found: list[object] = []
    # The status still says what happened when the body cannot be read.
    with suppress(ApiError, httpx.TransportError):
        if isinstance(content := await _content(response), dict):
            error = content.get("error")
            found = [content.get("code"), error.get("code") if isinstance(error, dict) else error]
    codes = (str(code) for code in found if type(code) in (str, int))
    return [
        code for code in dict.fromkeys(codes) if 0 < len(code) <= _CODE_CHARACTERS and code != str(response.status_code)
    ]
