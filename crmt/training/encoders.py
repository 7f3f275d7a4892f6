"""The first stage of training a recipe with a transformer: the fine-tunings, for all sets."""

import shutil
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple

from crmt.components.context import TrainingContext
from crmt.components.training_set import Gold
from crmt.components.transformer.runs import held_out_readings, tuned_encoder
from crmt.components.transformer.settings import EncoderSettings
from crmt.document import Document
from crmt.executor import Executor, peak_memory
from crmt.jit.types import Array
from crmt.model.folder import Packed, pack
from crmt.recipes.recipe import Recipe


class Run(NamedTuple):
    sets: tuple[str, ...]
    without_fold: int | None


@dataclass
class Tuned:
    """What the fine-tunings gave one set."""

    part: Packed | None = None
    readings: dict[int, Array] = field(default_factory=dict)
    """Of each fold that the recipe holds out."""
    seconds: float = 0.0
    cpu_seconds: float = 0.0
    """Both are the set's share."""
    peak_memory: int = 0


def encoder_groups(settings: EncoderSettings, sets: Sequence[str]) -> list[tuple[str, ...]]:
    return [tuple(sets)] if settings.shared else [(name,) for name in sets]


def tune_encoders(
    gold: Mapping[str, Sequence[Document]],
    recipe: Recipe,
    context: TrainingContext,
    executor: Executor,
) -> dict[str, Tuned]:
    assert recipe.encoder
    runs = [
        Run(sets, fold)
        for sets in encoder_groups(recipe.encoder, list(gold))
        for fold in (None, *recipe.held_out_folds)
    ]
    tuned = {name: Tuned() for name in gold}
    task = partial(_fine_tune, gold, recipe.encoder, context)
    for run, result, (seconds, cpu_seconds), peak in executor.map(task, runs):
        for name in run.sets:
            own = tuned[name]
            own.seconds += seconds / len(run.sets)
            own.cpu_seconds += cpu_seconds / len(run.sets)
            own.peak_memory = max(own.peak_memory, peak)
            if isinstance(result, Packed):
                own.part = result
            elif run.without_fold is not None:
                own.readings[run.without_fold] = result[name]
    return tuned


def _fine_tune(
    gold: Gold, settings: EncoderSettings, context: TrainingContext, run: Run
) -> tuple[Run, Packed | dict[str, Array], tuple[float, float], int]:
    started, cpu_started = time.monotonic(), time.process_time()
    own = {name: gold[name] for name in run.sets}
    result: Packed | dict[str, Array]
    if run.without_fold is None:
        result = pack("encoder", partial(_copy_files, tuned_encoder(own, settings, context)))
    else:
        result = held_out_readings(own, run.without_fold, settings, context)
    times = time.monotonic() - started, time.process_time() - cpu_started
    return run, result, times, peak_memory()


def _copy_files(source: Path, target: Path) -> None:
    shutil.copytree(source, target, dirs_exist_ok=True)
