"""Files in, one immutable compiled `Ruleset` out."""

from ruleloop.ruleset import cache as cache
