import subprocess
import sys
from datetime import UTC, datetime

import httpx

from servers import sql


def test_a_chat_and_its_retries_move_between_servers(postgres_url, own_front):
    one, other = own_front(store=postgres_url), own_front(store=postgres_url)
    messages = []
    for text in ("buy item tea", "yes", "yes"):
        messages.append({"role": "user", "content": text})
        first, retry = (
            front.post(
                "/v1/chat/completions",
                json={"messages": messages, "user": "u"},
                headers={"x-stainless-retry-count": count},
            )
            for front, count in ((one, "0"), (other, "1"))
        )
        assert first.json()["turn"] == retry.json()["turn"]
        messages.append(retry.json()["choices"][0]["message"])
        one, other = other, one
    assert (messages[-1]["content"], one.done("tea"), one.done("ship tea")) == ("Bought tea.", 1, 1)


def test_a_message_for_later_reaches_the_feed(postgres_url, own_front):
    front = own_front(store=postgres_url)
    front.say("hello", session="hers", user="ann")
    for query, message in [("?at=soonish", {}), ("?at=", {}), ("", {"session": "hers", "user": "bo"})]:
        assert front.post(f"/v1/messages/later{query}", json={"text": "hello"} | message).status_code == 422
    front.post("/v1/messages/later?at=2999-01-01T08:00", json={"text": "hello", "timezone": "Asia/Shanghai"})
    assert sql(postgres_url, "SELECT scheduled_at FROM ruleloop.procrastinate_jobs") == [
        (datetime(2999, 1, 1, tzinfo=UTC),)
    ]
    queued = front.post("/v1/messages/later?at=2020-01-01T00:00", json={"text": "hello"})
    assert queued.status_code == 202
    command = [sys.executable, "-m", "ruleloop", "worker", front.ruleset, "--plugin", front.plugin]
    with subprocess.Popen([*command, "--store", postgres_url]) as worker:
        try:
            feed = f"/v1/sessions/{queued.json()['session']}/feed?follow=false"
            front.until(lambda: "Hello, basic." in front.get(feed).text)
        finally:
            worker.terminate()


def test_readiness_follows_the_database(postgres_server, postgres_url, own_front):
    front = own_front(store=postgres_url)
    postgres_server.stop()
    assert [httpx.get(front.url + path, timeout=60).status_code for path in ("/healthz", "/readyz")] == [200, 503]
    postgres_server.start()
    front.until(lambda: front.get("/readyz").status_code == 200)
    assert front.say("hello")["status"] == "resolved"
