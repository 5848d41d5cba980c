import gzip
import json
import logging
import socket
from decimal import Decimal

import pytest

from recording_server import JSON, serving
from ruleloop import ApiError, Call, ProblemError, ToolError, limits
from ruleloop.secrets import find_secrets, reveal
from ruleloop_plugins.http import Http

PACKED = JSON | {"Content-Encoding": "gzip"}
TOKEN = "tok/en+4711"


@pytest.fixture
def server():
    with serving() as server:
        yield server


async def call(config, arguments=None, times=1):
    http, config = Http(), find_secrets(config)
    http.describe(config, None)
    revealed = reveal(config)
    async with http.connect(revealed.config, None) as client:
        for _ in range(times):
            result = await http.bind(arguments or {}, Call("key-1", revealed.config, client=client))()
    return revealed.scrub(result)


async def test_a_get_fills_the_path_and_puts_the_rest_in_the_query(server):
    config = {"url": server.url + "/orders/{id}.json?v=2", "query": {"rate": Decimal("0.5")}, "headers": {"X-N": 1}}
    await call(config, {"id": "退 a/b?c#{d}%2e", "tags": ["a&b", "c"], "new": True, "gone": None, "tiny": 1e-07})
    (request,) = server.requests
    path, query = request.path.split("?")
    assert path == "/orders/%E9%80%80%20a%2Fb%3Fc%23%7Bd%7D%252e.json"
    assert query == "v=2&rate=0.5&tags=a%26b&tags=c&new=true&tiny=0.0000001"
    assert (request.command, request.body) == ("GET", b"")
    assert (request.headers["Idempotency-Key"], request.headers["X-N"]) == ("key-1", "1")


async def test_a_post_sends_the_rest_as_json(server):
    await call({"url": server.url + "/{id}", "method": "post"}, {"id": 0, "zip": "10115", "备注": [19.99, None]})
    (request,) = server.requests
    assert (request.command, request.path, request.headers["Content-Type"]) == ("POST", "/0", "application/json")
    assert json.loads(request.body) == {"zip": "10115", "备注": [19.99, None]}


@pytest.mark.parametrize("value", ["", ".", "..", "../admin", "a\\..\\b", "/", None, ["a"], "x" * 70_000], ids=range(9))
async def test_a_value_that_would_change_the_path_is_not_sent(server, value):
    with pytest.raises(ToolError):
        await call({"url": server.url + "/orders/{id}/cancel"}, {"id": value})
    assert not server.requests


@pytest.mark.parametrize("name", ["shop", "role"])
async def test_an_argument_cannot_replace_a_constant(server, name):
    with pytest.raises(ToolError, match=name):
        await call({"url": server.url + "?shop=1", "query": {"role": "guest"}}, {name: "other"})
    assert not server.requests


@pytest.mark.parametrize(
    ("answer", "result"),
    [
        ((200, JSON, b'{"total": 12345678901234567.89}'), {"total": Decimal("12345678901234567.89")}),
        ((201, {"Content-Type": "application/hal+json"}, b"\xef\xbb\xbf[1]"), [1]),
        ((200, PACKED, gzip.compress(b"[1]")), [1]),
        ((200, {"Content-Type": "text/plain; charset=gbk"}, "[退款]".encode("gbk")), "[退款]"),
        ((200, {}, b"007"), "007"),
        ((204, PACKED, b""), None),
    ],
)
async def test_results(server, answer, result):
    server.answer = answer
    assert await call({"url": server.url}) == result


@pytest.mark.parametrize(
    ("answer", "codes"),
    [
        ((409, JSON, b'{"code": 1004, "error": "taken"}'), ("1004", "taken", "409")),
        ((402, JSON, b'{"error": {"code": "declined"}}'), ("declined", "402")),
        ((404, JSON, b'{"code": 404}'), ("404",)),
        ((502, JSON, b"<html>"), ("502",)),
        ((302, {"Location": "/elsewhere"}, b""), ("302",)),
        ((200, JSON, b'{"cut'), ("bad_response",)),
        ((200, JSON, b"[NaN]"), ("bad_response",)),
        ((200, JSON, b"[" * 5000), ("bad_response",)),
        ((200, PACKED, gzip.compress(b"12345")[:-9]), ("bad_response",)),
        ((200, JSON, b" " * 10_001), ("too_large",)),
        ((200, PACKED, gzip.compress(b" " * 1_000_000)), ("too_large",)),
        ((200, {"Content-Length": "10"}, b"cut"), ("no_answer",)),
        (None, ("no_answer",)),
    ],
    ids=range(13),
)
async def test_a_failure_after_sending_gives_codes_and_is_not_tried_again(server, monkeypatch, answer, codes):
    monkeypatch.setattr(limits, "RESPONSE_BYTES", 10_000)
    server.answer = answer
    with pytest.raises(ApiError) as raised:
        await call({"url": server.url, "method": "POST"})
    assert (raised.value.codes, len(server.requests)) == (codes, 1)


async def test_a_refused_connection_sent_nothing():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(ToolError) as raised:
            await call({"url": f"http://127.0.0.1:{deaf.getsockname()[1]}"})
    assert raised.value.code == "unreachable"


async def test_cookies_proxies_and_netrc_play_no_part(server, monkeypatch, tmp_path):
    (tmp_path / "netrc").write_text("default login ann password hunter2")
    server.answer = (200, {"Set-Cookie": "user=ann"}, b"")
    with serving() as proxy:
        for name, value in {"http_proxy": proxy.url, "no_proxy": "", "NETRC": str(tmp_path / "netrc")}.items():
            monkeypatch.setenv(name, value)
        await call({"url": server.url}, times=2)
    assert not proxy.requests
    assert not {"cookie", "authorization"} & set(map(str.lower, server.requests[1].headers))


@pytest.fixture
def secret_config(server, monkeypatch):
    monkeypatch.setenv("RULELOOP_SECRET_CARRIER", TOKEN)
    monkeypatch.setenv("RULELOOP_HOSTS_CARRIER", f"127.0.0.1:{server.server_port}")
    secret = "{secret('carrier')}"
    return {"url": server.url, "headers": {"Authorization": f"Bearer {secret}"}, "query": {"key": secret}}


async def test_a_secret_reaches_its_host_and_does_not_come_back(server, secret_config, caplog):
    caplog.set_level(logging.DEBUG)
    server.answer = (200, JSON | {"X-Echo": TOKEN}, json.dumps({TOKEN: "/?key=tok%2Fen%2B4711"}).encode())
    assert await call(secret_config) == {"[secret]": "/?key=[secret]"}
    (request,) = server.requests
    assert (request.path, request.headers["Authorization"]) == ("/?key=tok%2Fen%2B4711", f"Bearer {TOKEN}")
    assert "X-Echo" in caplog.text
    assert TOKEN not in caplog.text


async def test_a_secret_goes_to_no_other_host(server, secret_config, monkeypatch):
    with serving() as other, pytest.raises(ToolError, match="RULELOOP_HOSTS_CARRIER"):
        await call(secret_config | {"url": other.url})
    monkeypatch.delenv("RULELOOP_HOSTS_CARRIER")
    with pytest.raises(ToolError, match="RULELOOP_HOSTS_CARRIER"):
        await call(secret_config)
    assert not server.requests + other.requests


async def test_a_secret_that_cannot_be_a_header_is_not_sent(server, secret_config, monkeypatch):
    monkeypatch.setenv("RULELOOP_SECRET_CARRIER", "two\nlines")
    with pytest.raises(ToolError):
        await call(secret_config)
    assert not server.requests


@pytest.mark.usefixtures("secret_config")
async def test_a_whole_address_may_be_a_secret(server, monkeypatch):
    monkeypatch.setenv("RULELOOP_SECRET_CARRIER", server.url + "/hooks/T0K3N")
    await call({"url": "{secret('carrier')}/{room}"}, {"room": "ops"})
    assert server.requests[0].path == "/hooks/T0K3N/ops"


def test_placeholders_are_required_and_nothing_is_assumed_repeatable():
    signature = Http().describe(find_secrets({"url": "https://a.example/{secret('key')}/{订单}/{line-id}"}), None)
    assert (signature.parameters["required"], signature.repeatable) == (["订单", "line-id"], False)


@pytest.mark.parametrize(
    ("config", "path", "words"),
    [
        ({"header": {}}, ("header",), 'Did you mean "headers"?'),
        ({"method": "PSOT"}, ("method",), 'Did you mean "POST"?'),
        ({"url": "https://{shop}.example/"}, ("url",), "constant"),
        ({"url": "https://a.example{rest}"}, ("url",), "constant"),
        ({"url": "https://a.example:{port}/"}, ("url",), "constant"),
        ({"url": "{base}/orders"}, ("url",), "constant"),
        ({"url": "https://a.example/?id={id}"}, ("url",), "path"),
        ({"url": "https://a.example/{id"}, ("url",), "brace"),
        ({"url": "https://ann:pw@a.example/"}, ("url",), "password"),
        ({"url": "a.example/orders"}, ("url",), "web address"),
        ({"url": "https://a.example:x/"}, ("url",), "web address"),
        ({"url": 5}, ("url",), "web address"),
        ({"headers": ["a"]}, ("headers",), "names and values"),
        ({"headers": {"Host": "b.example"}}, ("headers", "Host"), "itself"),
        ({"headers": {"X-Name": "李雷"}}, ("headers", "X-Name"), "English"),
        ({"query": {"user": "{user}"}}, ("query", "user"), "constant"),
    ],
)
def test_a_bad_config_fails_at_load(config, path, words):
    with pytest.raises(ProblemError, match=words) as raised:
        Http().describe({"url": "https://a.example/"} | config, None)
    assert [problem.path for problem in raised.value.problems] == [path]


def test_a_url_is_required():
    with pytest.raises(ProblemError, match='needs a "url"'):
        Http().describe({}, None)


@pytest.mark.parametrize("path", ["orders/:id", "orders/<id>/cancel", "orders/｛id｝"])
def test_another_notation_for_a_path_argument_is_refused(path):
    with pytest.raises(ProblemError, match="sent as it stands"):
        Http().describe({"url": f"https://carrier.example/{path}"}, None)


def test_a_colon_inside_a_segment_is_not_an_argument():
    assert Http().describe({"url": "https://carrier.example/jobs/{id}:cancel"}, None).parameters["required"] == ["id"]
