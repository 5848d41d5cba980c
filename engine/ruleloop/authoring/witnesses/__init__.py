"""Finds concrete facts for which conditions hold, or proves that there are none.

`formulas` reads a condition as tests of subjects: fields, and whatever else is set against a constant. The constants
cut each subject's values into a few cells (`subjects`), so a condition is a union of boxes of cells (`space`), and
`cover` searches for a point outside such boxes. Subjects count as independent, which allows more than can really
happen. So "there is no point" is a proof, while a point is only a lead, which `facts` turns into facts to run.
"""

from ruleloop.authoring.witnesses.facts import CLOCK, PlainFacts
from ruleloop.authoring.witnesses.finding import boundary_facts, find_facts

__all__ = ["CLOCK", "PlainFacts", "boundary_facts", "find_facts"]
