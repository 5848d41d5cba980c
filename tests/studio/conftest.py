import shutil
import threading
from dataclasses import dataclass
from pathlib import Path

import httpx
import pytest
import uvicorn
from playwright.sync_api import expect

from recording_server import serving
from ruleloop.registry import Registry
from ruleloop.server.running import listen, url_of
from ruleloop.studio.app import build_app
from ruleloop.studio.workspace import Workspace
from studio_kit import chromium, copy_refunds, record

expect.set_options(timeout=30_000)


@dataclass
class Studio:
    link: str
    folder: Path
    store: str

    def post(self, job, **given):
        return httpx.post(f"{self.link}api/{job}", json=given, timeout=60, trust_env=False)

    def ask(self, job, **given):
        response = self.post(job, **given)
        assert response.status_code == 200, response.text
        return response.json()

    def refusal(self, job, **given):
        response = self.post(job, **given)
        assert response.status_code in (400, 422), response.text
        return response.json()["error"]["message"]

    def save(self):
        self.ask("save", revision=self.ask("status")["revision"])

    def text(self, file="ruleset.yaml"):
        return (self.folder / file).read_text("utf-8")

    def replace(self, old, new, file="ruleset.yaml"):
        """As another program would."""
        assert old in self.text(file)
        (self.folder / file).write_text(self.text(file).replace(old, new), "utf-8")

    def record(self, conversations):
        record(self.folder, self.store, conversations)


@pytest.fixture
def bank():
    with serving() as server:
        yield server


@pytest.fixture
def folder(tmp_path, bank):
    return copy_refunds(tmp_path / "refunds", bank.url)


@pytest.fixture
def studio(folder, tmp_path):
    store = f"sqlite:///{tmp_path / 'store.db'}"
    with listen("127.0.0.1", 0) as listener:
        app = build_app(Workspace(folder, Registry(), store), "token", listener.getsockname()[1])
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none"))
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        yield Studio(f"{url_of(listener)}/token/", folder, store)
        server.should_exit = True
        thread.join()


# Not for the session: while Playwright is open, no other test in this process could start an event loop.
@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium"):
        pytest.skip("chromium is not on PATH")
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    """No test passes whose page threw, broke its security policy, or asked any other host for anything."""
    faults = []
    with browser.new_context(viewport={"width": 1360, "height": 820}, locale="en") as context:
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        page.on("request", lambda sent: sent.url.startswith("http://127.0.0.1:") or faults.append(sent.url))
        yield page
    assert not faults
