"""The example plugin, as its README says to use it."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
PLUGIN = ROOT / "examples/retail-plugin"


def run(*arguments, folder, path):
    env = os.environ | {"PYTHONPATH": str(path), "PYTHONDONTWRITEBYTECODE": "1"}
    ran = subprocess.run([sys.executable, "-m", *arguments], cwd=folder, env=env, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stdout + ran.stderr


def test_its_own_tests_pass(tmp_path):
    # An editable install's copy of the starters may be older than the checkout's.
    shutil.copytree(ROOT / "rulesets", tmp_path / "ruleloop_starters")
    (tmp_path / "ruleloop_starters/__init__.py").touch()
    run("pytest", "-p", "no:cacheprovider", folder=PLUGIN, path=tmp_path)


def test_the_starters_lock_is_up_to_date(tmp_path):
    plugin = PLUGIN / "src/retail_plugin/__init__.py"
    run(
        "ruleloop",
        "lock",
        "--check",
        ROOT / "rulesets/retail",
        "--plugin",
        plugin,
        folder=tmp_path,
        path=PLUGIN / "src",
    )
