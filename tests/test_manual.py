"""Follows the manual as a reader would, and holds its rulesets, links and commands to the product.

On a page that is followed, a block that comes after "`NAME`:" is saved under that name, and a `console` block is run.
There, `$` starts a command, `>` starts a line that is typed into it, and `…` stands for any text.
"""

import os
import re
import subprocess
import sys
from pathlib import Path
from urllib.parse import unquote

import pytest

import ruleloop
from ruleloop.cli import COMMANDS

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
PAGES = sorted([*ROOT.glob("*.md"), *DOCS.rglob("*.md"), *ROOT.glob("examples/*/README.md")])
BLOCK = re.compile(r"(?:`(?P<file>[^`\n]+)`[:：]\n\n)?^```(?P<kind>\w*)\n(?P<text>.*?)^```$", re.DOTALL | re.MULTILINE)
COMMAND = re.compile(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
TYPED = re.compile(r"^> (.*\n)", re.MULTILINE)


def blocks(page):
    return list(BLOCK.finditer(page.read_text("utf-8")))


def prose(page):
    return BLOCK.sub("", page.read_text("utf-8"))


def named(page):
    return page.relative_to(ROOT).as_posix()


FOLLOWED = [
    page
    for page in [*ROOT.glob("README*.md"), DOCS / "tutorial.md", DOCS / "command-line.md", *DOCS.glob("guides/*.md")]
    if any(block["kind"] == "console" for block in blocks(page))
]


def follow(transcript, folder):
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("GIT_", "RULELOOP_STORE"))}
    environment |= {f"GIT_{who}_{key}": "test" for who in ("AUTHOR", "COMMITTER") for key in ("NAME", "EMAIL")}
    environment |= {"GIT_CONFIG_GLOBAL": os.devnull, "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    assert transcript.startswith("$ ")
    status = 0
    for command, shown in COMMAND.findall(transcript):
        assert command == "echo $?" or status == 0, "A command failed, and the page does not show it."
        script, typed = f"(exit {status}); {command} 2>&1", "".join(TYPED.findall(shown))
        done = subprocess.run(
            ["sh", "-c", script], input=typed, cwd=folder, env=environment, capture_output=True, encoding="utf-8"
        )
        expected, status = TYPED.sub("", shown), done.returncode
        fits = re.fullmatch(".*".join(map(re.escape, expected.split("…"))), done.stdout, re.DOTALL)
        assert fits, f"$ {command}\n{done.stdout}"
    assert status == 0, transcript


@pytest.mark.parametrize("page", sorted(FOLLOWED), ids=named)
def test_a_page_shows_what_its_commands_say(page, tmp_path):
    for block in blocks(page):
        if block["kind"] == "console":
            follow(block["text"], tmp_path)
        elif block["file"]:
            (tmp_path / block["file"]).parent.mkdir(exist_ok=True)
            (tmp_path / block["file"]).write_text(block["text"], encoding="utf-8")


# What the reference's examples name, and do not show.
FILES = {
    "forbidden_claims.txt": "guaranteed\n",
    "orders.csv": "order_id,customer\nA1001,u1\n",
    "policy/rates.md": "The rate is 3.5%.\n",
    "products.csv": "sku,name,aliases\nprod_1,iPhone 15,iphone\n",
}
RULESETS = [
    pytest.param(block["text"], id=f"{named(page)}:{number}")
    for page in PAGES
    if page not in FOLLOWED
    for number, block in enumerate(blocks(page), 1)
    if block["kind"] == "yaml" and re.search(r"^(ruleloop: 1|routes:)$", block["text"], re.MULTILINE)
]


@pytest.mark.parametrize("text", RULESETS)
def test_a_whole_ruleset_in_the_reference_loads(text, tmp_path):
    whole = text if text.startswith("ruleloop: 1") else f"ruleloop: 1\n{text}"
    for name, content in (FILES | {"ruleset.yaml": whole}).items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(content, encoding="utf-8")
    rules = ruleloop.load(tmp_path)
    assert rules.routes or rules.tables


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose(page)):
        path, _, anchor = unquote(link).partition("#")
        yield (page.parent / path).resolve() if path else page, anchor


@pytest.mark.parametrize("page", PAGES, ids=named)
def test_links_lead_somewhere(page):
    broken = [(to, anchor) for to, anchor in links(page) if not to.exists() or (anchor and anchor not in anchors(to))]
    assert broken == []


def test_the_index_lists_every_page():
    index = DOCS / "README.md"
    assert set(DOCS.rglob("*.md")) - {to.resolve() for to, _ in links(index)} == {index}


def test_the_command_line_page_lists_every_command():
    table = re.search(r"^\| Command \| Does \|\n(.*?)\n\n", prose(DOCS / "command-line.md"), re.DOTALL | re.MULTILINE)
    first_cells = " ".join(row.split("|")[1] for row in table[1].splitlines())
    assert set(re.findall(r"`([a-z-]+)[ `]", first_cells)) == set(COMMANDS)


@pytest.mark.parametrize("page", PAGES, ids=named)
def test_the_commands_that_a_page_names_exist(page):
    text = page.read_text("utf-8")
    typed = "".join(block["text"] for block in blocks(page) if block["kind"] in ("sh", "console"))
    found = re.findall(r"`ruleloop ([a-z][a-z-]*)", text) + re.findall(r"(?m)^(?:\$ )?ruleloop ([a-z][a-z-]*)", typed)
    assert set(found) <= set(COMMANDS)
