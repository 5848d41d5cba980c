"""docs/errors.md lists the code of every load error."""

import ast
import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
SOURCES = [
    path
    for path in (*ROOT.glob("engine/**/*.py"), *ROOT.glob("plugins/**/*.py"))
    if not {"cli", "studio", "server", "authoring", "runtime"} & set(path.relative_to(ROOT).parts)
]
DOCUMENTED = re.findall(r"^\| `([a-z0-9-]+)` \|", (ROOT / "docs/errors.md").read_text("utf-8"), re.MULTILINE)
TAKE_NO_CODE = {"encode", "decode", "get", "setdefault", "pop"}


def codes_in(path):
    """A code leads a Problem, or is a hyphenated word that leads any call or tuple, with its message after it."""
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        match node:
            case ast.Call(func=ast.Attribute(attr=method)) if method in TAKE_NO_CODE:
                pass
            case ast.Call(func=ast.Name("Problem"), args=[ast.Constant(str(code)), *_]):
                yield code
            case ast.Call(args=[ast.Constant(str(code)), _, *_]) | ast.Tuple(elts=[ast.Constant(str(code)), _, *_]):
                if re.fullmatch(r"[a-z]+(-[a-z0-9]+)+", code):
                    yield code


def test_every_code_in_the_source_is_documented():
    assert {code for path in SOURCES for code in codes_in(path)} - set(DOCUMENTED) == set()


def test_every_documented_code_is_in_the_source_and_listed_once():
    source = "".join(path.read_text("utf-8") for path in SOURCES)
    built_by_the_registry = {"unknown-action", "unknown-router", "unknown-store"}
    assert {code for code in DOCUMENTED if f'"{code}"' not in source} == built_by_the_registry
    assert len(DOCUMENTED) == len(set(DOCUMENTED))
