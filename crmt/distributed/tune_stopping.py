"""Early stopping by ASHA, which compares a trial only with those of its own set."""

from collections import defaultdict
from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

from ray.tune.schedulers import ASHAScheduler, FIFOScheduler

from crmt.study.tuning.space import Space
from crmt.study.tuning.trials import Outcome

# A trial ends by itself, after its own number of epochs or folds.
_NO_LAST_STEP = 10**9


class StopBySet(FIFOScheduler):
    def __init__(self, space: Space, earlier: Sequence[Outcome]) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._by_set: dict[str, Any] = defaultdict(
            lambda: ASHAScheduler(
                time_attr="step",
                metric=space.metric,
                mode="max",
                max_t=_NO_LAST_STEP,
                grace_period=space.early_stopping.after,
                reduction_factor=space.early_stopping.factor,
            )
        )
        # So that a resumed search is as strict as one that was never interrupted.
        for outcome in earlier:
            scheduler, trial = self._by_set[outcome.set], SimpleNamespace(trial_id=outcome.trial)
            scheduler.on_trial_add(None, trial)
            for step, scores in outcome.steps.items():
                scheduler.on_trial_result(None, trial, {"step": step, **scores})

    def on_trial_add(self, tune_controller: Any, trial: Any) -> None:
        self._by_set[trial.config["set"]].on_trial_add(tune_controller, trial)

    def on_trial_result(self, tune_controller: Any, trial: Any, result: dict[str, Any]) -> str:
        scheduler = self._by_set[trial.config["set"]]
        return str(scheduler.on_trial_result(tune_controller, trial, result))

    def on_trial_complete(self, tune_controller: Any, trial: Any, result: dict[str, Any]) -> None:
        self._by_set[trial.config["set"]].on_trial_complete(tune_controller, trial, result)
