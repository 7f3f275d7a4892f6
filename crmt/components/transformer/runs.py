"""The fine-tunings that a recipe needs. Each is done once, and kept among the checkpoints."""

import shutil
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from filelock import FileLock

from crmt.components.context import TrainingContext
from crmt.components.training_set import Gold, corpus_fingerprint
from crmt.components.transformer.readings import FOLDS, READING
from crmt.components.transformer.settings import EncoderSettings
from crmt.errors import CrmtError
from crmt.jit.types import Records
from crmt.storage.atomic import atomic_file
from crmt.storage.checksums import fingerprint
from crmt.text.batch import Batch


def run_fingerprint(gold: Gold, settings: EncoderSettings) -> str:
    folder = Path(settings.name)
    files = sorted(path for path in folder.iterdir() if path.is_file()) if folder.is_dir() else []
    stamps = [(path.name, path.stat().st_size, int(path.stat().st_mtime)) for path in files]
    return fingerprint({name: corpus_fingerprint(gold[name]) for name in gold}, settings, stamps)


def tuned_encoder(gold: Gold, settings: EncoderSettings, context: TrainingContext) -> Path:
    """The folder of the encoder that has seen all the documents."""
    folder = context.folder("encoder", run_fingerprint(gold, settings))
    with FileLock(folder / "lock"):
        return _tuned(gold, settings, context.seed, folder)


def held_out_readings(
    gold: Gold, fold: int, settings: EncoderSettings, context: TrainingContext
) -> dict[str, Records]:
    """For each set, a fold's documents as they are read by an encoder that did not see them."""
    texts = [document.text for document in next(iter(gold.values()))]
    if len(texts) < FOLDS:
        raise CrmtError(f"this recipe holds documents out, so it needs at least {FOLDS}.")
    folder = context.folder("readings", run_fingerprint(gold, settings), fold)
    path = folder / "readings.npz"
    with FileLock(folder / "lock"):
        if not path.is_file():
            from crmt.components.transformer.reader import Reader

            others = {
                name: [each for number, each in enumerate(documents) if number % FOLDS != fold]
                for name, documents in gold.items()
            }
            tuned = _tuned(others, settings, context.seed, folder)
            readings = Reader(tuned, sorted(gold)).read(Batch(texts[fold::FOLDS]))
            with atomic_file(path) as scratch, scratch.open("wb") as file:
                np.savez_compressed(file, np.stack(readings))
            shutil.rmtree(tuned)
    with np.load(path) as archive:
        return dict(zip(sorted(gold), archive["arr_0"], strict=True))


def join_folds(readings: Mapping[int, Records], batch: Batch) -> Records:
    """One set's readings of all the training documents. Those of other folds are left at zero."""
    joined = np.zeros(len(batch.tokens), READING)
    for fold, reading in readings.items():
        joined[batch.tokens["document"] % FOLDS == fold] = reading
    return joined


def _tuned(gold: Gold, settings: EncoderSettings, seed: int, folder: Path) -> Path:
    target = folder / "tuned"
    if not target.is_dir():
        from crmt.components.transformer.fine_tuning import fine_tune

        fine_tune(dict(sorted(gold.items())), settings, seed, folder, target)
    return target
