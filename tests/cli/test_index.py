import pytest

from pdfs import pdf

RULES = """
ruleloop: 1
documents: {policy: {files: "*.pdf"}}
routes: [{name: answer, do: [{search: policy, into: found}, {reply: "{found.text} ({found.source})"}]}]
routing: {fallback: answer}
"""


@pytest.fixture(autouse=True)
def ruleset(write):
    write("ruleset.yaml", RULES)
    write("terms.pdf", pdf(["4.1 Returns take a week.", "4.2 Fees are low."]))


def test_indexes_what_it_can_and_names_the_rest(cli, write):
    assert cli("index", ".") == (0, "policy: 1 file, 2 passages, 1 changed\n", "")
    write("scan.pdf", pdf([]))
    ran = cli("index", ".")
    assert (ran.status, ran.out) == (1, "policy: 1 file, 2 passages, 0 changed\n")
    assert '"scan.pdf" holds no text' in ran.err


def test_a_ruleset_without_documents_has_nothing_to_index(cli, shop):
    assert cli("index", shop).status == 2


def test_a_test_needs_no_mock_and_leaves_the_folder_alone(cli, write, tmp_path):
    write(
        "ruleset.test.yaml",
        "tests: [{name: fees, turns: [{say: fees, expect: {reply: 4.2 Fees are low. (terms.pdf)}}]}]",
    )
    before = sorted(tmp_path.rglob("*"))
    assert cli("test", ".").status == 0
    assert sorted(tmp_path.rglob("*")) == before


def test_a_search_is_explained_when_the_documents_are_gone(cli, write, tmp_path):
    cli("run", ".", "--batch", "-", stdin=[{"text": "fees", "session": "s"}])
    (tmp_path / "terms.pdf").unlink()
    assert "4.2 Fees are low. (terms.pdf)" in cli("explain", "s").out
    assert cli("replay", "s").status == 0


@pytest.mark.parametrize(
    ("files", "code"), [("*.pfd", "no-documents"), ("../*.md", "outside-folder"), ("link.md", "outside-folder")]
)
def test_files_must_be_there_and_inside_the_folder(cli, write, tmp_path, tmp_path_factory, files, code):
    outside = tmp_path_factory.mktemp("other") / "private.md"
    outside.write_text("Private.")
    (tmp_path / "link.md").symlink_to(outside)
    write("ruleset.yaml", RULES.replace("*.pdf", files))
    assert f"ruleset.yaml:3:29  error[{code}]" in cli("check", ".").out
