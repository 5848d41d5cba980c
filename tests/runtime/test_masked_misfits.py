"""The error for a caller's value that does not fit never quotes a masked one."""

import pytest

import ruleloop

RULES = """
fields:
  pin: {type: integer, mask: true}
  customer.born: {type: date, mask: true}
  customer.age: integer
  code: {value: 9731x, mask: true}
knowledge:
  risk:
    rules: [{when: pin > 5 OR customer.born < today() OR customer.age > 5 OR code = "a", then: high}]
routes:
  - {name: go, keywords: [go], do: [{reply: Gone.}]}
"""


@pytest.mark.parametrize(
    ("fields", "error"),
    [
        ({"pin": "9731x"}, '"pin" must be a whole number.'),
        ({"customer": {"born": "9731x"}}, '"customer.born" must be a date.'),
        ({"customer.born": "9731x"}, '"customer.born" must be a date.'),
        ({"code": "other"}, '"code" cannot be set.'),
        ({"customer": {"age": "old"}}, '"customer.age" must be a whole number, but it is "old".'),
    ],
)
async def test_only_a_value_that_is_not_masked_is_quoted(desk, fields, error):
    await desk.open(RULES)
    with pytest.raises(ruleloop.MessageError) as refusal:
        await desk.agent.send("go", fields=fields)
    decision = desk.agent.rules.decide("risk", fields, explain=True)
    assert str(refusal.value).startswith(error)
    assert decision.error.startswith(error)
    assert "9731" not in f"{refusal.value} {decision.explanation}"
