import json
import logging
from urllib.parse import quote, quote_plus

import pytest

from ruleloop import ProblemError, Secret, ToolError, check_host
from ruleloop.secrets import find_secrets, reveal

TOKEN = 's3/cr+t "é😀\\&'
CONFIG = {"headers": {"Authorization": "Bearer {secret('carrier')}"}, "keys": ['{ secret("carrier") }'], "tries": 3}


@pytest.fixture
def revealed(monkeypatch):
    monkeypatch.setenv("RULELOOP_SECRET_CARRIER", TOKEN + "\n")
    return reveal(find_secrets(CONFIG))


def test_a_secret_is_read_at_the_call_and_not_at_load(monkeypatch):
    monkeypatch.delenv("RULELOOP_SECRET_CARRIER", raising=False)
    config = find_secrets(CONFIG)
    assert config == CONFIG
    assert isinstance(config["keys"][0], Secret)
    with pytest.raises(ToolError, match="RULELOOP_SECRET_CARRIER") as raised:
        reveal(config)
    assert raised.value.code == "secret_missing"


def test_a_secret_stands_alone_or_inside_text_and_is_in_no_repr(revealed):
    assert revealed.config == {"headers": {"Authorization": f"Bearer {TOKEN}"}, "keys": [TOKEN], "tries": 3}
    assert "s3" not in f"{revealed!r} {revealed.config!r} {revealed.config}"


@pytest.mark.parametrize(
    ("text", "code"),
    [
        *[(text, "computed-config") for text in ("{env('X')}", "${HOME}", "a {order.id}", "{n + 1}", "{rows[0]}")],
        *[(text, "bad-secret") for text in ("{secret(x)}", "{secret('a b')}", "{secrets.x}", "{{ secret('x') }}")],
        ("{secret('x')", "bad-secret"),
        ("{secret（'x'）}", "bad-secret"),
    ],
)
def test_any_other_attempt_to_compute_is_a_load_error(text, code):
    with pytest.raises(ProblemError) as raised:
        find_secrets({"a": [text]})
    assert [(problem.code, problem.path) for problem in raised.value.problems] == [(code, ("a", 0))]


@pytest.mark.parametrize("text", ["/orders/{order-id}.json", '{"a": {"b": 1}}', r"\d{2,3}", "{ user { name } }", "{}"])
def test_other_braces_are_text(text):
    assert find_secrets({"a": text}) == {"a": text}


def test_doubled_braces_keep_what_looks_computed():
    assert find_secrets({"a": "Dear {{user.name}}"}) == {"a": "Dear {user.name}"}


@pytest.mark.parametrize(
    "spell",
    [
        str,
        quote,
        quote_plus,
        lambda text: quote(text, safe="").lower(),
        lambda text: quote(quote(text)),
        lambda text: json.dumps(text)[1:-1],
        lambda text: json.dumps(text, ensure_ascii=False)[1:-1].replace("/", "\\/").replace("&", "\\u0026"),
        lambda text: repr(text)[1:-1],
    ],
)
def test_every_spelling_is_scrubbed_from_keys_and_values(revealed, spell):
    echoed = {spell(TOKEN): [f"bad key {spell(TOKEN)}!", 1, None]}
    assert revealed.scrub(echoed) == {"[secret]": ["bad key [secret]!", 1, None]}


def test_a_longer_secret_and_a_numeric_one_are_scrubbed_whole(monkeypatch):
    monkeypatch.setenv("RULELOOP_SECRET_PIN", "90817263")
    monkeypatch.setenv("RULELOOP_SECRET_LONG_PIN", "90817263-tail")
    revealed = reveal(find_secrets({"a": "{secret('pin')} {secret('long-pin')}"}))
    assert revealed.scrub([90817263, "90817263-tail"]) == ["[secret]", "[secret]"]


@pytest.mark.usefixtures("revealed")
def test_a_librarys_log_is_scrubbed(caplog):
    caplog.set_level(logging.INFO)
    logging.getLogger("httpx").info("HTTP Request: GET %s", f"/?key={quote(TOKEN)}", exc_info=ValueError(TOKEN))
    assert "GET /?key=[secret]" in caplog.text
    assert "ValueError: [secret]" in caplog.text


@pytest.mark.parametrize(
    ("hosts", "url", "allowed"),
    [
        ("other.example, Carrier.Example", "https://carrier.example:8443/a", True),
        ("carrier.example:443", "https://carrier.example", True),
        ("[::1]:8000", "http://[::1]:8000", True),
        ("carrier.example:443", "http://carrier.example", False),
        ("carrier.example", "https://carrier.example.other.example", False),
        ("carrier.example", "https://api.carrier.example", False),
        ("carrier.example", "https://carrier.example@other.example", False),
        ("carrier.example:x", "https://carrier.example", False),
        ("", "https://carrier.example", False),
    ],
)
def test_a_secret_may_go_only_to_its_hosts(revealed, monkeypatch, hosts, url, allowed):
    monkeypatch.setenv("RULELOOP_HOSTS_CARRIER", hosts)
    if allowed:
        check_host(revealed.config, url)
    else:
        with pytest.raises(ToolError, match="RULELOOP_HOSTS_CARRIER"):
            check_host(revealed.config, url)
