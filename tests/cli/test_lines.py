import json
import signal
from pathlib import Path

import pytest

from ruleloop import limits
from ruleloop.cli.lines import count_lines, read_lines

GOOD = b'{"text": "hello", "label": "ignored"}\n'
BAD = {
    b"hello": "not JSON",
    b'{"text": "a"} {"text": "b"}': "not JSON",
    b"[1]": "not a JSON object",
    '{"text": "你好"}'.encode("gbk"): "not UTF-8",
    b'{"text": "a", "n": NaN}': "NaN",
    b'{"text": "a", "n": -Infinity}': "Infinity",
    b'{"text": "a", "n": 1e99999999999999999999}': "too big",
    b'{"text": "a", "n": %s}' % (b"9" * 5000): "too big",
    b'{"text": "a", "text": "b"}': '"text" twice',
    b'{"text": "a", "n": %s}' % (b"[" * 100 + b"]" * 100): "nested",
    b"[" * 100_000: "nested",
    b'{"text": "%s"}' % (b"a" * 2 * limits.LINE_BYTES): "longer than",
}


@pytest.fixture(params=["run", "route", "scan", "decide"])
def command(request, desk):
    """Each command that reads lines, less its FILE."""
    return [request.param, desk, *{"run": ["--batch"], "decide": ["diagnosis"]}.get(request.param, [])]


def test_a_bad_line_is_an_error_and_the_rest_go_on(cli, command):
    ran = cli(*command, "-", stdin=b"".join(bad + b"\n" + GOOD for bad in BAD))
    assert (ran.status, ran.err) == (1, "")
    assert [status == "error" for status in ran.column("status")] == [True, False] * len(BAD)
    for position, (line, says) in enumerate(zip(ran.lines[::2], BAD.values(), strict=True)):
        assert says in line["error"]
        assert line["line"] == 2 * position + 1


def test_files_as_editors_save_them(cli, command, write):
    saved = b"\xef\xbb\xbf" + GOOD.replace(b"\n", b"\r\n\r\n  \n") + '{"text": "a\u2028b\\ud800"}'.encode()
    ran = cli(*command, write("in.jsonl", saved))
    assert (ran.status, len(ran.lines), count_lines("in.jsonl")) == (0, 2, 2)


def test_no_lines(cli, command):
    assert cli(*command, "-") == (0, "", "")


def test_lines_across_reads(write):
    texts = ["好" * length for length in (1, 21_844, 21_845, 100_000, 2)]
    assert [line.text() for line in read_lines(write("in.txt", "\r\n".join(texts)))] == texts


def test_a_driver_can_wait_for_each_answer_and_ctrl_c_is_quiet(start, command):
    process = start(*command, "-")
    for _ in range(2):
        process.stdin.write(GOOD)
        process.stdin.flush()
        assert json.loads(process.stdout.readline()).get("status") != "error"
    process.send_signal(signal.SIGINT)
    assert (process.wait(), process.stderr.read()) == (130, b"")


def test_a_broken_pipe_is_quiet(start, command, write):
    process = start(*command, write("in.jsonl", GOOD * 20_000))
    assert process.stdout.readline()
    process.stdout.close()
    assert process.stderr.read() == b""


def test_output_is_utf8_whatever_the_locale(shell, desk):
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0", "PYTHONIOENCODING": "ascii"}
    assert '"text": "你好"' in shell("scan", desk, "-", stdin=[{"text": "你好"}], env=ascii_only).out
    assert shell("run", desk, stdin="谢谢", env=ascii_only).out == "不客气。\n"


def test_scan_gives_the_masked_text_and_its_hits(cli, desk):
    ran = cli("scan", desk, "-", stdin=[{"text": "pwd=abc"}, {"text": 5}, {"event": "paid"}])
    hits = [{"filter": "password", "start": 4, "end": 7}]
    assert ran.lines[0] == {"text": "pwd=***", "blocked": False, "hits": hits, "times": [], "entities": []}
    assert ran.column("status") == [None, "error", "error"]


def test_route_touches_no_store(cli, shop):
    ran = cli("route", shop, "-", stdin=[{"text": "退货 A1234"}, {"text": "hm"}])
    assert (ran.column("route"), ran.column("router")) == (["return_item", None], ["rules", None])
    assert not any(Path().iterdir())
