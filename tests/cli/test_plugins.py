import json

PLUGIN = """
import ruleloop

@ruleloop.action(repeatable=True, config=dict[str, int])
def weigh(parcel: str, unit: str = "kg") -> float: ...

@ruleloop.hookimpl
def ruleloop_actions():
    return [weigh]
"""


def test_lists_what_each_package_offers(cli, write):
    ran = cli("plugins", "--plugin", write("scales.py", PLUGIN))
    assert ran.status == 0
    assert "  action weigh (repeatable)\n    takes parcel: text\n    takes unit: text (optional)\n" in ran.out
    assert all(line in ran.out for line in ("action http (its schemas depend", "router rules", "store sqlite"))

    listed = {each["package"]: each for each in json.loads(cli("plugins", "--format=json", "--plugin=scales.py").out)}
    (weigh,) = listed["scales.py"]["offers"]
    assert (weigh["parameters"]["required"], weigh["returns"]) == (["parcel"], {"type": "number"})
    assert listed["ruleloop"]["version"]


def test_names_a_clash_a_bad_hint_and_a_broken_package(cli, write, tmp_path, monkeypatch):
    (tmp_path / "rusty-1.2.dist-info").mkdir()
    write("rusty-1.2.dist-info/METADATA", "Name: rusty\nVersion: 1.2\n")
    write("rusty-1.2.dist-info/entry_points.txt", "[ruleloop]\nrusty = no_such_module\n")
    monkeypatch.syspath_prepend(tmp_path)
    one, two = write("one.py", PLUGIN), write("two.py", PLUGIN.replace("parcel: str", "parcel: 'Crate'"))
    ran = cli("plugins", "--plugin", one, "--plugin", two)
    assert ran.status == 1
    assert "rusty 1.2 (no_such_module)\n  FAILED: ModuleNotFoundError" in ran.out
    assert ran.out.count('"weigh" clashes') == 2
    assert "Crate" in ran.out
