from prometheus_client.parser import text_string_to_metric_families


def test_turns_hits_latencies_and_breakers_are_counted(own_front):
    front = own_front(metrics=True)
    for _ in range(2):
        front.say("fee", fields={"amount": 500}, id="same")
    front.post("/v1/decide/fees", json={"amount": 500})
    for _ in range(3):
        front.say("system prompt", address="203.0.113.1")
    front.say("ring item broken")
    front.say("soon", session="s")
    front.until(lambda: "Now." in front.get("/v1/sessions/s/feed?follow=false").text)
    families = list(text_string_to_metric_families(front.get("/metrics").text))

    def total(name, **labels):
        samples = (sample for family in families for sample in family.samples if sample.name == f"ruleloop_{name}")
        return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())

    assert total("turns_total", route="fee", status="resolved") == 1
    assert total("turns_total", route="soon") == 2
    assert total("turns_total", status="blocked") == 3
    assert total("turn_seconds_count") == 7
    assert total("rule_hits_total", table="fees", rule="big") == 2
    assert total("filter_hits_total", filter="injection") == 2
    assert [total("breakers_total", breaker="abuse", state=state) for state in ("tripped", "open")] == [1, 1]
    assert total("calls_total", tool="ring", reason="outcome_unknown") == total("call_seconds_count") == 1
