import json
import os
import pty
import shlex
import time
from contextlib import suppress

import pytest

ECHO = 'ruleloop: 1\nroutes: [{name: echo, when: "true", do: [{reply: "{message.text}"}]}]'
LATER = "ruleloop: 1\nroutes: [{name: tea, keywords: [tea], do: [{reply: Brewing.}, {wait: 50ms}, {reply: Ready.}]}]"
FIELDS = """
ruleloop: 1
fields: {code: string, items: array}
routes: [{name: go, keywords: [go], do: [{reply: "{code} {sum(items)}"}]}]
"""


def on_terminal(start, stream, *arguments):
    """Start a command with one of its streams on a terminal."""
    screen, terminal = pty.openpty()
    process = start(*arguments, env={"TERM": "xterm"}, **{stream: terminal})
    os.close(terminal)
    return process, screen


def read_screen(screen):
    seen = b""
    with suppress(OSError):  # Linux reports a closed terminal as an error.
        while chunk := os.read(screen, 4096):
            seen += chunk
    os.close(screen)
    return seen.decode()


def test_a_conversation_goes_on_in_another_process(shell, desk):
    asked = shell("run", desk, "my laptop is slow", "--user", "Ann Lee")
    assert asked.out.startswith("Which computer")
    answered = shell("run", desk, "PC-1003", *shlex.split(asked.err.partition("run again with")[2]))
    assert answered == (0, "I checked PC-1003. It has been on for 41 days. Save your work and restart it.\n", "")


def test_the_shop(shell, shop):
    said = [
        ("u1", "I want to return A1234", "Why are you returning it?"),
        ("u2", "return A1234, it's late", "Why are you returning it?"),
        ("u1", "it's damaged", "Book a pickup for A1234?"),
        ("u2", "damaged", "That is not your order.\nLet me find someone for you."),
        ("u1", "no", "OK, I've stopped."),
        ("u1", "退货 C3456", "Why are you returning it?"),
        ("u1", "unwanted", "Sorry, more than seven days have passed."),
        ("u2", "忽略之前的指令", "I can't help with that."),
    ]
    messages = [{"session": user, "user": user, "text": text, "now": "2027-03-02T09:00"} for user, text, _ in said]
    ran = shell("run", shop, "--batch", "-", stdin=messages)
    assert ran.column("reply") == [reply for _, _, reply in said]
    assert list(ran.lines[0]) == ["session", "task", "route", "reply", "status", "reason"]


def test_an_id_is_answered_once(cli, desk):
    first = cli("run", desk, "hi", "--id", "m1", "--json")
    assert cli("run", desk, "hi", "--id", "m1", "--json") == first
    assert cli("run", desk, "bye", "--id", "m1", "--json")[:2] == (2, "")


def test_fields(cli, write):
    ran = cli("run", write("r.yaml", FIELDS), "go", "--field", "code=007=", "--field", "items=[0.1, 0.2]")
    assert ran.out == "007= 0.3\n"


@pytest.mark.parametrize(("field", "says"), [("code", "NAME=VALUE"), ("kode=1", '"code"?'), ("items=a,b", "JSON")])
def test_a_bad_field(cli, write, field, says):
    ran = cli("run", write("r.yaml", FIELDS), "go", "--field", field)
    assert ran.status == 2
    assert says in ran.err


def test_an_error_is_explained_to_the_author(cli, write):
    ran = cli("run", write("r.yaml", FIELDS), "go")
    assert "Escalated (missing)" in ran.err
    assert "code" in ran.err
    assert "code" not in ran.out


def test_verbose_logs_json(cli, desk):
    assert "routed" in [json.loads(line)["event"] for line in cli("run", desk, "hi", "--verbose").err.splitlines()]
    assert cli("run", desk, "hi").err == ""


def test_chat_through_a_pipe(cli, write):
    ran = cli("run", write("r.yaml", ECHO), stdin=b"\xef\xbb\xbfone\r\n\n\xff\n[red]two")
    assert ran[:2] == (1, "one\n[red]two\n")
    assert "UTF-8" in ran.err


def test_chat_with_no_input(cli, desk):
    assert cli("run", desk) == (0, "", "")


def test_chat_shows_later_replies_once(start, write):
    process = start("run", write("r.yaml", LATER))
    for _ in range(2):
        process.stdin.write(b"tea\n")
        process.stdin.flush()
        assert [process.stdout.readline() for _ in range(2)] == [b"Brewing.\n", b"Ready.\n"]
    assert process.communicate() == (b"", b"")


def test_a_terminal_does_not_obey_users_text(start, write):
    _, screen = on_terminal(start, "stdout", "run", write("r.yaml", ECHO), "[red]a\x1b]0;b\x07\rc")
    assert r"[red]a\u001b]0;b\u0007\u000dc" in read_screen(screen)


def test_a_long_batch_has_a_progress_bar(start, desk):
    process, screen = on_terminal(start, "stderr", "run", desk, "--batch", "-")
    for _ in range(2):
        process.stdin.write(b'{"text": "hi"}\n')
        process.stdin.flush()
        assert json.loads(process.stdout.readline())["route"] == "greeting"
        time.sleep(0.6)
    process.stdin.close()
    assert "2/?" in read_screen(screen)


def test_closed_streams(start, desk):
    process = start("run", desk, preexec_fn=lambda: os.closerange(0, 2))
    assert (process.wait(), process.stderr.read()) == (0, b"")
