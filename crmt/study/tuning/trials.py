"""One trial: a recipe, trained and scored on one set."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from crmt.errors import CrmtError
from crmt.executor import peak_memory
from crmt.recipes.recipe import Recipe
from crmt.study.tuning.learners import Shared, learn
from crmt.study.tuning.scores import Counts
from crmt.study.tuning.space import Validation, Values

ESTIMATE = "estimate"


class Outcome(BaseModel):
    """What is stored of a trial."""

    set: str
    trial: str
    values: Values
    status: Literal["finished", "stopped", "failed"]
    steps: dict[int, dict[str, float]] = {}
    """The scores at each fold or epoch that was looked at."""
    seconds: float = 0
    cpu_seconds: float = 0
    peak_memory: int = 0
    gpus: float = 0
    node: str = ""
    error: str = ""

    @property
    def scores(self) -> dict[str, float]:
        return self.steps[max(self.steps)] if self.steps and not self.error else {}


@dataclass(frozen=True)
class Trial:
    set: str
    name: str
    values: Values
    recipe: Recipe
    validation: Validation
    features: tuple[str, str]
    """Which of the shared features it learns from."""
    document_count: int
    may_stop: bool = False

    def run(self, shared: Shared) -> Iterator[Outcome]:
        """The outcome if it were stopped at each step, and then the final one."""
        _reset_peak_memory()
        started, cpu_started = time.monotonic(), time.process_time()
        outcome = Outcome(set=self.set, trial=self.name, values=self.values, status="stopped")

        def so_far(**changes: object) -> Outcome:
            changes["seconds"] = round(time.monotonic() - started, 2)
            changes["cpu_seconds"] = round(time.process_time() - cpu_started, 2)
            return outcome.model_copy(update=changes | {"peak_memory": peak_memory()})

        try:
            for step, counts, is_final in self._steps(shared):
                steps = outcome.steps | {step: counts.scores()}
                outcome = so_far(steps=steps, status="finished" if is_final else "stopped")
                yield outcome
        except Exception as error:
            kind = "" if isinstance(error, CrmtError) else f"{type(error).__name__}: "
            yield so_far(status="failed", error=kind + " ".join(str(error).split()))

    def failure(self, reason: str) -> Outcome:
        return Outcome(
            set=self.set, trial=self.name, values=self.values, status="failed", error=reason
        )

    def _steps(self, shared: Shared) -> Iterator[tuple[int, Counts, bool]]:
        """A step is a fold, or an epoch where there is just one split."""
        splits = self.validation.splits(self.document_count)
        by_epoch = len(splits) == 1
        before = Counts(Counter(), Counter())
        for fold, held_out in enumerate(splits, start=1):
            for prediction in learn(
                shared, self.recipe, held_out, watch=by_epoch and self.may_stop
            ):
                counts = before.plus(shared.gold, prediction.found, held_out[shared.documents])
                is_final = prediction.is_final and fold == len(splits)
                yield prediction.epoch if by_epoch else fold, counts, is_final
            before = counts


def _reset_peak_memory() -> None:
    # A worker runs many trials. Only Linux lets it forget the peak of the earlier ones.
    with suppress(OSError):
        Path("/proc/self/clear_refs").write_text("5", encoding="ascii")
