"""Tables of many shapes, each spelt both for ruleloop and for zen-engine, with facts to try on them."""

import json
from dataclasses import dataclass
from random import Random

FIELDS = """\
fields:
  region: string
  tier: {type: [basic, silver, gold, vip]}
  amount: number
  weight: number
  quantity: integer
  member: boolean
  order.category: string
  order.total: number
"""
TIERS = ["basic", "silver", "gold", "vip"]


@dataclass
class Dice:
    """The more rules, the more regions, so that a few rules match whatever the size."""

    rules: int
    random: Random

    def region(self):
        return f"r{self.random.randrange(self.rules // 5 + 2)}"

    def tiers(self):
        return ", ".join(map(json.dumps, self.random.sample(TIERS, 2)))

    def number(self, below):
        return self.random.randrange(below)

    def money(self, below):
        return self.random.randrange(100 * below) / 100

    def rate(self):
        return self.random.randrange(1001, 2000) / 1000


# A shape gives one rule, as our condition and as zen's cells by field ("" is its column of whole conditions),
# and one set of facts.


def plain(dice):
    region, tiers, low = dice.region(), dice.tiers(), dice.number(700)
    when = f'region = "{region}" AND tier IN ({tiers}) AND quantity >= {low} AND quantity < {low + 300}'
    cells = {"region": f'"{region}"', "tier": tiers, "quantity": f"[{low}..{low + 300})"}
    return when, cells, {"region": dice.region(), "tier": TIERS[dice.number(4)], "quantity": dice.number(1000)}


def decimals(dice):
    region, low, most = dice.region(), dice.money(700), dice.money(50)
    when = f'region = "{region}" AND amount BETWEEN {low} AND {low + 300:.2f} AND weight < {most}'
    cells = {"region": f'"{region}"', "amount": f"[{low}..{low + 300:.2f}]", "weight": f"< {most}"}
    return when, cells, {"region": dice.region(), "amount": dice.money(1000), "weight": dice.money(40)}


def negations(dice):
    region, tiers, other = dice.region(), dice.tiers(), dice.number(5)
    when = f'region = "{region}" AND tier NOT IN ({tiers}) AND quantity != {other}'
    cells = {"region": f'"{region}"', "tier": f"not in [{tiers}]", "quantity": f"!= {other}"}
    return when, cells, {"region": dice.region(), "tier": TIERS[dice.number(4)], "quantity": dice.number(5)}


def alternatives(dice):
    region, tiers, low = dice.region(), dice.tiers(), dice.number(1000)
    when = f'region = "{region}" AND (tier IN ({tiers}) AND member OR quantity > {low})'
    cells = {"region": f'"{region}"', "": f"(tier in [{tiers}] and member) or quantity > {low}"}
    facts = {"region": dice.region(), "tier": TIERS[dice.number(4)], "quantity": dice.number(1000)}
    return when, cells, facts | {"member": bool(dice.number(2))}


def nested(dice):
    category, tiers, low = dice.region(), dice.tiers(), dice.number(1000)
    when = f'order.category = "{category}" AND tier IN ({tiers}) AND order.total >= {low}'
    cells = {"order.category": f'"{category}"', "tier": tiers, "order.total": f">= {low}"}
    order = {"category": dice.region(), "total": dice.money(1000), "id": "A1234"}
    return when, cells, {"order": order, "tier": TIERS[dice.number(4)], "trace": "abc"}


def no_match(dice):
    when, cells, facts = plain(dice)
    return when, cells, facts | {"quantity": 1000 + dice.number(1000)}


def one_sum(dice):
    when = f"amount * quantity > {dice.number(5000)}"
    return when, {"": when}, {"amount": dice.money(100), "quantity": dice.number(20)}


def own_sums(dice):
    when = f"amount * {dice.rate()} + quantity * {dice.number(9) + 2} > {100 + dice.number(500)}"
    return when, {"": when}, {"amount": dice.money(100), "quantity": dice.number(20)}


def own_products(dice):
    when = f"(amount - {dice.number(20)}) * quantity * {dice.rate()} >= {dice.number(5000)}"
    return when, {"": when}, {"amount": dice.money(100), "quantity": dice.number(20)}


def sums_by_region(dice):
    region, (when, cells, facts) = dice.region(), own_sums(dice)
    return f'region = "{region}" AND {when}', {"region": f'"{region}"'} | cells, facts | {"region": dice.region()}


def own_quotients(dice):
    when = f"amount * {dice.rate()} / quantity > {dice.number(50)}"
    return when, {"": when}, {"amount": dice.money(100), "quantity": 1 + dice.number(20)}


def own_distances(dice):
    when = f"abs(amount - {dice.number(100)}) < {1 + dice.number(9)}"
    return when, {"": when}, {"amount": dice.money(100)}


def own_roundings(dice):
    when = f"floor(amount * {dice.rate()}) > {dice.number(200)}"
    return when, {"": when}, {"amount": dice.money(100)}


def own_remainders(dice):
    when = f"quantity % {2 + dice.number(50)} == {dice.number(2)}"
    return when, {"": when}, {"quantity": dice.number(1000)}


COMPARING = [plain, decimals, negations, alternatives, nested, no_match]
COMPUTING = [
    one_sum,
    own_sums,
    own_products,
    sums_by_region,
    own_quotients,
    own_distances,
    own_roundings,
    own_remainders,
]


def ruleset_text(conditions, hit):
    rules = (f"      - when: {when}\n        then: {{fee: {number}}}\n" for number, when in enumerate(conditions))
    return f"ruleloop: 1\n{FIELDS}knowledge:\n  fees:\n    hit: {hit}\n    rules:\n{''.join(rules)}"


def zen_graph(rows, hit):
    table = {
        "hitPolicy": {"first": "first", "all": "collect"}[hit],
        "inputs": [{"id": f"in {name}", "name": name} | ({"field": name} if name else {}) for name in rows[0]],
        "outputs": [{"id": "out", "name": "fee", "field": "fee"}],
        "rules": [
            {"_id": str(number), "out": str(number)} | {f"in {name}": cell for name, cell in cells.items()}
            for number, cells in enumerate(rows)
        ],
    }
    nodes = [
        {"id": "request", "name": "request", "type": "inputNode"},
        {"id": "fees", "name": "fees", "type": "decisionTableNode", "content": table},
        {"id": "response", "name": "response", "type": "outputNode"},
    ]
    edges = [
        {"id": "in", "sourceId": "request", "targetId": "fees"},
        {"id": "out", "sourceId": "fees", "targetId": "response"},
    ]
    return {"nodes": nodes, "edges": edges}
