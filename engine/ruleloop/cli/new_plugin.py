"""`ruleloop new-plugin`"""

from __future__ import annotations

import keyword
import re
import shlex
import sys
from importlib.metadata import packages_distributions
from importlib.resources import files
from pathlib import Path
from typing import Annotated

import typer

from ruleloop.cli.options import Setup
from ruleloop.cli.printing import note
from ruleloop.cli.writing import write_new
from ruleloop.errors import RuleloopError

# Each file in plugin_template/, and where it goes.
_LAYOUT = {
    "README.md.in": "README.md",
    "pyproject.toml.in": "pyproject.toml",
    "gitignore.in": ".gitignore",
    "ci.yml.in": ".github/workflows/ci.yml",
    "plugin.py.in": "src/@module@/__init__.py",
    "test_plugin.py.in": "tests/test_@module@.py",
    "ruleset.yaml.in": "example/ruleset.yaml",
    "ruleset.test.yaml.in": "example/ruleset.test.yaml",
}
_NAME = re.compile(r"(?=.{1,64}$)[a-z][a-z0-9]*([-_][a-z0-9]+)*")
_TAKEN = {*sys.stdlib_module_names, "ruleloop", "ruleloop_plugins", "ruleloop_starters", "example", "src", "tests"}


def new_plugin(
    setup: Setup,
    name: Annotated[str, typer.Argument(metavar="NAME", help="The package's name, such as acme-shipping.")],
    folder: Annotated[
        Path | None, typer.Argument(metavar="[DIR]", help="Where to put it. Default: NAME. No file is overwritten.")
    ] = None,
) -> None:
    """Start a plugin package, with an action, tests, an example and CI."""
    module, folder = _module_of(name), folder or Path(name)

    def filled(text: str) -> str:
        return text.replace("@name@", name).replace("@module@", module)

    template = files("ruleloop.cli") / "plugin_template"
    texts = {folder / filled(path): filled((template / each).read_text("utf-8")) for each, path in _LAYOUT.items()}
    write_new({path: text.encode() for path, text in texts.items()})
    note(
        f"Wrote the plugin {name}. Next, in the environment that has ruleloop:\n"
        f"  go there     cd {shlex.quote(str(folder))}\n"
        "  install it   pip install -e '.[test]'\n"
        "  test it      pytest\n"
        "  try it       ruleloop run example 'A label for W123, please'"
    )


def _module_of(name: str) -> str:
    if not _NAME.fullmatch(name):
        hint = "Use up to 64 lower-case English letters, digits and single hyphens, and start with a letter."
        raise RuleloopError(f'"{name}" cannot be the name of a package. {hint}')
    module = name.replace("-", "_")
    if keyword.iskeyword(module) or module in _TAKEN or module in packages_distributions():
        raise RuleloopError(f'Python already has a use for the name "{module}". Try one like "acme-{name}".')
    return module
