"""Normalising text, and finding terms and patterns in it."""

from ruleloop.text.characters import well_formed
from ruleloop.text.folding import fold
from ruleloop.text.patterns import Pattern
from ruleloop.text.terms import TermMatcher, fold_terms
from ruleloop.text.words import bare, language_of

__all__ = ["Pattern", "TermMatcher", "bare", "fold", "fold_terms", "language_of", "well_formed"]
