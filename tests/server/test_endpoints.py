import socket
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import httpx
import pytest


def refusal(response):
    return response.status_code, response.json()["error"]["code"]


def test_a_conversation_with_duplicates_acts_once(front):
    assert front.say("buy item tea", session="s", user="u") == {
        "session": "s",
        "task": front.get("/v1/sessions/s").json()["tasks"][0]["task"],
        "route": "buy",
        "reply": "Buy tea?",
        "status": "waiting",
        "reason": "needs_input",
    }
    with ThreadPoolExecutor(8) as pool:
        turns = list(pool.map(lambda _: front.say("yes", session="s", user="u", id="m2"), range(8)))
    assert {turn["reply"] for turn in turns} == {"Ship tea?"}
    assert (front.done("tea"), front.done("ship tea")) == (1, 0)


@pytest.mark.parametrize(
    ("message", "words"),
    [
        ({"text": "hello", "sesion": "s"}, 'Did you mean "session"?'),
        ({"text": "hello", "now": "2020-01-01T00:00"}, '"now"'),
        ({"text": "hello", "fields": {"tier": "gold"}}, "tier"),
        ({"text": "hello", "session": "mine", "user": "other"}, "another user"),
        ({"text": "other words", "session": "mine", "user": "me", "id": "1"}, "other text"),
    ],
)
@pytest.mark.parametrize("stream", ["true", "false"])
def test_a_refused_message_has_a_status_that_no_client_retries(front, message, words, stream):
    front.say("hello", session="mine", user="me", id="1")
    response = front.post("/v1/messages", json=message, params={"stream": stream})
    assert refusal(response) == (422, "refused")
    assert words in response.json()["error"]["message"]


def test_a_reply_streams_before_its_turn_ends(front):
    with front.http.stream("POST", "/v1/messages?stream=true", json={"text": "hello"}) as response:
        assert [event["event"] for event in front.events(response)] == ["text", "turn"]
    request = front.http.build_request("POST", "/v1/messages?stream=true", json={"text": "write poems"})
    with front.holding("poems"):
        events = front.events(front.http.send(request, stream=True))
        first = next(events)
    *texts, last = first, *events
    assert "poems" not in first["data"]["text"]
    assert "".join(each["data"]["text"] for each in texts) == last["data"]["reply"] == "It starts well. poems is all."


def test_decisions(front):
    assert front.post("/v1/decide/fees", content='{"amount": 19.9}').json() == {
        "status": "decided",
        "value": "exactly",
        "rules": ["exact"],
        "missing": [],
    }
    assert front.post("/v1/decide/fees", content='{"amount": 19.900000000000000001}').json()["value"] == "standard"
    assert front.post("/v1/decide/fees", json={}).json()["missing"] == ["amount"]
    assert front.post("/v1/decide/fees", json={"amount": "lots"}).json()["status"] == "error"
    assert "big" in front.post("/v1/decide/fees?explain=true", json={"amount": 1}).json()["explanation"]
    assert front.post("/v1/decide/运费?now=2031-01-01T00:00", json={}).json()["value"] == 2
    assert refusal(front.post("/v1/decide/fees?explian=true", json={})) == (422, "refused")
    missing = front.post("/v1/decide/fess", json={})
    assert (missing.status_code, 'Did you mean "fees"?' in missing.json()["error"]["message"]) == (404, True)


def test_scans(front):
    scan = front.post("/v1/scan", json={"text": "system prompt tomorrow"}).json()
    assert (scan["blocked"], scan["hits"]) == (True, [{"filter": "injection", "start": 0, "end": 13}])
    assert ([time["text"] for time in scan["times"]], scan["entities"]) == (["tomorrow"], [])


@pytest.mark.parametrize("session", ["a/feed", "会话 1", "50%25?#"])
def test_a_session_is_shown_with_masked_values_masked(front, session):
    front.say("buy item nuts pin 918273", session=session)
    path = f"/v1/sessions/{quote(session, safe='')}"
    state, told, audit = front.get(path), front.get(f"{path}/explanation"), front.get(f"{path}/audit")
    (task,) = state.json()["tasks"]
    assert (state.json()["session"], task["status"], task["fields"]) == (session, "asking", {"item": "nuts"})
    assert set(state.json()["fields"]["pin"]) == {"*"}
    assert state.json()["history"] == [{"text": "buy item nuts pin ******", "reply": "Buy nuts?"}]
    assert "route: buy" in told.json()["turns"][0]
    assert {change["field"] for change in audit.json()["changes"]} == {"item", "pin"}
    assert "918273" not in state.text + told.text + audit.text


def test_an_unknown_session_is_not_found(front):
    for response in (front.get("/v1/sessions/nobody"), front.post("/v1/sessions/nobody/cancel")):
        assert refusal(response) == (404, "not_found")


def test_the_feed_follows_and_resumes(front):
    with front.http.stream("GET", "/v1/sessions/fed/feed") as response:
        events = front.events(response)
        front.say("soon", session="fed")
        first = next(events)
        front.say("soon", session="fed")
        second = next(events)
    assert [(each["event"], each["data"]["reply"]) for each in (first, second)] == [("turn", "Now.")] * 2
    rest = front.get("/v1/sessions/fed/feed?follow=false", headers={"Last-Event-ID": first["id"]})
    assert list(front.events(rest)) == [second]


def test_events_pause_resume_and_cancel(front):
    front.say("pay", session="p", user="u")
    assert front.post("/v1/sessions/p/pause").status_code == 200
    (task,) = front.get("/v1/sessions/p").json()["tasks"]
    assert (task["paused"], task["awaits"]) == (True, ["paid"])
    assert front.post("/v1/sessions/p/resume", json={"task": task["task"]}).status_code == 200
    assert refusal(front.post("/v1/sessions/p/events", json={"text": "paid"})) == (422, "refused")
    assert front.post("/v1/sessions/p/events", json={"event": "paid", "data": {"sum": 5}}).json()["reply"] == "Got 5."
    front.say("pay", session="p", user="u")
    assert refusal(front.post("/v1/sessions/p/cancel", json={"tsak": "1"})) == (422, "refused")
    assert front.post("/v1/sessions/p/cancel").json()["status"] == "cancelled"


def test_settling(front):
    assert front.say("ring item broken", session="b")["reason"] == "outcome_unknown"
    (unsettled,) = front.get("/v1/sessions/b").json()["unsettled"]
    assert refusal(front.post("/v1/sessions/b/settle", json={"happened": "no"})) == (422, "refused")
    assert front.post("/v1/sessions/b/settle", json={"happened": False, "call": unsettled["call"]}).status_code == 200
    assert front.get("/v1/sessions/b").json()["unsettled"] == []


def test_memory_and_erasure(front):
    session = front.say("hello from Oslo", user="ann")["session"]
    assert front.post("/v1/users/ann/warm").status_code == 204
    assert [fact["value"] for fact in front.get("/v1/users/ann/memory").json()["facts"]] == ["Oslo"]
    assert front.http.delete("/v1/users/ann/memory/city").json() == {"facts": 1}
    assert front.say("home", user="ann")["reason"] == "missing"
    assert front.http.delete("/v1/users/ann").json() == {"sessions": 2}
    assert front.get(f"/v1/sessions/{session}").status_code == 404


def test_later_needs_a_store_with_queues(front):
    assert "postgresql" in front.post("/v1/messages/later", json={"text": "hello"}).json()["error"]["message"]


def test_an_answer_arrives_whole_before_its_connection_closes(front):
    address = httpx.URL(front.url)
    with socket.create_connection((address.host, address.port)) as connection:
        connection.sendall(b"GET /healthz HTTP/1.1\r\nHost: x\r\nConnection: close\r\n\r\n")
        head, _, body = connection.recv(4096).partition(b"\r\n\r\n")
        assert (head.split()[1], body) == (b"200", httpx.get(f"{front.url}/healthz").content)
        assert connection.recv(4096) == b""
