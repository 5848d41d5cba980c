import signal
import socket
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest


def refuses_connections(front):
    try:
        httpx.get(f"{front.url}/healthz")
    except httpx.TransportError:
        return True
    return False


def test_it_makes_up_a_token_and_drains_when_told_to_stop(command):
    front = command(".", token="")
    assert front.url.startswith("http://127.0.0.1:")
    assert front.get("/metrics").status_code == 404
    with front.http.stream("GET", "/v1/sessions/s/feed") as feed, ThreadPoolExecutor() as pool:
        with front.holding("bell"), front.holding("poems"):
            request = front.http.build_request("POST", "/v1/messages?stream=true", json={"text": "write poems"})
            stream, slow = front.http.send(request, stream=True), pool.submit(front.say, "ring item bell")
            front.until(lambda: front.done("bell"))
            front.process.terminate()
            front.until(lambda: refuses_connections(front))
        assert slow.result()["reply"] == "Rang."
        assert list(front.events(stream))[-1]["data"]["status"] == "resolved"
        assert (front.process.wait(60), front.process.stderr.read()) == (0, "")
        feed.close()


def test_a_first_try_that_is_read_after_its_retry_repeats_nothing(command):
    front, chat = command("."), {"messages": [{"role": "user", "content": "ring item bell"}]}
    front.post("/v1/chat/completions", json=chat, headers={"x-stainless-retry-count": "1"})
    front.process.send_signal(signal.SIGSTOP)
    try:
        with pytest.raises(httpx.ReadTimeout):
            front.post("/v1/chat/completions", json=chat, headers={"x-stainless-retry-count": "0"}, timeout=0.1)
    finally:
        front.process.send_signal(signal.SIGCONT)
    front.say("hello")
    front.process.terminate()
    assert (front.process.wait(60), front.done("bell")) == (0, 1)


def test_workers_share_conversations_and_metrics(command):
    front = command(".", "--workers", "2", "--metrics")
    assert front.token not in front.said
    front.http.headers["Connection"] = "close"
    with ThreadPoolExecutor(8) as pool:
        turns = list(pool.map(lambda number: front.say("ring item bell", id=number // 2), range(80)))
    assert (len({turn["session"] for turn in turns}), front.done("bell")) == (40, 40)
    for _ in range(10):
        assert 'ruleloop_calls_total{reason="",tool="ring"} 40.0' in front.get("/metrics").text
    front.process.terminate()
    assert (front.process.wait(60), front.process.stderr.read()) == (0, "")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "either a RULESET or --published"),
        (["absent.yaml"], "file-not-found"),
        (["--published", "shop"], "ruleloop publish"),
        ([".", "--workers", "2", "--store", "memory:"], "cannot share"),
        ([".", "--proxy", "*"], "an address or a network"),
    ],
)
def test_what_cannot_run_is_said_plainly(command, arguments, words):
    front = command(*arguments)
    assert (front.process.wait(60), words in front.said, "Traceback" in front.said) == (2, True, False)


def test_a_port_in_use(command):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        front = command(".", "--port", str(taken.getsockname()[1]))
    assert (front.process.wait(60), "already in use. Try another --port." in front.said) == (2, True)
