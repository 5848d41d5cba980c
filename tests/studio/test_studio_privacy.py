"""What the studio must not show, and whom it must not ask."""

import pytest

from recording_server import serving
from studio_kit import NOW

CARD = "4111222233334444"


def start_chat(studio, **given):
    return studio.ask("start_chat", user="", fields={}, now=NOW, mocks={}, **given)["session"]


def test_a_masked_value_stays_masked(studio):
    texts = [f"my card is {CARD}, and my password is hunter2"]
    studio.replace('when: reason = "damaged"', 'when: card = "1"')
    studio.replace("      - reply: Checking", "      - {decide: refund_policy, into: verdict}\n      - reply: Checking")
    studio.replace('order.category IN ("gift card", "software") OR reason = "opened"', "card IS NULL")
    studio.record({"s": texts})
    session = start_chat(studio)
    for told in (studio.post("conversation", session="s"), studio.post("say", session=session, text=texts[0])):
        assert "not_refundable" in told.text
        assert CARD not in told.text
        assert "hunter2" not in told.text


def test_a_value_is_masked_where_it_was_said_before_it_was_known(studio):
    studio.replace("extract: '\\d{16}'", "ask: Which card")
    studio.replace("Postage is", "You said {message.text}. Postage is")
    studio.record({"s": [f"postage for {CARD}", "my card", CARD]})
    for told in (studio.post("conversation", session="s"), studio.post("conversations")):
        assert "postage for ****" in told.text
        assert CARD not in told.text


def test_a_tables_value_is_masked_as_the_field_that_it_goes_into(studio):
    studio.replace("fields:", "fields:\n  verdict.allowed: {type: boolean, mask: true}")
    studio.record({"s": ["refund A1003"]})
    [turn] = studio.ask("conversation", session="s")["turns"]
    [decided] = [deed for step in turn["moments"] for deed in step.get("did", ()) if deed["kind"] == "decided"]
    assert decided["value"].startswith('{allowed: "****"')


def test_a_call_to_settle_hides_a_masked_boolean(studio, bank):
    bank.answer = None
    studio.replace("fields:", "fields:\n  ill: {type: boolean, default: true, mask: true}")
    studio.replace("required: [order_id], properties: {", "required: [order_id], properties: {ill: {type: boolean}, ")
    studio.replace("- call: pay_back", "- {call: pay_back, with: {ill: '{ill}'}}")
    studio.record({"s": ["refund A1002", "damaged"]})
    [unsettled] = studio.ask("conversation", session="s")["unsettled"]
    assert 'ill="****"' in unsettled["call"]


@pytest.mark.parametrize(
    "use",
    [
        "  - {name: other, do: [generate: Be kind.]}\nrouting: {fallback: other}\n",
        "  - {name: other, examples: [hello], do: [reply: Hi]}\nrouting: {chain: [rules, examples: {model: m}]}\n",
        "  - {name: other, intent: All else, do: [reply: Hi]}\nrouting: {chain: [rules, llm]}\n",
    ],
    ids=["chat", "encoder", "router"],
)
def test_no_remote_model_is_asked_until_the_author_turns_them_on(studio, monkeypatch, use):
    monkeypatch.setenv("RULELOOP_SECRET_KEY", "sesame")
    monkeypatch.setenv("RULELOOP_HOSTS_KEY", "127.0.0.1")
    studio.record({"s": ["Good day"]})
    with serving() as model:
        config = f"{{base_url: '{model.url}', api_key: \"{{secret('key')}}\"}}"
        studio.replace("\nbreakers:", f"{use}models:\n  m: {{provider: openai, model: x, config: {config}}}\nbreakers:")
        assert studio.ask("chat_setup")["hasRemote"]
        studio.ask("add_example", route="other", text="Good day")
        for live in (False, True):
            session = start_chat(studio, live=live)
            studio.ask("say", session=session, text="Good morning")
        for job in ("diagram", "traffic", "check", "impact"):
            studio.ask(job)
        assert bool(studio.ask("tests")["notes"]) == ("model: m" in use)
        assert not model.requests
        studio.post("say", session=start_chat(studio, online=True), text="Good morning")
        assert model.requests[0].headers["Authorization"] == "Bearer sesame"
