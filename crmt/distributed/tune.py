"""Running a search's trials with Ray Tune.

Tune places, stops and retries them. The driver alone reads the corpus and keeps the results, so
the nodes need no shared file system, and Tune's own files are thrown away.
"""

import logging
import os
import tempfile
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import ray
from ray import tune
from ray.exceptions import RaySystemError
from ray.tune.search import Searcher

from crmt.distributed.runtime import connect, environment, silenced
from crmt.distributed.tune_placement import Place, Placement
from crmt.distributed.tune_stopping import StopBySet
from crmt.errors import CrmtError
from crmt.study.tuning.learners import Shared
from crmt.study.tuning.search import Runner
from crmt.study.tuning.space import Space
from crmt.study.tuning.trials import Outcome, Trial

logger = logging.getLogger(__name__)

_RETRIES = 2
_TUNE_SETTINGS = {
    "RAY_AIR_NEW_OUTPUT": "0",
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_DISABLE_SIGINT_HANDLER": "1",
    "TUNE_GLOBAL_CHECKPOINT_S": "1e9",
    "TUNE_MAX_PENDING_TRIALS_PG": "200",
}


@contextmanager
def ray_runner(space: Space, address: str | None, *, cpus: int | None = None) -> Iterator[Runner]:
    """Connects only when there is a trial to run, so that a mistake is reported before the wait."""
    with ExitStack() as stack:
        references: dict[tuple[str, str], ray.ObjectRef[Shared]] = {}

        def run(
            trials: Sequence[Trial],
            features: Callable[[Trial], Shared],
            earlier: Sequence[Outcome],
            on_outcome: Callable[[Outcome], None],
        ) -> None:
            stack.enter_context(connect(address, cpus=cpus))
            placement = Placement(space.resources)
            if not references:
                logger.info("trials run %s", placement)
            for trial in trials:
                if trial.features not in references:
                    references[trial.features] = ray.put(features(trial))
            search = _PlannedSearch(trials, placement, on_outcome)
            stopper = StopBySet(space, earlier) if trials[0].may_stop else None
            worker = tune.with_parameters(_Worker, trials=trials, features=references)
            _run_quietly(worker, search, stopper, len(trials))

        yield run


def _run_quietly(
    worker: Any, search: "_PlannedSearch", stopper: StopBySet | None, count: int
) -> None:
    with (
        tempfile.TemporaryDirectory(prefix="crmt-") as scratch,
        environment(_TUNE_SETTINGS),
        silenced("ray.tune", "ray.train", "ray.air"),
    ):
        try:
            tune.run(
                worker,
                search_alg=search,
                scheduler=stopper,
                num_samples=count,
                reuse_actors=True,
                max_failures=_RETRIES,
                raise_on_failed_trial=False,
                storage_path=scratch,
                trial_dirname_creator=lambda trial: str(trial.trial_id),
                verbose=0,
            )
        except tune.TuneError:
            # Tune wraps whatever the search raises in a traceback of its own.
            if search.error:
                raise search.error from None
            raise
    # On SIGUSR1, which schedulers send as a warning, Tune returns as if all had run.
    if search.unfinished:
        raise CrmtError(
            f"the search was stopped with {search.unfinished} of {count} trials still to run. The "
            "same command resumes it."
        )


class _PlannedSearch(Searcher):
    """Hands out the planned trials as places come free, and passes their outcomes on."""

    def __init__(
        self, trials: Sequence[Trial], placement: Placement, on_outcome: Callable[[Outcome], None]
    ) -> None:
        super().__init__()
        self._waiting = deque(enumerate(trials))
        self._placement, self._on_outcome = placement, on_outcome
        self._running: dict[str, tuple[Trial, Place]] = {}
        self.error: Exception | None = None

    @property
    def unfinished(self) -> int:
        return len(self._waiting) + len(self._running)

    def suggest(self, trial_id: str) -> dict[str, Any] | None:
        place = self._placement.take() if self._waiting else None
        if not place:
            return None
        number, trial = self._waiting.popleft()
        self._running[trial_id] = trial, place
        return {"number": number, "set": trial.set, "place": place}

    def on_trial_complete(
        self, trial_id: str, result: dict[str, Any] | None = None, error: bool = False
    ) -> None:
        trial, place = self._running.pop(trial_id)
        self._placement.release(place)
        if error or not result:
            outcome = trial.failure("its worker kept dying, most likely for lack of memory")
        else:
            outcome = Outcome.model_validate_json(result["outcome"])
        try:
            self._on_outcome(outcome)
        except (CrmtError, OSError) as failure:
            self.error = failure
            raise

    def save(self, checkpoint_path: str) -> None:
        """The results folder is what a search resumes from."""


class _Worker(tune.Trainable):
    """Runs one trial after another, so that its imports are paid for once."""

    @classmethod
    def default_resource_request(cls, config: dict[str, Any]) -> tune.PlacementGroupFactory:
        place: Place = config["place"]
        return place.request()

    def setup(self, config: dict[str, Any], **shared: Any) -> None:
        # Before the features bring torch in.
        os.environ.update(config["place"].needs.options()["runtime_env"]["env_vars"])
        self._trials, self._features = shared["trials"], shared["features"]
        self.reset_config(config)

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        self._outcomes = self._run(self._trials[new_config["number"]])
        return True

    def step(self) -> dict[str, Any]:
        outcome = next(self._outcomes)
        context = ray.get_runtime_context()
        gpus = self.config["place"].needs.gpus
        outcome = outcome.model_copy(update={"node": context.get_node_id(), "gpus": gpus})
        return {
            **outcome.scores,
            "step": max(outcome.steps, default=0),
            "done": outcome.status != "stopped",
            "outcome": outcome.model_dump_json(),
        }

    def _run(self, trial: Trial) -> Iterator[Outcome]:
        try:
            shared = ray.get(self._features[trial.features])
        except RaySystemError as error:
            # Raised, it would be taken for the worker's death.
            yield trial.failure(
                f"its node cannot read the features ({error.client_exc}). Install the same crmt "
                "and extras on every node."
            )
        else:
            yield from trial.run(shared)
