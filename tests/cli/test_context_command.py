import json

RULES = """ruleloop: 1
history: {turns: 1}
fields:
  tier: {type: string, default: basic, visible_to: [ask]}
  pin: {type: string, mask: true, keep: session, extract: 'pin (\\d+)'}
  spare: {type: string, default: idle, visible_to: [hello]}
routes:
  - {name: hello, keywords: [hello], do: [{reply: Hi.}]}
  - {name: other, keywords: [other], do: [{reply: Sure.}]}
  - {name: ask, keywords: [q], do: [{generate: "Answer a {tier} customer.", else: [{reply: Later.}]}]}
"""


def test_the_parts_and_their_costs(cli, write):
    rules = write("rules.yaml", RULES)
    for text in ("other pin 90210", "other again"):
        cli("run", rules, text, "--session", "s")
    seen = json.loads(cli("context", rules, "ask", "q now", "--session", "s", "--json").out)
    assert [(part["label"], part["text"]) for part in seen["shown"] if "clock" not in part["label"]] == [
        ("instructions", "Answer a basic customer."),
        ("user", "q now"),
        ("tier, from the config", '"basic"'),
        ("pin, from the user", '"****"'),
        ("earlier in this conversation", r'"user: other pin *****\nagent: Sure."'),
        ("turn 2", "other again"),
    ]
    assert seen["tokens"] == sum(part["tokens"] for part in seen["shown"])
    assert 'Nothing reads the field "spare".' in cli("context", rules, "hello").out


def test_an_unknown_route(cli, write):
    ran = cli("context", write("rules.yaml", RULES), "helo")
    assert (ran.status, 'Did you mean "hello"?' in ran.err) == (2, True)
