from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from ruleloop import StoreError, limits
from ruleloop.server.live import Live
from ruleloop_plugins.sqlite.leases import SqliteLease
from ruleloop_plugins.sqlite.store import SqliteStore


def refusal(response):
    assert set(response.json()["error"]) == {"code", "message"}
    return response.status_code, response.json()["error"]["code"]


@pytest.mark.parametrize("authorization", [b"", b"Bearer", b"Bearer wrong", b"Basic a-token", "Bearer 令牌".encode()])
def test_all_but_the_probes_want_the_token(front, authorization):
    headers = {"Authorization": authorization}
    for path in ("/v1/messages", "/mcp", "/metrics", "/nothing"):
        assert refusal(front.post(path, json={"text": "hello"}, headers=headers)) == (401, "unauthorized")
    for path in ("/healthz", "/readyz", "/openapi.json"):
        assert front.get(path, headers=headers).status_code == 200


def test_the_routers_own_errors_have_the_same_shape(front):
    assert refusal(front.get("/v1/nothing")) == (404, "not_found")
    wrong = front.get("/v1/messages")
    assert (refusal(wrong), wrong.headers["Allow"]) == ((405, "method_not_allowed"), "POST")


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"[]",
        b'{"text": ',
        b'{"text": "\xff"}',
        b'{"text": "a", "text": "b"}',
        b'{"\\ud800": 1, "\\ud800": 2}',
        b'{"amount": NaN}',
        b'{"amount": 1' + b"0" * 5000 + b"}",
        b'{"data": ' + b"[" * 70 + b"]" * 70 + b"}",
        b"[" * 100_000,
    ],
    ids=lambda body: repr(body[:24]),
)
def test_bad_json(front, body):
    for path in ("/v1/messages", "/v1/decide/fees", "/v1/scan", "/v1/chat/completions", "/mcp"):
        assert refusal(front.post(path, content=body)) == (400, "bad_json")


def test_the_longest_message_fits_however_it_is_spelt(front):
    body = '{"text": "%s"}' % ("\\ud83d\\ude00" * limits.MESSAGE_CHARACTERS)
    assert front.post("/v1/scan", content=body).status_code == 200


def test_a_large_body_is_refused_with_or_without_its_length(own_front):
    front = own_front(body_bytes=1000)
    for content in (b" " * 1001, b" " * 20_000_000, iter([b" " * 600] * 2)):
        assert refusal(front.post("/v1/scan", content=content)) == (413, "too_large")
    assert front.post("/v1/scan", content=iter([b'{"text"', b': "a"}'])).status_code == 200


def test_work_past_the_limit_is_refused_and_feeds_do_not_count(own_front):
    front = own_front(at_once=1)
    with front.http.stream("GET", "/v1/sessions/s/feed"), ThreadPoolExecutor() as pool:
        assert refusal(front.get("/v1/sessions/s/feed")) == (429, "busy")
        with front.holding("bell"):
            slow = pool.submit(front.say, "ring item bell")
            front.until(lambda: front.done("bell"))
            busy = front.post("/v1/messages", json={"text": "ring item gong"})
            assert (refusal(busy), busy.headers["Retry-After"], front.done("gong")) == ((429, "busy"), "1", 0)
            assert front.get("/healthz").status_code == 200
        assert slow.result()["reply"] == "Rang."
    assert front.say("hello")["status"] == "resolved"


def test_hanging_up_frees_no_place_while_the_turn_goes_on(own_front):
    front = own_front(at_once=1)
    with front.holding("poems"):
        with front.http.stream("POST", "/v1/messages?stream=true", json={"text": "write poems", "session": "s"}):
            pass
        assert {front.get("/v1/ruleset").status_code for _ in range(10)} == {429}
    front.until(lambda: front.get("/v1/sessions/s").json().get("status") == "resolved")


def test_a_store_that_fails_is_a_503(front, monkeypatch):
    async def fail(*arguments, **options):
        raise StoreError("The disk at /secret is full.")

    monkeypatch.setattr(SqliteLease, "commit", fail)
    monkeypatch.setattr(SqliteStore, "summary", fail)
    failed, ready = front.post("/v1/messages", json={"text": "hello"}), httpx.get(f"{front.url}/readyz")
    assert (refusal(failed), failed.headers["Retry-After"]) == ((503, "store_unavailable"), "1")
    assert (ready.status_code, "secret" in ready.text) == (503, False)


def test_a_fault_shows_nobody_its_text(front, monkeypatch, caplog):
    words = "what the user said"

    def fail(*arguments, **keywords):
        raise KeyError(words)

    monkeypatch.setattr(Live, "decide", fail)
    response = front.post("/v1/decide/fees", json={})
    assert refusal(response) == (500, "fault")
    assert "KeyError" in caplog.text
    assert words not in caplog.text + response.text


def is_shut_out(front, forwarded, later, **message):
    for _ in range(2):
        front.post("/v1/messages", json={"text": "system prompt", **message}, headers={"X-Forwarded-For": forwarded})
    turn = front.post("/v1/messages", json={"text": "hello", **message}, headers={"X-Forwarded-For": later})
    return turn.json()["reason"] == "breaker"


@pytest.mark.parametrize("proxies", [(), ("192.0.2.0/24",)])
def test_the_address_is_never_taken_from_a_header_that_just_arrives(own_front, proxies):
    front = own_front(proxies=proxies)
    assert not is_shut_out(front, "198.51.100.1", "198.51.100.1")
    assert is_shut_out(front, "198.51.100.1", "198.51.100.2", address="203.0.113.1")


def test_the_address_is_the_one_that_a_named_proxy_saw(own_front):
    front = own_front(proxies=("127.0.0.1/32",))
    assert is_shut_out(front, "made-up, 198.51.100.1", "198.51.100.9, 198.51.100.1")
    assert not is_shut_out(front, "198.51.100.2", "198.51.100.2, 198.51.100.3")
