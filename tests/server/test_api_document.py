import subprocess
import sys
from unittest.mock import Mock

from ruleloop.server.app import endpoints

# In an environment of its own, since it needs an older jsonschema-rs than ruleloop does.
SCHEMATHESIS = [sys.executable, "-m", "uv", "tool", "run", "--python", sys.executable, "schemathesis@4.32.5"]
SETTINGS = """
[parameters]
"path.session" = "known"
"path.table" = "fees"
"query.follow" = "false"
"""


def test_the_document_describes_every_endpoint(front):
    paths = front.get("/openapi.json").json()["paths"]
    described = {(method.upper(), path) for path in paths for method in paths[path] if method != "parameters"}
    served = {(method, route.path) for route in endpoints(Mock(), "") for method in route.methods - {"HEAD"}}
    assert described == served - {("GET", "/openapi.json")}


def test_schemathesis_finds_nothing(front):
    front.say("pay", session="known")
    (front.folder / "schemathesis.toml").write_text(SETTINGS)
    # What a ruleset takes is narrower than any document can say, so valid requests may be refused.
    checks = ["--checks=all", "--exclude-checks=positive_data_acceptance"]
    options = [*checks, "--max-examples=20", "--seed=1", "--phases=examples,fuzzing"]
    command = [*SCHEMATHESIS, "run", f"{front.url}/openapi.json", "-H", f"Authorization: Bearer {front.token}"]
    ran = subprocess.run([*command, *options], cwd=front.folder, capture_output=True, text=True, check=False)
    assert ran.returncode == 0, ran.stdout + ran.stderr
