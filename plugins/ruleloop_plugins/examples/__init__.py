"""The `examples` router: learns each route from its examples, by their wording and, given a model, their meaning."""

from __future__ import annotations

import asyncio
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

import ruleloop
from ruleloop_plugins.examples.batches import Batches

if TYPE_CHECKING:
    from ruleloop_plugins.examples.classifier import Classifier, Ranking

_OPTIONS = ("threshold", "model", "pick", "cache", "timeout")
_BY_WORDING = "by wording alone, since its model cannot read the examples"


class ExamplesRouter:
    name = "examples"
    uses = "embed"
    local = True

    def __init__(self, routes: Sequence[ruleloop.RouteSummary], options: Mapping[str, Any]) -> None:
        if problems := list(_problems(options)):
            raise ruleloop.ProblemError(*problems)
        self._routes = [route for route in routes if route.examples]
        self._threshold: float | None = options.get("threshold")
        self._model: ruleloop.NamedModel | None = options.get("model")
        self._classifier: Classifier | None = None
        self._unfit = ""
        self._worker = ThreadPoolExecutor(1, "ruleloop examples")
        self._batches: Batches[Ranking] = Batches(self._worker)

    async def prepare(self) -> None:
        """Raises if the model cannot read the examples. Messages are then routed by their wording."""
        await self._trained()
        if self._unfit:
            raise ruleloop.RuleloopError(self._unfit)

    async def route(self, request: ruleloop.RouteRequest) -> ruleloop.RouteChoice | None:
        classifier = self._classifier or await self._trained()
        if self._model and not self._unfit:
            ranking = await self._batches.ask(classifier.rank, request.text)
        else:
            [ranking] = classifier.rank([request.text])
        choice = classifier.choose(ranking, request.allows, self._threshold)
        if choice and self._unfit:
            return replace(choice, why="; ".join(filter(None, (_BY_WORDING, choice.why))))
        return choice

    async def _trained(self) -> Classifier:
        return await asyncio.get_running_loop().run_in_executor(self._worker, self._train)

    def _train(self) -> Classifier:
        from ruleloop_plugins.examples.classifier import Classifier
        from ruleloop_plugins.examples.training import UnfitModel

        if self._classifier is None:  # The worker has one thread, so this runs once.
            try:
                self._classifier = Classifier(self._routes, self._model)
            except UnfitModel as error:
                self._unfit = str(error)
                self._classifier = Classifier(self._routes, None)
        return self._classifier


def _problems(options: Mapping[str, Any]) -> Iterator[ruleloop.Problem]:
    for key in options:
        if key not in _OPTIONS:
            hint = ruleloop.did_you_mean(key, _OPTIONS, f"Its options are {', '.join(_OPTIONS)}.")
            yield ruleloop.Problem("unknown-key", f'The "examples" router has no option "{key}".', hint, path=(key,))
    threshold = options.get("threshold", 0)
    if isinstance(threshold, bool) or not isinstance(threshold, int | float) or not 0 <= threshold <= 1:
        hint = "Write the least confidence to accept, such as 0.6, or leave it out."
        yield ruleloop.Problem("bad-value", '"threshold" must be a number from 0 to 1.', hint, path=("threshold",))


@ruleloop.hookimpl
def ruleloop_routers() -> list[ruleloop.RouterFactory]:
    return [ExamplesRouter]
