import json


def test_a_sound_ruleset(cli, desk):
    assert cli("check", desk, "--format", "json", "--strict")[:2] == (0, "[]\n")


def test_errors_are_the_data(cli, write):
    write("r.yaml", "ruleloop: 1\nroutez: []\n")
    ran = cli("check", "r.yaml", "--format", "json")
    [found] = json.loads(ran.out)
    assert ran.status == 1
    assert list(found) == ["code", "severity", "file", "line", "column", "message", "hint"]
    assert (found["code"], found["line"], found["column"]) == ("unknown-key", 2, 1)
    assert cli("check", "r.yaml").out.startswith("r.yaml:2:1  error[unknown-key]")


def test_nothing_to_check(cli):
    assert cli("check", ".").status == cli("check", "absent.yaml").status == 2


def test_a_ruleset_saved_as_utf16_is_not_passed_over(cli, write):
    write("sound.yaml", "ruleloop: 1")
    write("notepad.yaml", "ruleloop: 1".encode("utf-16"))
    ran = cli("check", ".", "--format", "json")
    assert (ran.status, [each["code"] for each in ran.lines[0]]) == (1, ["not-utf8"])
