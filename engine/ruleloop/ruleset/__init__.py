"""Files in, one immutable compiled `Ruleset` out."""
