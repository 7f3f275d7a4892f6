"""Running the trials of many recipes at the same time, on one scheduler. Use inside `connect`."""

import logging
import threading
from collections.abc import Callable, Hashable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from crmt.distributed.resources import Needs, require_room, reservable_memory
from crmt.distributed.scheduler import Call, Scheduler, results_of
from crmt.distributed.shares import FINE_TUNINGS_PER_GPU, places, spread
from crmt.distributed.training import calls_for, network_memory, noting_costs
from crmt.errors import CrmtError
from crmt.recipes.components import COMPONENTS
from crmt.recipes.recipe import Recipe
from crmt.study.trials import Study, Trial, report_failure
from crmt.training.encoders import Run
from crmt.training.estimates import MemoryEstimates
from crmt.training.set_training import Cost

logger = logging.getLogger(__name__)

# The steps of a recipe with a shared encoder follow one another, so they go before other work.
_TRAINING_SETS, _FINE_TUNING, _SCORING = 1, 2, 3


def run_trials(study: Study, trials: Sequence[Trial], gpus: float | None) -> list[Trial]:
    """Return those that failed. `gpus` is each network's share; by default an even one."""
    failed = []
    with ThreadPoolExecutor(len(trials)) as threads, Scheduler() as scheduler:
        runner = _Runner(study, scheduler, gpus, sum(len(trial.sets) for trial in trials))
        futures: dict[Future[None], Trial] = {}
        for trial in (each for each in trials if each.is_joint):
            queued = threading.Event()
            futures[threads.submit(runner.run_joint, trial, queued)] = trial
            # Otherwise the other trials would take every core before its fine-tunings ask.
            queued.wait()
        futures |= {runner.start(trial): trial for trial in trials if not trial.is_joint}
        for future in as_completed(futures):
            try:
                future.result()
                study.keep(futures[future])
            except Exception as error:
                report_failure(futures[future], error)
                failed.append(futures[future])
    return failed


class _Runner:
    def __init__(self, study: Study, scheduler: Scheduler, gpus: float | None, tasks: int) -> None:
        self._study, self._scheduler = study, scheduler
        self._estimates = MemoryEstimates(study.corpus, study.corpus.training_ids)
        require_room(Needs(gpus=gpus or 0), "each network")
        self._network = spread(tasks, 0, gpus)[1]
        # On CPUs it is by far the longest task, and gets a quarter of the cores or more.
        at_once = tasks if self._network.gpus else min(tasks, 4)
        self._fine_tuning = spread(at_once, 0, gpus, per_gpu=FINE_TUNINGS_PER_GPU)[1]
        share = self._network.gpus
        logger.info("%d CPUs are on offer, and each network gets %g GPUs", places(Needs()), share)

    def start(self, trial: Trial) -> Future[None]:
        """One actor trains and scores the set."""
        name = trial.sets[0]
        try:
            needs, shares = self._needs(trial.recipe, name), _networks(trial.recipe, name)
            if trial.recipe.encoder:
                memory = max(needs.memory, network_memory())
                needs = replace(needs, memory=memory, gpus=self._fine_tuning.gpus)
                shares |= {(trial.recipe.encoder, trial.recipe.seed, name)}
            call = Call(partial(self._study.run, trial), str(trial), needs, shares=shares)
            self._scheduler.submit([call])
        except CrmtError as error:
            refused: Future[None] = Future()
            refused.set_exception(error)
            return refused
        return call.future

    def run_joint(self, trial: Trial, queued: threading.Event) -> None:
        """Actors fine-tune, then train the sets, and then one scores them all in one pass."""
        executor = _Executor(partial(self._submit, trial), queued)
        try:
            self._study.train(trial, executor)
        except CrmtError:
            finished = {cost.name for cost in executor.costs}
            if trained := tuple(name for name in trial.unscored if name in finished):
                self._score(replace(trial, sets=trained, unscored=trained))
            raise
        finally:
            queued.set()
        self._score(trial)

    def _score(self, trial: Trial) -> None:
        needs = replace(self._network, memory=network_memory())
        call = Call(partial(self._study.score, trial), str(trial), needs, _SCORING)
        self._scheduler.submit([call])
        call.future.result()

    def _submit(
        self, trial: Trial, function: Callable[[Any], Any], items: Sequence[Any]
    ) -> list[Call]:
        recipe = trial.recipe
        calls = calls_for(function, items, [self._needs(recipe, item) for item in items])
        for call, item in zip(calls, items, strict=True):
            call.name = f"{trial}, {call.name}"
            if isinstance(item, Run):
                call.priority = _FINE_TUNING
                call.shares = frozenset([(recipe.encoder, recipe.seed, item)])
            else:
                call.priority, call.shares = _TRAINING_SETS, _networks(recipe, item)
        self._scheduler.submit(calls)
        return calls

    def _needs(self, recipe: Recipe, item: str | Run) -> Needs:
        if isinstance(item, Run):
            return replace(self._fine_tuning, memory=network_memory())
        memory = reservable_memory(self._estimates.of(recipe, item), item)
        return replace(self._network if recipe.is_neural else Needs(), memory=memory)


@dataclass(frozen=True)
class _Executor:
    submit: Callable[..., list[Call]]
    queued: threading.Event
    costs: list[Cost] = field(default_factory=list)

    def map(self, function: Callable[[Any], Any], items: Sequence[Any]) -> Iterator[Any]:
        calls = self.submit(function, items)
        self.queued.set()
        return noting_costs(results_of(calls), self.costs)


def _networks(recipe: Recipe, set_name: str) -> frozenset[Hashable]:
    """The checkpoint keys of its networks, which recipes with the same section share."""
    sections = (recipe.detector, recipe.linker)
    return frozenset(
        (section.model_dump_json(), recipe.seed, set_name)
        for section in sections
        if section and COMPONENTS[section.name].is_neural
    )
