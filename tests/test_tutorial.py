"""Follows docs/tutorial.md: saves the files that it shows, and runs its commands in a shell."""

import os
import re
import subprocess
import sys
from pathlib import Path

TUTORIAL = Path(__file__).parents[1] / "docs/tutorial.md"
# A file's block follows its name and a colon.
BLOCK = re.compile(r"(?:`(?P<file>[^`\n]+)`:\n\n)?^```(?P<kind>\w+)\n(?P<text>.*?)^```$", re.DOTALL | re.MULTILINE)


def transcript(shown, folder):
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("GIT_", "RULELOOP_STORE"))}
    environment |= {f"GIT_{who}_{key}": "test" for who in ("AUTHOR", "COMMITTER") for key in ("NAME", "EMAIL")}
    environment |= {"GIT_CONFIG_GLOBAL": os.devnull, "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    said, status = "", 0
    for command in re.findall(r"^\$ (.*)", shown, re.MULTILINE):
        script = f"(exit {status}); {command} 2>&1"
        done = subprocess.run(["sh", "-c", script], cwd=folder, env=environment, capture_output=True, encoding="utf-8")
        assert command == "echo $?" or status == 0, "A command failed, and the tutorial does not show it."
        said, status = f"{said}$ {command}\n{done.stdout}", done.returncode
    assert status == 0, said
    return said


def test_the_tutorial_goes_red_and_then_green(tmp_path):
    (tmp_path / "shop").mkdir()
    tutorial = TUTORIAL.read_text("utf-8")
    for block in BLOCK.finditer(tutorial):
        if block["kind"] == "console":
            assert transcript(block["text"], tmp_path) == block["text"]
        else:
            (tmp_path / block["file"]).write_text(block["text"], encoding="utf-8")
    assert re.findall(r"\$ echo \$\?\n(\d)", tutorial) == ["1", "0"]
