"""`ruleloop context`"""

from __future__ import annotations

from contextlib import nullcontext
from textwrap import indent
from typing import Annotated, Any

import typer

from ruleloop.authoring.checks import find_warnings
from ruleloop.authoring.previews import preview
from ruleloop.cli.options import RulesetPath, Setup
from ruleloop.cli.printing import show, show_json
from ruleloop.runtime.models.prompts import Part


async def context(
    setup: Setup,
    ruleset: RulesetPath,
    route: Annotated[str, typer.Argument(metavar="ROUTE")],
    text: Annotated[str, typer.Argument(metavar="[TEXT]", help="The user's message.")] = "",
    session: Annotated[str | None, typer.Option(help="Start from this recorded conversation.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Write one JSON object.")] = False,
) -> None:
    """Show what a model would see as a route begins, and what each part costs."""
    rules = setup.load(ruleset)
    async with setup.open_store() if session else nullcontext() as store:
        seen = await preview(rules, route, {"text": text, "session": session}, store)
    total = sum(part.tokens for part in seen.shown)
    unused = [finding.message for finding in find_warnings(rules) if finding.code == "unused-field"]
    if as_json:
        parts = {"shown": list(map(_as_json, seen.shown)), "left_out": list(map(_as_json, seen.left_out))}
        return show_json({"budget": seen.budget, "tokens": total, **parts, "unused_fields": unused})
    for part in seen.shown:
        said = f"user: {part.text}\nagent: {part.reply}" if part.kind == "exchange" else part.text
        show(f"{part.tokens:>6}  {part.label}\n{indent(said or '(none)', ' ' * 10)}")
    show(f"{total:>6}  tokens, estimated, of {seen.budget}")
    for part in seen.left_out:
        show(f"Left out for the budget: {part.label} ({part.tokens} tokens)")
    for message in unused:
        show(message)
    return None


def _as_json(part: Part) -> dict[str, Any]:
    return {"kind": part.kind, "label": part.label, "text": part.text, "reply": part.reply, "tokens": part.tokens}
