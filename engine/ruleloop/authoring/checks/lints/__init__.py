"""One lint a module. Each has an entry in docs/checks.md."""

from ruleloop.authoring.checks.lints import (
    blocked_reply,
    conflicting_rules,
    endless_loop,
    masked_label,
    never_true,
    shadowed_keyword,
    table_gap,
    unconfirmed_side_effect,
    unreachable_route,
    unreachable_rule,
    unset_field,
    unused_field,
    weak_requirement,
)

LINTS = (
    never_true.LINT,
    unreachable_rule.LINT,
    table_gap.LINT,
    conflicting_rules.LINT,
    unreachable_route.LINT,
    shadowed_keyword.LINT,
    unset_field.LINT,
    unused_field.LINT,
    endless_loop.LINT,
    blocked_reply.LINT,
    unconfirmed_side_effect.LINT,
    weak_requirement.LINT,
    masked_label.LINT,
)
