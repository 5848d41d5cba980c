"""The tuned path in front of a table's rules. It finds what evaluating each rule in turn would find, sooner.

At load, `clauses` spreads each condition into alternatives, and `planning` sorts their parts into a `Plan` of plain
data. An `Index` is built from a plan alone. It looks values up in `columns`, works sums out in `lanes` (`pieces`
and `polynomials` make them), and evaluates only the rules that are still in doubt.
"""

from ruleloop.rules.fast.index import Doubt, Index, build_index, outcome_of
from ruleloop.rules.fast.memo import Memo
from ruleloop.rules.fast.plan import Plan
from ruleloop.rules.fast.planning import make_plans

__all__ = ["Doubt", "Index", "Memo", "Plan", "build_index", "make_plans", "outcome_of"]
