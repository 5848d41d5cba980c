"""`ruleloop import`"""

from __future__ import annotations

import asyncio
import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ruleloop.cli.options import ERRORS_FOUND, FINE, Setup
from ruleloop.cli.printing import complain, note, show
from ruleloop.cli.writing import write_new
from ruleloop.errors import RuleloopError

if TYPE_CHECKING:
    from ruleloop.registry import Registry
    from ruleloop.ruleset.model import Model

_PROVIDER = "openai"
_ANSWER_TOKENS = 4_000


def import_(
    setup: Setup,
    policy: Annotated[Path, typer.Argument(metavar="POLICY", help="A Markdown, text or PDF file.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the draft and its tests.")] = Path(),
    model: Annotated[str | None, typer.Option(metavar="NAME", help="Send the prose to this model.")] = None,
    base_url: Annotated[str | None, typer.Option(metavar="URL", help="The model's server. Default: OpenAI's.")] = None,
    secret: Annotated[str | None, typer.Option(metavar="NAME", help="Its key is in RULELOOP_SECRET_NAME.")] = None,
    rounds: Annotated[int, typer.Option(min=1, max=10, help="How many tries the model has at each section.")] = 3,
) -> int:
    """Draft fields, rules and tests from a policy."""
    from ruleloop.authoring.importing import draft_policy, read_clauses
    from ruleloop.authoring.importing.checking import compiled
    from ruleloop.authoring.importing.examples import examples_text
    from ruleloop.authoring.importing.prose import Drafter
    from ruleloop.authoring.importing.writing import draft_text, left_text

    if not model and (base_url or secret):
        raise RuleloopError("--base-url and --secret are for a model. Name one with --model.")
    if model and not (base_url or secret):
        raise RuleloopError("Say where the model is with --base-url, or name a key for OpenAI with --secret.")
    registry = setup.registry
    clauses = read_clauses(policy, registry)
    ruleset, tests = out / f"{policy.stem}.draft.yaml", out / f"{policy.stem}.draft.test.yaml"
    # Known now, before a model is paid for.
    if taken := [str(path) for path in (ruleset, tests) if os.path.lexists(path)]:
        raise RuleloopError(
            f"Nothing was written, since it would overwrite {', '.join(taken)}. Name a folder with --out."
        )

    drafter = Drafter(_model(model, base_url, secret, registry), registry, rounds) if model else None
    draft = asyncio.run(draft_policy(clauses, registry, drafter))
    text = draft_text(draft, policy.name)
    written = {ruleset: text, tests: examples_text(compiled(text, registry))}
    write_new({path: content.encode() for path, content in written.items() if content})

    if draft.left:
        show(left_text(draft.left) + "\n")
    cited, listed = {clause for table in draft.tables for clause in table.clauses}, {each.clause for each in draft.left}
    note(f"Wrote {' and '.join(str(path) for path, content in written.items() if content)}.")
    whole, partly, missed = map(len, (cited - listed, cited & listed, listed - cited))
    note(f"Clauses: {whole} drafted, {partly} drafted in part, {missed} not drafted.")
    if drafter and drafter.failures:
        complain(f"The model failed: {drafter.failures[-1]}")
        return ERRORS_FOUND
    if listed and not drafter:
        note("With --model, a model drafts the prose.")
    return FINE


def _model(name: str, base_url: str | None, secret: str | None, registry: Registry) -> Model:
    from ruleloop.files import Stored
    from ruleloop.ruleset.model import Model
    from ruleloop.secrets import find_secrets, reveal

    settings = {"base_url": base_url, "api_key": secret and f"{{secret('{secret}')}}"}
    config = find_secrets({key: value for key, value in settings.items() if value})
    reveal(config)  # A missing key stops the command here.
    provided = registry.model(_PROVIDER)(name, config, Stored({}))
    return Model(
        name=name,
        provider=_PROVIDER,
        model=name,
        config=config,
        provided=provided,
        remote=True,
        max_tokens=_ANSWER_TOKENS,
    )
