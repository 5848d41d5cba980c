"""What each step does."""

from __future__ import annotations

from functools import partial

from ruleloop.ruleset import steps
from ruleloop.runtime import loops
from ruleloop.runtime.approvals import as_first_asked, declined, require_yes
from ruleloop.runtime.cursor import Cursor, Handlers, Pending
from ruleloop.runtime.endings import Ended, Ending, Failure, Rerouted, Suspended, escalation
from ruleloop.runtime.events import Decided
from ruleloop.runtime.knowing import search
from ruleloop.runtime.models import agency, generating
from ruleloop.runtime.models.judging import judge
from ruleloop.runtime.models.prompts import as_data
from ruleloop.runtime.speech import blocked
from ruleloop.runtime.state import Alarm
from ruleloop.runtime.storing.codec import decode
from ruleloop.runtime.telemetry import tracing
from ruleloop.runtime.tools import calls
from ruleloop.runtime.waiting import give_way


def _reply(step: steps.Reply, at: Cursor) -> None:
    at.say(step.text)


def _ask(step: steps.Ask, at: Cursor) -> None:
    at.read((step.field,))
    if at.context.at(step.field) is None:
        at.need((step.field,))


def _confirm(step: steps.Confirm, at: Cursor) -> Pending:
    if not at.frame.branch and not declined(at):
        require_yes(at, step.question, as_first_asked(at))
        return None
    if not step.otherwise:
        raise Ended(Ending("cancelled"))
    return at.enter("else", step.otherwise)


def _decide(step: steps.Decide, at: Cursor) -> Pending:
    scene, table = at.scene, at.scene.rules.tables[step.table]
    at.read(table.reads)
    decision = tracing.tracer.decide(step.table, partial(table.decide, at.context, at.context.env, scene.explains))
    if scene.watch:
        scene.watch(Decided(at.task.id, step.table, decision))
    if decision.status == "undecided":
        at.need(tuple(decision.missing))
    if decision.status != "decided":
        raise Failure(escalation(decision.status, decision.error or f"No rule of {step.table} matches."))
    at.context.write(step.into, at.fitted(step.into, decision.exact), "rule")
    return give_way() if scene.is_crowded and not at.lane else None


def _set(step: steps.Set, at: Cursor) -> None:
    """Each value sees those before it, but none is written until all are known: a question enters the step again."""
    facts, values = at.context, {}
    for path, template in step.values.items():
        if (per := at.scene.plan.per.get(path.partition(".")[0])) and facts.at(per) is None:
            at.need((per,))
        values[path] = at.fitted(path, at.value(template, facts))
        if len(values) < len(step.values):
            facts = facts.supposing(path, values[path])
    for path, value in values.items():
        at.context.write(path, value, "rule")


def _forget(step: steps.Forget, at: Cursor) -> None:
    """An answer was written through to the task, so it is forgotten there too."""
    if step.field.partition(".")[0] in at.scene.plan.per:
        at.read((step.field,))
    (at.context.write if at.context.isolated else at.context.write_through)(step.field, None, "rule")
    at.task.read -= {name for name in at.task.read if f"{name}.".startswith(f"{step.field}.")}


def _if(step: steps.If, at: Cursor) -> Pending:
    branch = at.frame.branch or ("then" if at.test(step.condition) else "else")
    block = step.then if branch == "then" else step.otherwise
    return at.enter(branch, block) if block else None


def _reroute(step: steps.Reroute, at: Cursor) -> None:
    raise Rerouted


def _wait(step: steps.Wait, at: Cursor) -> None:
    _sleep(at, None, step.seconds)


async def _wait_for(step: steps.WaitFor, at: Cursor) -> None:
    task = at.task
    if not at.frame.branch:
        for position, (event, data) in enumerate(task.inbox):
            if event == step.event:
                task.inbox = task.inbox[:position] + task.inbox[position + 1 :]
                if step.into:
                    at.context.write(step.into, at.fitted(step.into, decode(data), "contract"), "caller")
                return
        _sleep(at, step.event, step.timeout)
        if not step.otherwise:
            raise Failure(escalation("timeout", f'The event "{step.event}" did not come in time.'))
    await at.enter("else", step.otherwise)


def _sleep(at: Cursor, event: str | None, seconds: float | None) -> None:
    """Return once the time is up."""
    frame, now = at.frame, at.scene.opening.now
    if frame.until is None and seconds is not None:
        frame.until = now + seconds
    if frame.until is None or now < frame.until:
        at.task.alarms += (Alarm(event, frame.until),)
        raise Suspended


async def _search(step: steps.Search, at: Cursor) -> None:
    await search.run_search(step, at)
    if at.scene.rules.judges and (passages := at.context.at(f"{step.into}.passages")):
        tags, blocked_by = await judge(at.context, "results", at.position, as_data(passages))
        at.scene.tag(tags)
        if blocked_by:
            at.context.write(step.into, None, "rule")
            raise Ended(blocked(blocked_by, "what a search found"))


def _end(step: steps.End, at: Cursor) -> None:
    raise Ended(Ending(step.status))


HANDLERS: Handlers = {
    steps.Reply: _reply,
    steps.Ask: _ask,
    steps.Confirm: _confirm,
    steps.Call: calls.run_call,
    steps.Decide: _decide,
    steps.Set: _set,
    steps.Forget: _forget,
    steps.If: _if,
    steps.While: loops.run_while,
    steps.ForEach: loops.run_for_each,
    steps.Run: loops.run_route,
    steps.Reroute: _reroute,
    steps.Wait: _wait,
    steps.WaitFor: _wait_for,
    steps.Search: _search,
    steps.Generate: generating.run_generate,
    steps.Agent: agency.run_agent,
    steps.End: _end,
}
