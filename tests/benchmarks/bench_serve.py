"""One worker of `ruleloop serve` beside an empty Starlette route, under wrk. It reads /proc, and so needs Linux.

`--soak MINUTES` sends messages for that long instead, and reports errors and memory.
"""

import argparse
import gc
import json
import os
import re
import subprocess
import sys
import time
from contextlib import ExitStack, chdir, contextmanager
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import NamedTuple

import httpx
import uvicorn
from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Route
from table_shapes import Dice, plain, ruleset_text
from timing import print_table

from ruleloop.server.running import listen, url_of

TOKEN = "benchmark"
CLIENTS = 32
RULES = 300
CONVERSATION = """\
filters:
  - {name: injection, terms: [system prompt], then: block}
routes:
  - {name: hello, keywords: [hello], do: [{reply: Hello.}]}
  - name: fee
    keywords: [fee]
    do:
      - {decide: fees, into: price}
      - reply: The fee is {price.fee}.
"""
# Each request has other facts. A message has a new id, and every fifth one starts a new conversation.
SCRIPT = """
local facts, sent, run, kind = {}, 0, nil, nil
for line in io.lines("facts.jsonl") do facts[#facts + 1] = line end
wrk.method = "POST"
wrk.headers["Authorization"] = "Bearer benchmark"
function init(arguments) run, kind = arguments[1], arguments[2] end
function request()
  sent = sent + 1
  local body = facts[sent % #facts + 1]
  if wrk.path == "/v1/messages" then
    local session = string.format("%s-%d-%d", run, math.floor(sent / 320), sent % 64)
    local said = kind == "hello" and '"text": "hello there"' or '"text": "what is the fee?", "fields": ' .. body
    body = string.format('{%s, "session": "%s", "id": "%d"}', said, session, sent)
  end
  return wrk.format(nil, nil, nil, body)
end
"""


class Server(NamedTuple):
    url: str
    pid: int

    def cpu_seconds(self):
        user, system = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")

    def megabytes(self):
        return int(re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{self.pid}/status").read_text())[1]) / 1000


class Load(NamedTuple):
    rate: float
    cpu_microseconds: float
    errors: int


def serve_nothing():
    async def nothing(request):
        return JSONResponse({})

    listener = listen("127.0.0.1", 0)
    print(url_of(listener), file=sys.stderr, flush=True)
    # As `ruleloop serve` sets them, but with uvicorn's own protocol.
    gc.set_threshold(20_000)
    options = {"access_log": False, "log_level": "warning", "proxy_headers": False, "server_header": False}
    app = Starlette(routes=[Route("/", nothing, methods=["POST"])])
    uvicorn.Server(uvicorn.Config(app, ws="none", **options)).run([listener])


@contextmanager
def started(*arguments):
    env = os.environ | {"RULELOOP_TOKEN": TOKEN, "RULELOOP_CACHE": "cache"}
    with subprocess.Popen([sys.executable, *arguments], env=env, stderr=subprocess.PIPE, text=True) as process:
        try:
            line = process.stderr.readline()
            assert "http://" in line, line + process.stderr.read()
            server = Server(line.split()[-1], process.pid)
            httpx.get(f"{server.url}/healthz", timeout=60)
            yield server
        finally:
            process.terminate()
            sys.stderr.write(process.stderr.read())


def ruleloop_server(store, *options):
    return started("-m", "ruleloop", "serve", "fees.yaml", "--port", "0", "--store", f"sqlite:///{store}.db", *options)


def write_files():
    dice = Dice(RULES, Random(RULES))
    table = ruleset_text([plain(dice)[0] for _ in range(RULES)], "first") + "    otherwise: {fee: -1}\n"
    Path("fees.yaml").write_text(table + CONVERSATION)
    Path("facts.jsonl").write_text("".join(json.dumps(plain(dice)[2]) + "\n" for _ in range(10_000)))
    Path("load.lua").write_text(SCRIPT)


def check(server):
    with httpx.Client(base_url=server.url, headers={"Authorization": f"Bearer {TOKEN}"}) as client:
        for facts in map(json.loads, Path("facts.jsonl").read_text().splitlines()[:50]):
            fee = client.post("/v1/decide/fees", json=facts).json()["value"]["fee"]
            turn = client.post("/v1/messages", json={"text": "what is the fee?", "fields": facts}).json()
            assert turn["reply"] == f"The fee is {fee}.", turn


def load(seconds, server, path, kind="fee"):
    before = server.cpu_seconds()
    options = ["-t1", f"-c{CLIENTS}", f"-d{seconds}s", "--timeout", "10s", "-s", "load.lua", server.url + path]
    report = subprocess.check_output(["wrk", *options, "--", str(time.time_ns()), kind], text=True)
    requests = int(re.search(r"(\d+) requests in", report)[1])
    troubles = re.findall(r"(?:Non-2xx or 3xx responses|Socket errors):(.*)", report)
    return Load(
        float(re.search(r"Requests/sec:\s*(\S+)", report)[1]),
        (server.cpu_seconds() - before) / requests * 1e6,
        sum(map(int, re.findall(r"\d+", " ".join(troubles)))),
    )


def race(seconds, repeats):
    with ExitStack() as stack:
        empty = stack.enter_context(started(__file__, "--empty"))
        ours = stack.enter_context(ruleloop_server("plain"))
        counting = stack.enter_context(ruleloop_server("counting", "--metrics"))
        check(ours)
        contenders = {
            "empty Starlette route": (empty, "/"),
            f"/v1/decide, {RULES} rules": (ours, "/v1/decide/fees"),
            "/v1/messages, a reply": (ours, "/v1/messages", "hello"),
            "/v1/messages, fields and a decision": (ours, "/v1/messages"),
            "/v1/decide, --metrics": (counting, "/v1/decide/fees"),
            "/v1/messages, a reply, --metrics": (counting, "/v1/messages", "hello"),
        }
        rounds = [[load(seconds, *contender) for contender in contenders.values()] for _ in range(repeats)]
    peer = max(loads[0].rate for loads in rounds)
    rows = []
    for name, loads in zip(contenders, zip(*rounds, strict=True), strict=True):
        rates, cpus, errors = zip(*loads, strict=True)
        rows.append([name, f"{max(rates):,.0f}", f"{max(rates) / peer:.0%}", f"{min(cpus):.0f}", sum(errors)])
    print_table(["Work", "Requests a second", "Of the empty route", "Server CPU, µs", "Errors"], rows)


def soak(minutes):
    def rows(server):
        for tenth in range(1, 11):
            rate, cpu, errors = load(max(1, round(minutes * 6)), server, "/v1/messages")
            yield f"{minutes * tenth / 10:g}", f"{rate:,.0f}", f"{cpu:.0f}", errors, f"{server.megabytes():.1f}"

    with ruleloop_server("soak") as server:
        check(server)
        print_table(["Minute", "Messages a second", "Server CPU, µs", "Errors", "Memory, MB"], list(rows(server)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--soak", type=float, metavar="MINUTES")
    parser.add_argument("--seconds", type=int, default=3, help="for each contender, in each round")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--empty", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.empty:
        serve_nothing()
        return
    with TemporaryDirectory() as folder, chdir(folder):
        write_files()
        if arguments.soak:
            soak(arguments.soak)
        else:
            race(arguments.seconds, arguments.repeats)


if __name__ == "__main__":
    main()
