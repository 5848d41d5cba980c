"""A task's place in a block of steps, and what a step can do from there.

Frames hold all progress. A task that wakes, or recovers, walks down its frames to the step that it was in, and enters
that step again. So a step changes nothing before its last `await` that it could not change twice.
"""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Coroutine, Mapping, Sequence
from types import TracebackType
from typing import Any, NoReturn

from ruleloop.language import EvaluationError, Expression, Misfit, Template, Unknown, to_text
from ruleloop.ruleset.model import Field
from ruleloop.ruleset.steps import Block, Step, Wording
from ruleloop.runtime.context import ROUTE, Context
from ruleloop.runtime.endings import Failure, Suspended, escalation
from ruleloop.runtime.events import Reached, Tested
from ruleloop.runtime.speech import Lane, say
from ruleloop.runtime.state import Frame, Question, Streak
from ruleloop.runtime.storing.codec import digest, encode

# In place of a field, for a question that any message answers.
OPEN_QUESTION = "#anything"
CANDIDATES = "#candidates"

_PATH_CHARACTERS = 64

Pending = Awaitable[object] | None
"""What is left of a step, unless it was over without waiting."""

Handlers = Mapping[type[Step], Callable[[Any, "Cursor"], Pending]]


class Cursor:
    """`callers` holds, for each route that this step runs within, the streak of the `run` that entered it."""

    __slots__ = (
        *("scene", "task", "context", "handlers", "route", "lane", "callers"),
        *("id", "depth", "frame", "root", "_stack", "_path", "_asking"),
    )  # fmt: skip

    def __init__(self, context: Context, handlers: Handlers, route: str, stack: str, depth: int, path: str) -> None:
        self.scene, self.task, self.context = context.scene, context.task, context
        self.handlers = handlers
        self.route = route
        self.depth = depth
        self.id = f"{stack}{depth}"
        frames = self.scene.state.frames
        if self.id not in frames:
            frames[self.id] = Frame()
        self.root = self.frame = frames[self.id]
        self.lane: Lane = ()
        self.callers: Mapping[str, Streak | None] = {}
        self._stack = stack
        self._path = path
        self._asking: tuple[str, ...] = ()

    @classmethod
    def at_root(cls, context: Context, handlers: Handlers, route: str) -> Cursor:
        task = context.task
        return cls(context, handlers, route, f"{task.key}:", 0, f"{task.id}.{task.starts}")

    def child(self, *, route: str | None = None, item: int | None = None) -> Cursor:
        """A cursor for a block in the current step. A sub-task's `route` or a parallel `item` gets its own scope."""
        stack, path, lane = self._stack, self.position, self.lane
        if len(path) > _PATH_CHARACTERS:
            path = digest(path)
        if item is not None:
            stack, path, lane = f"{self.id}/{item}:", f"{path}/{item}", (*lane, (path, item))
        child = Cursor(self.context, self.handlers, route or self.route, stack, self.depth + 1, path)
        child.root, child.lane, child.callers = self.root, lane, self.callers
        if route or item is not None:
            child.context = self.context.within(child.id, isolated=item is not None)
        return child

    def __enter__(self) -> Cursor:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, traceback: TracebackType | None) -> None:
        """Drop the frame, unless the task will come back to it or is dropped whole."""
        if error is None or isinstance(error, Failure):
            state = self.scene.state
            del state.frames[self.id]
            state.drop_scope(self.id)
            state.drop_scope(self.notes)

    @property
    def position(self) -> str:
        """Names this round of this step, the same on every attempt and in every process."""
        return f"{self._path}.{self.frame.index}.{self.frame.round}"

    @property
    def notes(self) -> str:
        """A scope in which the current step keeps what is too big for its frame."""
        return f"{self.id}#"

    async def run(self, block: Block) -> None:
        frame, watch = self.frame, self.scene.watch
        while frame.index < len(block):
            step = block[frame.index]
            if watch:
                watch(Reached(self.task.id, self.route, step, self.context.fields))
            if pending := self.handlers[type(step)](step, self):
                await pending
            frame.advance()
            self.root.steps += 1

    def run_route(self) -> Coroutine[None, None, None]:
        scene = self.scene
        if scene.state.cell(self.id, ROUTE) is None:
            scene.state.put(self.id, ROUTE, scene.plan.outline(self.route))
        return self.run(scene.rules.routes[self.route].do)

    async def enter(self, branch: str, block: Block) -> None:
        self.frame.branch = branch
        with self.child() as inner:
            await inner.run(block)
        self.frame.branch = None

    def value(self, formula: Template | Expression, facts: Context | None = None) -> Any:
        """Evaluate, or else ask for what is missing."""
        value = self._evaluate(formula, self.context if facts is None else facts)
        if isinstance(value, Unknown):
            self.need(value.missing)
        return value

    def test(self, condition: Expression, facts: Context | None = None) -> bool:
        facts = self.context if facts is None else facts
        verdict = self._evaluate(condition, facts)
        if self.scene.watch and self.scene.explains:
            known = None if isinstance(verdict, Unknown) else verdict
            self.scene.watch(Tested(self.task.id, condition.text, known, condition.explain(facts, facts.env)))
        if isinstance(verdict, Unknown):
            self.need(verdict.missing)
        return verdict is True

    def text(self, wording: Wording, facts: Context | None = None) -> str:
        text: str = self.value(wording.in_language(self.scene.state.session.language), facts)
        return text

    def say(self, wording: Wording, facts: Context | None = None) -> None:
        say(self.context, self.text(wording, facts), self.lane)

    def _evaluate(self, formula: Template | Expression, facts: Context) -> Any:
        if self.scene.plan.watches_reads and formula.reads:
            self.read(formula.reads)
        try:
            value = formula.evaluate(facts, facts.env)
            if isinstance(value, Unknown) and isinstance(formula, Template) and _is_about_task(value.missing):
                # A hand-over must go through even when there was no route, reason or error to tell of.
                task = {key: "" if known is None else known for key, known in facts["task"].items()}
                value = formula.evaluate(facts.plus(task=task), facts.env)
        except EvaluationError as error:
            raise Failure(escalation("error", str(error))) from None
        return value

    def read(self, paths: tuple[str, ...]) -> None:
        """Note the extracted fields that the task now relies on.

        One with two candidates is asked for first, and so is what a remembered field is kept for: else a default would
        pass for the answer.
        """
        task, plan = self.task, self.scene.plan
        for path in paths if plan.per else ():
            if per := plan.per.get(path.partition(".")[0]):
                paths += (per,)
                if self.context.at(per) is None:
                    self.need((per,))
        for name in plan.extracted_among(paths):
            if name not in task.read:
                if self.context.setter(name):
                    task.read |= {name}
                elif name in task.unclear and self.context.at(name) is not None:
                    self.need((name,))

    def fitted(self, path: str, value: Any, reason: str = "error") -> Any:
        try:
            return self.scene.plan.fitter(path)(value, self.scene.zone)
        except Misfit as error:
            raise Failure(escalation(reason, str(error))) from None

    def need(self, missing: tuple[str, ...]) -> NoReturn:
        """Ask for the first of the missing fields that can be asked for."""
        for path in () if self.context.isolated else missing:
            field = self._field_holding(path)
            if field is None or field.name in self._asking:
                continue
            if field.ask or field.choose or field.name in self.task.unclear:
                self._asking += (field.name,)
                question = field.ask or self.scene.rules.phrases.says["which"]
                self.ask(question, field.name, options=self._options(field))
        raise Failure(escalation("missing", f"Nothing gives a value for {', '.join(missing)}.", missing[0]))

    def _field_holding(self, path: str) -> Field | None:
        """A key of an object that is yet to be chosen is got by choosing it."""
        fields, parent = self.scene.rules.fields, path
        while parent := parent.rpartition(".")[0]:
            if parent in fields and fields[parent].choose and self.context.at(parent) is None:
                return fields[parent]
        return fields.get(path)

    def _options(self, field: Field) -> list[tuple[str, Any]]:
        if field.choose is None:
            return self._entities_meant(field)
        items = self.value(field.choose)
        if not isinstance(items, list) or not items:
            raise Failure(escalation("missing", f"There is nothing to choose {field.name} from.", field.name))
        for item in items:
            self.scene.hide(field.name, item)
        labels = [self.value(field.show, self.context.plus(it=item)) if field.show else to_text(item) for item in items]
        return [(label, self.fitted(field.name, item)) for label, item in zip(labels, items, strict=True)]

    def _entities_meant(self, field: Field) -> list[tuple[str, Any]]:
        """What an ambiguous name may have meant. Namesakes are told apart by their ids."""
        if field.entity is None or field.name not in self.task.unclear:
            return []
        known = self.scene.rules.entities[field.entity].labels
        ids = self.context.cell(f"{CANDIDATES} {field.name}").value or ()
        labels = [known.get(to_text(each), to_text(each)) for each in ids]
        return [
            (label if labels.count(label) == 1 else f"{label} ({to_text(each)})", each)
            for label, each in zip(labels, ids, strict=True)
        ]

    def ask(
        self,
        question: Wording,
        field: str | None,
        facts: Context | None = None,
        options: Sequence[tuple[str, Any]] = (),
    ) -> NoReturn:
        listed = (f"{number}. {label}" for number, (label, _) in enumerate(options, 1))
        self.put("\n".join((self.text(question, facts), *listed)), field, options)

    def put(self, text: str, field: str | None, options: Sequence[tuple[str, Any]] = ()) -> NoReturn:
        """Put a question and wait. If another task's is open, wait for that to close: a yes must be unambiguous."""
        task = self.task
        task.answer = None
        if self.scene.state.asking:
            task.status = "parked"
            raise Suspended
        say(self.context, text, self.lane)
        if task.question is None or task.question.field != field:
            task.misfits = 0
        task.question, task.status = Question(field, self.context.scopes, encode(options or None)), "asking"
        self.scene.progress.asked, self.scene.state.session.offering = True, False
        raise Suspended


def _is_about_task(missing: tuple[str, ...]) -> bool:
    return any(path.startswith("task.") for path in missing)
