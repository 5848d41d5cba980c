"""Runs the commands at the top of docs/postgres.md in one shell, on ports that are free."""

import json
import os
import re
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from servers import free_port, sql

GUIDE = Path(__file__).parents[2] / "docs/postgres.md"
UNTIL_UP = """
for port in 8001 8002; do curl -sf --retry 60 --retry-all-errors --retry-delay 1 localhost:$port/readyz; done >&2
until grep -q "Working for" ../log; do sleep 0.1; done
"""


def test_from_sqlite_to_two_servers_and_a_worker(postgres_server, postgres_url, tmp_path):
    section = GUIDE.read_text("utf-8").split("\n## ")[1]
    on_sqlite, moving, asking = re.findall(r"```console\n(.*?)```", section, re.DOTALL)
    # The reader waits for the servers, and watches the feed until the reply comes.
    *asking, feed = asking.splitlines()
    lines = ["set -e", "{", on_sqlite, moving, "} >&2", UNTIL_UP, *(f"{line}; echo" for line in asking)]
    script = "\n".join([*lines, f'until {feed} | grep "^data:"; do :; done', "kill $(jobs -p); wait"])
    for port in ("8001", "8002"):
        script = re.sub(rf"\b{port}\b", str(free_port()), script)
    environment = {name: value for name, value in os.environ.items() if name != "RULELOOP_STORE"} | {
        "PATH": f"{Path(sys.executable).parent}:{postgres_server.program.parent}:{os.environ['PATH']}",
        "PGHOST": "127.0.0.1",
        "PGPORT": str(postgres_server.port),
        "PGUSER": "postgres",
        "no_proxy": "localhost",
    }
    with (tmp_path / "log").open("a") as log:
        options = {"cwd": tmp_path, "env": environment, "stdout": subprocess.PIPE, "stderr": log, "encoding": "utf-8"}
        with subprocess.Popen(["bash", "-c", script], start_new_session=True, **options) as shell:
            try:
                printed, _ = shell.communicate(timeout=180)
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(shell.pid, signal.SIGKILL)
    said = (tmp_path / "log").read_text("utf-8")
    assert (shell.returncode, "Traceback" in said) == (0, False), said
    moved, found, queued, answered = (json.loads(line.removeprefix("data:")) for line in printed.splitlines() if line)
    assert (moved["status"], moved["history"][0]["text"]) == ("resolved", "What are the fees?")
    assert "within three working days" in found["reply"]
    assert queued == {"session": "s1"}
    assert answered["reply"].startswith("资料中的利率已过时")
    [query] = re.findall(r"SELECT source, heading.*", GUIDE.read_text("utf-8"))
    rates = {(source, rate) for source, _, _, rate in sql(postgres_server.url("desk"), query)}
    assert rates == {("documents/guide-en.md", "4.2"), ("documents/guide-zh.md", "4.2")}
