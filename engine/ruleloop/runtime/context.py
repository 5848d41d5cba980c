"""The layered context: the fields as one step sees them, through its scopes from the innermost out."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from decimal import Decimal
from typing import Any
from zlib import crc32

from msgspec import Raw

from ruleloop.language import Env, Template, overlaps, to_text
from ruleloop.runtime.endings import Ending
from ruleloop.runtime.events import Wrote
from ruleloop.runtime.knowing.facts import slot
from ruleloop.runtime.knowing.memory import recall, remember, remembered
from ruleloop.runtime.privacy.veils import by_name
from ruleloop.runtime.scene import Scene, dig
from ruleloop.runtime.state import EMPTY, SESSION_SCOPE, TURN_SCOPE, Cell, Task
from ruleloop.runtime.storing.codec import NULL, decode, encode
from ruleloop.runtime.storing.entries import Change

# The engine's own cells, under names that no field can have.
TEXT = "#text"
ROUTE = "#route"
FAILURE = "#failure"
FRESH_FAILURE = "#fresh"

_RESERVED = frozenset({"message", "task"})

TRUST = ("model", "memory", "document", "user", "rule", "tool", "caller", "config")
SPEAKERS = ("model", "user")


class Context(Mapping[str, Any]):
    """An `isolated` context belongs to a parallel item: whatever it writes stays in its own scope."""

    __slots__ = ("_over", "isolated", "now", "scene", "scopes", "task")

    def __init__(self, scene: Scene, task: Task, scopes: tuple[str, ...] = (), *, isolated: bool = False) -> None:
        self.scene = scene
        self.task = task
        self.scopes = scopes or (task.key, TURN_SCOPE, SESSION_SCOPE)
        self.isolated = isolated
        self.now = scene.now
        self._over: dict[str, Any] = {}

    @property
    def env(self) -> Env:
        scene = self.scene
        return Env(self.now, scene.zone, self.source, scene.rules.masked)

    def within(self, scope: str, *, isolated: bool = False) -> Context:
        return Context(self.scene, self.task, (scope, *self.scopes), isolated=isolated or self.isolated)

    def plus(self, /, **values: Any) -> Context:
        """The same context, with these values laid over it."""
        context = Context(self.scene, self.task, self.scopes, isolated=self.isolated)
        context.now, context._over = self.now, {**self._over, **values}
        return context

    def supposing(self, path: str, value: Any) -> Context:
        """The context as it would be after a write."""
        name, *keys = path.split(".")
        return self.plus(**{name: with_key(self.get(name), keys, value)})

    def get(self, name: str, default: Any = None) -> Any:
        if name in self._over:
            return self._over[name]
        if name in _RESERVED:
            return self.scene.message if name == "message" else self._task()
        return self.scene.rules.facts.complete(name, self.cell(name).value)

    def __getitem__(self, name: str) -> Any:
        return self.get(name)

    def __iter__(self) -> Iterator[str]:
        return iter(self.scene.rules.types)

    def __len__(self) -> int:
        return len(self.scene.rules.types)

    def cell(self, name: str) -> Cell:
        scene = self.scene
        if name not in scene.plan.remembered:
            return scene.state.find(self.scopes, name) or EMPTY
        per = self.per(name)
        if held := scene.state.find(self.scopes, slot(name, per or NULL)):
            return held
        # A value that came before its `per` was known waits under the plain name.
        if (waiting := scene.state.find(self.scopes, name)) and waiting.value is not None:
            return waiting
        return EMPTY if per is None else recall(self.scene, name, per)

    def per(self, name: str) -> Raw | None:
        """What a remembered field is kept for just now: null if it has no `per`, and None while that is missing."""
        path = self.scene.plan.remembered[name].per
        if path is None:
            return NULL
        value = self.at(path)
        return None if value is None else encode(Decimal(to_text(value)) if type(value) is Decimal else value)

    def at(self, path: str) -> Any:
        name, _, inner = path.partition(".")
        return dig(self.get(name), inner.split(".")) if inner else self.get(name)

    def setter(self, path: str) -> str | None:
        """Who set a field. A default is set by nobody."""
        name, _, inner = path.partition(".")
        cell = self.cell(name)
        if (dig(cell.value, inner.split(".")) if inner else cell.value) is None:
            return None
        while cell.parts and inner:
            if inner in cell.parts:
                return cell.parts[inner]
            inner = inner.rpartition(".")[0]
        return cell.source

    def source(self, path: str) -> str | None:
        return self.setter(path) or (None if self.at(path) is None else "config")

    def write(self, path: str, value: Any, source: str) -> None:
        """A step's write. It goes to the innermost scope, unless the field is kept apart from the task."""
        name, plan = path.partition(".")[0], self.scene.plan
        if not self.isolated and (name in plan.homes or name in plan.remembered):
            self.write_through(path, value, source)
        else:
            key, cell = self._changed(path, value, source)
            self.scene.state.put(self.scopes[0], key, cell)

    def bind(self, path: str, value: Any) -> None:
        """Give a loop its item, or a sub-task its argument."""
        self.scene.state.put(self.scopes[0], *self._changed(path, value, "rule", audited=False))

    def write_through(self, path: str, value: Any, source: str) -> None:
        """Write where the field is kept, and in each scope on the way that would hide it."""
        scene, name = self.scene, path.partition(".")[0]
        key, cell = self._changed(path, value, source)
        home = scene.plan.homes.get(name, self.task.key)
        if name in scene.plan.remembered:
            if key != name and scene.state.cell(home, name):
                scene.state.put(home, name, EMPTY)
            is_settled = self._remember(path, value, source, cell)
            self.task.offered = self.task.offered | {key} if is_settled else self.task.offered - {key}
        scopes = scene.state.scopes
        for scope in self.scopes:
            # A remembered field's cell in the turn's scope is what memory holds, which only `remember` may change.
            if scope == home or (scope in scopes and scope != TURN_SCOPE and key in scopes[scope]):
                scene.state.put(scope, key, cell)

    def _remember(self, path: str, value: Any, source: str, cell: Cell) -> bool:
        """Remember at once what needs no yes. Returns whether that was all that the cell holds."""
        scene, (name, *keys) = self.scene, path.split(".")
        per, asks = self.per(name), scene.plan.remembered[name].asks
        if per is None or (source in SPEAKERS and (asks or value is None)):
            return False
        old = remembered(scene, name, per).value
        remember(scene, name, per, EMPTY if old is value is None else Cell.of(with_key(old, keys, value), source))
        return not (asks and only_said(cell))

    def hide_computed(self, template: Template) -> None:
        """Mask what a template works out from masked fields, though no field will hold it."""
        for expression in template.expressions:
            if overlaps(expression.reads, self.scene.rules.masked):
                value = expression.evaluate(self, self.env)
                if not any(value == self.at(path) for path in expression.reads):
                    self.scene.state.vault.add(value)

    def _changed(self, path: str, value: Any, source: str, *, audited: bool = True) -> tuple[str, Cell]:
        """The name and the cell that a write gives."""
        scene, task = self.scene, self.task
        name, _, inner = path.partition(".")
        old, masked = self.cell(name), scene.rules.masked
        if masked:
            scene.hide(path, value)
        if scene.watch and value != (shown := self.at(path)):
            scene.watch(Wrote(task.id, path, shown, value, source))
        if inner:
            keys = inner.split(".")
            parts = {key: who for key, who in (old.parts or {}).items() if not key.startswith(f"{inner}.")}
            whole = with_key(old.value, keys, value)
            cell = Cell.of(whole, source if old.value is None else old.source, {**parts, inner: source})
            before, after = encode(dig(old.value, keys)), encode(value)
        else:
            cell = Cell.of(value, source)
            before, after = old.json, cell.json
        if name in scene.plan.remembered:
            name = slot(name, self.per(name) or NULL)
        if audited and before != after:
            if masked:
                before, after = _by_name(masked, path, before), _by_name(masked, path, after)
            scene.seam.audit(Change(f"{name}.{inner}" if inner else name, source, after, before))
        if task.unclear and value is not None:
            task.unclear -= {path}
        return name, cell

    def note_failure(self, ending: Ending, signature: str | None = None) -> None:
        """Set `task.reason` and `task.error`. The `signature` tells a loop that this round met the same failure."""
        self.scene.state.put(self.scopes[0], FAILURE, Cell.of([ending.reason, ending.error]))
        if signature:
            self.scene.state.put(self.scopes[0], FRESH_FAILURE, Cell.of(signature))

    def take_fresh_failure(self) -> str | None:
        cell = self.scene.state.cell(self.scopes[0], FRESH_FAILURE)
        if cell is None or cell.value is None:
            return None
        self.scene.state.put(self.scopes[0], FRESH_FAILURE, EMPTY)
        signature: str = cell.value
        return signature

    def fields(self) -> dict[str, tuple[Any, str]]:
        """Every field that has a value, with its source."""
        names = (name for name in self if name not in _RESERVED)
        return {name: (self[name], source) for name in names if (source := self.source(name))}

    def fingerprint(self) -> int:
        """Changes when any field that is set does."""
        scopes, total = self.scene.state.scopes, 0
        visible: dict[str, Cell] = {}
        for scope in reversed(self.scopes):
            if scope in scopes:
                visible |= scopes[scope]
        for name, cell in visible.items():
            if name[0] != "#" and cell.json != NULL:
                total += crc32(cell.json, crc32(name.encode()))
        return total

    def _task(self) -> dict[str, Any]:
        task = self.task
        reason, error = self.cell(FAILURE).value or (None, None)
        root = self.scene.state.frames.get(root_frame(task))
        step = root.steps + 1 if root else 0
        return {"text": self.cell(TEXT).value, "step": step, "route": task.route, "reason": reason, "error": error}


def _by_name(masked: frozenset[str], path: str, data: Raw) -> Raw:
    return encode(by_name(masked, path, decode(data)))


def only_said(cell: Cell) -> str | None:
    """The model or the user, if any of a cell's value rests on their word."""
    sources = {cell.source, *(cell.parts or {}).values()}
    return next((speaker for speaker in SPEAKERS if speaker in sources), None)


def root_frame(task: Task) -> str:
    return f"{task.key}:0"


def with_key(whole: Any, keys: list[str], value: Any) -> Any:
    """A copy with one key changed: values are shared between scopes, and never changed in place."""
    if not keys:
        return value
    whole = whole if isinstance(whole, dict) else {}
    return {**whole, keys[0]: with_key(whole.get(keys[0]), keys[1:], value)}
