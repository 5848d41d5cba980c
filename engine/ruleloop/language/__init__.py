"""Conditions and templates: typed at load, exact in their arithmetic, and three-valued where a field is missing."""

from ruleloop.language.expressions import Expression, compile_condition, compile_expression
from ruleloop.language.fitting import Misfit, fit, fitter
from ruleloop.language.schemas import type_from_schema
from ruleloop.language.templates import Template, compile_template, compile_text
from ruleloop.language.tree import path_of, span, type_of
from ruleloop.language.types import (
    ANY,
    ARRAY,
    BOOLEAN,
    DATE,
    DATETIME,
    DURATION,
    INTEGER,
    NUMBER,
    OBJECT,
    STRING,
    Scope,
    Type,
    can_fit,
    choice_type,
    common_type,
    type_at,
)
from ruleloop.language.values import Env, EvaluationError, Facts, Unknown, kind_of, show, to_plain, to_text

__all__ = [
    "ANY",
    "ARRAY",
    "BOOLEAN",
    "DATE",
    "DATETIME",
    "DURATION",
    "INTEGER",
    "NUMBER",
    "OBJECT",
    "STRING",
    "Env",
    "EvaluationError",
    "Expression",
    "Facts",
    "Misfit",
    "Scope",
    "Template",
    "Type",
    "Unknown",
    "can_fit",
    "choice_type",
    "common_type",
    "compile_condition",
    "compile_expression",
    "compile_template",
    "compile_text",
    "fit",
    "fitter",
    "kind_of",
    "path_of",
    "show",
    "span",
    "to_plain",
    "to_text",
    "type_at",
    "type_from_schema",
    "type_of",
]
