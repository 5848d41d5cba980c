import json
import os
import re
import shutil
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import httpx
import pytest
import uvicorn

from ruleloop.server.app import Settings, build_app
from ruleloop.server.packets import GatheringProtocol
from ruleloop.server.running import listen, url_of

HERE = Path(__file__).parent
TOKEN = "a-token"


class Front:
    """A folder with the ruleset and its plugin, and a client of the server that runs on it."""

    token = TOKEN

    def __init__(self, folder):
        self.folder = folder
        self.ruleset = Path(shutil.copy(HERE / "store_front.yaml", folder / "ruleset.yaml"))
        self.plugin = Path(shutil.copy(HERE / "front_plugin.py", folder))
        (folder / "deeds").touch()

    def connect(self, url, token=TOKEN):
        self.url = url
        self.http = httpx.Client(base_url=url, headers={"Authorization": f"Bearer {token}"}, timeout=60)
        self.get, self.post = self.http.get, self.http.post
        return self.http

    def say(self, text, **message):
        response = self.post("/v1/messages", json={"text": text, **message})
        assert response.status_code == 200, response.text
        return response.json()

    def edit(self, old, new):
        self.ruleset.write_text(self.ruleset.read_text().replace(old, new))

    def done(self, what):
        return (self.folder / "deeds").read_text().splitlines().count(what)

    @contextmanager
    def holding(self, what):
        """An action or a model that is given `what` does not return until this ends."""
        hold = self.folder / f"hold {what}"
        hold.touch()
        try:
            yield
        finally:
            hold.unlink()

    @staticmethod
    def until(condition):
        give_up = time.monotonic() + 60
        while not (result := condition()):
            assert time.monotonic() < give_up
            time.sleep(0.02)
        return result

    @staticmethod
    def events(response):
        """Each server-sent event as a dict, as it arrives."""
        event = {}
        for line in response.iter_lines():
            key, _, value = line.partition(": ")
            if key:
                event[key] = json.loads(value) if key == "data" else value
            elif event:
                yield event
                event = {}


@contextmanager
def in_a_thread(folder, **settings):
    front = Front(folder)
    usual = {"ruleset": front.ruleset, "store": f"sqlite:///{folder}/store.db", "plugins": (front.plugin,)}
    app = build_app(Settings(token=TOKEN, **usual | settings))
    options = {"loop": "asyncio", "http": GatheringProtocol, "ws": "none", "log_config": None, "proxy_headers": False}
    config = uvicorn.Config(app, lifespan="on", **options)
    server = uvicorn.Server(config)
    with listen("127.0.0.1", 0) as listener:
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            front.until(lambda: server.started or not thread.is_alive())
            assert server.started
            with front.connect(url_of(listener)):
                yield front
        finally:
            server.should_exit = True
            thread.join(60)


@pytest.fixture(scope="module")
def front(tmp_path_factory):
    with in_a_thread(tmp_path_factory.mktemp("front")) as front:
        yield front


@pytest.fixture
def own_front(tmp_path):
    """Starts a server with settings of its own."""
    with ExitStack() as stack:
        yield lambda **settings: stack.enter_context(in_a_thread(tmp_path, **settings))


@pytest.fixture
def command(tmp_path):
    """Starts `ruleloop serve` as a process. `said` is what it has printed by the time it listens or ends."""
    with ExitStack() as stack:

        def start(*arguments, token=TOKEN):
            front = Front(tmp_path)
            line = [sys.executable, "-m", "ruleloop", "serve", "--plugin", front.plugin, "--port", "0", *arguments]
            env = os.environ | {"RULELOOP_TOKEN": token, "RULELOOP_STORE": ""}
            process = subprocess.Popen(line, cwd=tmp_path, env=env, stderr=subprocess.PIPE, text=True)
            front.process, front.said = stack.enter_context(process), ""
            stack.callback(process.terminate)
            for printed in process.stderr:
                front.said += printed
                if url := re.match(r"Serving .* at (\S+)", printed):
                    stack.enter_context(front.connect(url[1], token or re.search("TOKEN=(.*)", front.said)[1]))
                    break
            return front

        yield start
