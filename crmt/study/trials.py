"""Training and scoring recipes on a corpus, so that each finished piece of work is kept.

In the folder, `results` and `models` are the product. `work` holds what is under way.
"""

import logging
import shutil
import time
import traceback
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from pydantic import ValidationError

from crmt.corpora.cached import CachedCorpus
from crmt.document import Document
from crmt.errors import CrmtError
from crmt.executor import Executor
from crmt.jit.types import Array
from crmt.model.folder import repack, updating
from crmt.model.manifest import read_manifest
from crmt.pipeline.annotator import Annotator, load
from crmt.recipes.recipe import Recipe
from crmt.storage.atomic import atomic_file, scratch_path
from crmt.study.evaluation import score_both_ways
from crmt.study.results import CHARACTERS_AN_ABSTRACT, Result, Speed, TrainingCost, read_results
from crmt.training.train import train

logger = logging.getLogger(__name__)

_CLOCK_TICK = 1e-6


@dataclass(frozen=True)
class Trial:
    """A recipe on one set, or on all the sets that share its encoder."""

    name: str
    recipe: Recipe
    sets: tuple[str, ...]
    unscored: tuple[str, ...]

    def __str__(self) -> str:
        return self.name if self.is_joint else f"{self.name} on {self.sets[0]}"

    @property
    def is_joint(self) -> bool:
        return bool(self.recipe.encoder and self.recipe.encoder.shared)


@dataclass(frozen=True)
class Study:
    """Its methods may run in any process that sees the folder, except for `keep`."""

    corpus: CachedCorpus
    folder: Path
    checkpoints: Path | None = None
    abstracts: tuple[str, ...] = ()
    """To measure speed on, in place of the test documents."""

    def plan(self, recipes: dict[str, Recipe], sets: Sequence[str]) -> list[Trial]:
        """The trials that lack a result for their recipe as it now is; the largest sets first."""
        results = read_results(self.folder)
        trials = []
        for name, recipe in recipes.items():
            done = {s for (r, s), each in results.items() if r == name and _is_of(each, recipe)}
            whole = Trial(name, recipe, tuple(sets), tuple(s for s in sets if s not in done))
            if whole.is_joint:
                trials += [whole] if whole.unscored else []
                continue
            for trial in (replace(whole, sets=(s,), unscored=(s,)) for s in sets):
                if trial.sets[0] in done:
                    self.keep(trial)
                else:
                    trials.append(trial)
        return sorted(trials, key=lambda t: -self.corpus.vocabulary(t.sets[0]).size)

    def run(self, trial: Trial) -> None:
        self.train(trial)
        self.score(trial)

    def train(self, trial: Trial, executor: Executor | None = None) -> None:
        costs = train(
            self.corpus,
            self._model(trial),
            sets=trial.sets,
            recipe=trial.recipe,
            executor=executor,
            checkpoints=self.checkpoints,
        )
        for cost in costs:
            record = TrainingCost.model_validate(cost._asdict())
            with atomic_file(self._cost_path(trial, cost.name)) as scratch:
                scratch.write_text(record.model_dump_json(), encoding="utf-8")

    def score(self, trial: Trial) -> None:
        annotator = load(self._model(trial), sets=trial.sets)
        annotated, speed = self._annotate(annotator)
        for name in trial.unscored:
            gold = self.corpus.documents(name, self.corpus.test_ids)
            concepts = {m.concept for each in (*gold, *annotated) for m in each.mentions}
            ontology = self.corpus.ancestry(name, concepts)
            result = Result(
                recipe=trial.name,
                set=name,
                settings=trial.recipe.model_dump(mode="json"),
                encoder=trial.recipe.encoder.name if trial.recipe.encoder else None,
                device=_device(trial.recipe),
                scores=score_both_ways(name, ontology, gold, annotated, annotator),
                training=self._cost(trial, name),
                speed=speed,
            )
            result.write(self.folder)
            logger.info("%s on %s: F1 %.3f", trial.name, name, result.scores.f1)

    def keep(self, trial: Trial) -> None:
        """Move a finished set into its recipe's model, which takes one writer at a time."""
        if trial.is_joint or not (own := self._model(trial)).is_dir():
            return
        with updating(self.folder / "models" / trial.name) as update:
            for name, entry in read_manifest(own).sets.items():
                update.put(name, entry, *(repack(own, part) for part in entry.parts))
        # Renamed first, so that a crash leaves no half of a model.
        shutil.rmtree(own.rename(scratch_path(own)))

    def _annotate(self, annotator: Annotator) -> tuple[list[Document], Speed]:
        documents = self.corpus.documents(annotator.sets[0], self.corpus.test_ids)
        annotator.annotate("Load the kernels for the neurons of the mouse brain.")
        started = _clocks()
        annotated = list(annotator.annotate_many(Document(d.id, d.text) for d in documents))
        count = sum(len(each.text) for each in documents) / CHARACTERS_AN_ABSTRACT
        if self.abstracts:
            started, count = _clocks(), len(self.abstracts)
            list(annotator.annotate_many(self.abstracts))
        seconds, cpu_seconds = (_clocks() - started).clip(min=_CLOCK_TICK)
        speed = Speed(
            abstracts_per_second=count / seconds,
            abstracts_per_cpu_second=count / cpu_seconds,
            sets=len(annotator.sets),
            basis="abstracts" if self.abstracts else "characters",
        )
        return annotated, speed

    def _model(self, trial: Trial) -> Path:
        if trial.is_joint:
            return self.folder / "models" / trial.name
        return self.folder / "work" / "models" / trial.name / trial.sets[0]

    def _cost(self, trial: Trial, set_name: str) -> TrainingCost | None:
        path = self._cost_path(trial, set_name)
        return TrainingCost.model_validate_json(path.read_bytes()) if path.is_file() else None

    def _cost_path(self, trial: Trial, set_name: str) -> Path:
        return self.folder / "work" / "costs" / trial.name / f"{set_name}.json"


def run_in_turn(study: Study, trials: Sequence[Trial]) -> list[Trial]:
    """Run the trials in this process, and return those that failed."""
    failed = []
    for trial in trials:
        _reset_peak_memory()
        try:
            study.run(trial)
            study.keep(trial)
        except Exception as error:
            report_failure(trial, error)
            failed.append(trial)
    return failed


def report_failure(trial: Trial, error: BaseException) -> None:
    is_expected = isinstance(error, CrmtError | OSError)
    reason = error if is_expected else "".join(traceback.format_exception(error))
    logger.warning("%s failed: %s", trial, reason)


def _is_of(result: Result, recipe: Recipe) -> bool:
    """A setting that is newer than the result counts as at its default."""
    try:
        return Recipe.model_validate(result.settings) == recipe
    except ValidationError:
        return False


def _clocks() -> Array:
    return np.array([time.perf_counter(), time.process_time()])


def _reset_peak_memory() -> None:
    """Linux alone can."""
    with suppress(OSError):
        Path("/proc/self/clear_refs").write_text("5", encoding="ascii")


def _device(recipe: Recipe) -> str:
    if not recipe.is_neural:
        return "CPU"
    import torch

    from crmt.components.neural.devices import best_device

    device = best_device()
    return torch.cuda.get_device_name(device) if device.type == "cuda" else "CPU"
