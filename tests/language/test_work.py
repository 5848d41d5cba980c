import pytest

from ruleloop.language import EvaluationError

MANY = list(range(5000))


@pytest.mark.parametrize(
    "text",
    [
        "[list for x in list]",
        "[len(list + [x]) for x in list]",
        "[x for x in list if -x IN list]",
        "[x for x in list if list = [x]]",
        "[x for x in list if [x] = list = list]",
        "[x for x in list if startswith(s, text(x))]",
        "[data for x in list]",
        "[x for x in list if -x IN [n, 1] + list]",
        "[max(" + ", ".join(["x"] * 2000) + ") for x in list]",
    ],
    ids=lambda text: text[:45],
)
def test_work_that_multiplies_is_refused(value_of, monkeypatch, text):
    monkeypatch.setattr("ruleloop.limits.COMPREHENSION_STEPS", 200_000)
    with pytest.raises(EvaluationError, match="200,000 steps"):
        value_of(text, list=MANY, s="é" * 100_000, data={"lines": [MANY]}, n=1)


def test_a_part_that_reads_no_item_is_worked_out_once(value_of):
    items = [{"price": 2}] * 5000
    assert value_of("sum(x.price / sum(y.price for y in items) for x in items)", items=items) == 1
    assert value_of("len([x for x in list if x = max(list)])", list=MANY) == 1


def test_no_part_is_kept_past_its_round_or_its_evaluation(value_of):
    assert value_of("[[abs(x) + y for y in list] for x in list]", list=[1, 2]) == [[2, 3], [3, 4]]
    assert value_of("[[abs(n) for n in [x]] + [abs(n)] for x in list]", list=[1, 2], n=7) == [[1, 7], [2, 7]]


def test_one_condition_keeps_nothing_from_one_set_of_facts_to_the_next(condition, env):
    compiled = condition("any(x = max(list) - 1 for x in list)")
    assert [compiled.evaluate({"list": items}, env) for items in ([1, 2], [1, 5])] == [True, False]


def test_looking_up_keys_costs_nothing_for_the_size_of_the_object(value_of):
    data = {str(n): n for n in MANY}
    assert value_of("len([x for x in list if text(x) IN data AND data[x] < len(list)])", list=MANY, data=data) == 5000
