from ruleloop.rules.fast.memo import Memo


def test_it_computes_once():
    asked = []
    memo = Memo(lambda key: asked.append(key) or key * 2)
    assert [memo[1], memo[2], memo[1]] == [2, 4, 2]
    assert asked == [1, 2]


def test_heavy_keys_do_not_pile_up():
    memo = Memo(str, weigh=lambda key: 50_000)
    assert [memo[key] for key in range(100)] == list(map(str, range(100)))
    assert len(memo) < 10
