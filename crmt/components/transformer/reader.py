"""Reading batches with a fine-tuned encoder: one pass serves all its sets."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from weakref import WeakKeyDictionary

import numpy as np
import torch

from crmt.components.neural.batching import reading_batches
from crmt.components.neural.devices import best_device, mixed_precision
from crmt.components.transformer.network import Network
from crmt.components.transformer.pieces import Pieces
from crmt.components.transformer.readings import READING, Head
from crmt.jit.hashing import key_of
from crmt.jit.types import Floats, Keys, Records
from crmt.text.batch import Batch

_PIECES_AT_ONCE = {"cpu": 2**11, "cuda": 2**15}
_LEAST_CONCEPT_PROBABILITY = 0.01
_DECIMALS = 3


class Reader:
    def __init__(self, folder: Path, sets: Sequence[str]) -> None:
        self._device = best_device()
        self._network = Network.load(folder).to(self._device).eval()
        # The model may spell a set's name in another letter case than its training did.
        spellings = {name.lower(): name for name in self._network.concepts}
        self._sets = [spellings[name.lower()] for name in sets]
        self._keys = [
            np.array([key_of(concept) for concept in self._network.concepts[name]], np.uint64)
            for name in self._sets
        ]
        self._readings: WeakKeyDictionary[Batch, list[Records]] = WeakKeyDictionary()

    def heads(self) -> list[Head]:
        """One for each of the sets."""
        return [partial(self._reading, number) for number in range(len(self._sets))]

    def _reading(self, number: int, batch: Batch) -> Records:
        if batch not in self._readings:
            self._readings[batch] = self.read(batch)
        return self._readings[batch][number]

    def read(self, batch: Batch) -> list[Records]:
        readings = [np.zeros(len(batch.tokens), READING) for _ in self._sets]
        if not len(batch.tokens):
            return readings
        pieces = Pieces(batch, self._network.tokeniser)
        windows = pieces.reading_windows(self._network.window)
        lengths = windows["end"] - windows["start"]
        for numbers in reading_batches(lengths, _PIECES_AT_ONCE[self._device.type]):
            inputs, tokens = pieces.inputs(windows[numbers])
            with torch.inference_mode():
                with mixed_precision(self._device, training=False):
                    answers = self._network(inputs, self._sets)
                for reading, keys, logits in zip(readings, self._keys, answers, strict=True):
                    reading[tokens] = _summarise(logits, keys)
        return readings


def _summarise(logits: Sequence[torch.Tensor], keys: Keys) -> Records:
    tags, iobes, ids = (each.softmax(1) for each in logits)
    reading = np.zeros(len(ids), READING)
    reading["tags"], reading["iobes"] = _rounded(tags), _rounded(iobes)
    reading["nil_probability"] = _rounded(ids[:, 0])
    if len(keys):
        probabilities, labels = ids[:, 1:].max(1)
        reading["concept_probability"] = _rounded(probabilities)
        is_likely = reading["concept_probability"] >= _LEAST_CONCEPT_PROBABILITY
        reading["concept"] = keys[labels.cpu().numpy()] * is_likely
    return reading


def _rounded(probabilities: torch.Tensor) -> Floats:
    return probabilities.cpu().numpy().round(_DECIMALS)
