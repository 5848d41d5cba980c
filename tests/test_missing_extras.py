"""In a base install from the wheel, each feature of an extra says how to install it."""

import json
import os
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from uv import find_uv_bin

from pdfs import pdf
from recording_server import serving

REPOSITORY = Path(__file__).parents[1]
MODEL = "models: {main: {provider: openai, model: any, config: {base_url: SERVER}}}\n"
ENCODER = "models: {mini: {provider: onnx, model: mini}}\n"
MCP_TOOL = "tools: {ship: {action: mcp, config: {server: post, tool: ship}, parameters: {type: object}}}\n"


def route(step="reply: Hello"):
    return f"routes: [{{name: hi, keywords: [hi], examples: [good day], do: [{step}]}}]\n"


RULESETS = {
    "plain": route(),
    "writing": MODEL + route("generate: Greet them."),
    "meaning": ENCODER + route() + "routing: {chain: [examples: {model: mini}]}\n",
    "shipping": MCP_TOOL + route("call: ship"),
    "reading": "documents: {terms: {files: [policy.pdf]}}\n" + route("{search: terms, into: found}"),
}
# An extra, and a shell command that needs it. Were the extra there, each would reach only this test's folder or server.
FEATURES = [
    ("server", "ruleloop serve plain.yaml"),
    ("server", "ruleloop studio plain.yaml --no-browser"),
    ("postgres", 'ruleloop run plain.yaml hi --store "postgresql:///shop?host=$PWD"'),
    ("postgres", 'ruleloop worker plain.yaml --store "postgresql:///shop?host=$PWD"'),
    ("redis", 'RULELOOP_REDIS="unix://$PWD/redis.sock" ruleloop run plain.yaml hi'),
    ("embeddings", "ruleloop index meaning.yaml"),
    ("embeddings", "ruleloop run meaning.yaml 'what a day'"),
    ("llm", "ruleloop run writing.yaml hi"),
    ("llm", 'ruleloop import policy.md --model any --base-url "$SERVER"'),
    ("mcp", "RULELOOP_MCP=mcp.json ruleloop lock shipping.yaml"),
    ("mcp", "RULELOOP_MCP=mcp.json ruleloop run shipping.yaml hi"),
    ("pdf", "ruleloop run reading.yaml hi"),
    ("pdf", "ruleloop import policy.pdf"),
    ("otel", "OTEL_TRACES_EXPORTER=console ruleloop run plain.yaml hi"),
]


def install(folder):
    for arguments in (
        ("build", "--wheel", "--out-dir", folder, REPOSITORY),
        ("venv", "--python", sys.executable, "env"),
    ):
        subprocess.run([find_uv_bin(), *arguments], cwd=folder, check=True)
    subprocess.run([find_uv_bin(), "pip", "install", "--python", "env", *folder.glob("*.whl")], cwd=folder, check=True)


def write_files(folder, server):
    for name, text in RULESETS.items():
        (folder / f"{name}.yaml").write_text(f"ruleloop: 1\n{text}".replace("SERVER", f'"{server}"'))
    (folder / "mini").mkdir()
    (folder / "mini/model.onnx").touch()
    (folder / "mini/tokenizer.json").touch()
    (folder / "mcp.json").write_text(json.dumps({"mcpServers": {"post": {"url": server}}}))
    (folder / "policy.md").write_text("We are usually glad to take back most things that you regret buying.\n")
    (folder / "policy.pdf").write_bytes(pdf(["Sale items are non-refundable."]))


@pytest.fixture(scope="module")
def shell(tmp_path_factory):
    folder = tmp_path_factory.mktemp("base")
    install(folder)
    with serving() as server:
        write_files(folder, server.url)
        environment = {
            "PATH": f"{folder}/env/bin:{os.defpath}",
            "RULELOOP_CACHE": f"{folder}/cache",
            "SERVER": server.url,
        }
        yield lambda command: subprocess.run(
            command, shell=True, cwd=folder, env=environment, capture_output=True, encoding="utf-8", timeout=120
        )


@pytest.mark.parametrize(("extra", "command"), FEATURES)
def test_a_feature_names_its_install_command(shell, extra, command):
    done = shell(command)
    said = (done.stdout + done.stderr).replace('\\"', '"')  # A log is JSON.
    assert f'pip install "ruleloop[{extra}]"' in said
    assert "Traceback" not in said


def test_every_extra_is_tried():
    project = tomllib.loads((REPOSITORY / "pyproject.toml").read_text("utf-8"))["project"]
    (everything,) = project["optional-dependencies"]["all"]
    assert set(everything.removeprefix("ruleloop[").removesuffix("]").split(",")) == {extra for extra, _ in FEATURES}
