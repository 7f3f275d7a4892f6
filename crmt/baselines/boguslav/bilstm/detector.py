"""The BiLSTM, with or without a CRF, character embeddings and ELMo, as a detector."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from crmt.baselines.boguslav.bilstm.elmo import Elmo
from crmt.baselines.boguslav.bilstm.features import encode, feature_keys
from crmt.baselines.boguslav.bilstm.network import Network
from crmt.baselines.boguslav.bilstm.settings import BiLstmSettings
from crmt.baselines.boguslav.bilstm.training import Prepared, Schedule, epochs, prepare
from crmt.components.context import TrainingContext
from crmt.components.neural.arrays import digest_arrays
from crmt.components.neural.batching import pieces
from crmt.components.neural.devices import best_device
from crmt.components.neural.weights import load_weights, save_weights
from crmt.components.stored import StoredPart
from crmt.components.tags import tags_to_spans
from crmt.components.training_set import TrainingSet
from crmt.jit.types import Ints, Keys, Mask, Records
from crmt.ontology.memory import Lexicons
from crmt.storage.arrays import load_array, save_array
from crmt.text.batch import Batch

logger = logging.getLogger(__name__)

_WEIGHTS = "bilstm.safetensors"
_VOCABULARY = "bilstm-vocabulary"


@dataclass(frozen=True)
class BiLstm:
    settings: BiLstmSettings
    vocabulary: Keys
    network: Network
    elmo: Elmo | None

    @classmethod
    def fit(cls, data: TrainingSet, settings: BiLstmSettings, context: TrainingContext) -> Self:
        elmo = Elmo.read(settings.elmo) if settings.elmo else None
        prepared = prepare(data, settings, elmo)
        folder = context.folder("bilstm", settings, digest_arrays(vars(prepared).values()))
        sentences = np.arange(len(prepared.sentences) - 1)
        for epoch, network in epochs(prepared, settings, sentences, context.seed, folder):
            logger.debug("%s: epoch %d is done, on %s", data.name, epoch, network.device)
        return cls(settings, prepared.vocabulary, network, elmo)

    @staticmethod
    def feature_settings(settings: BiLstmSettings) -> dict[str, Any]:
        return settings.model_dump(include={"word_features", "names", "characters", "elmo"})

    @staticmethod
    def prepare(data: TrainingSet, settings: BiLstmSettings, context: TrainingContext) -> Prepared:
        return prepare(data, settings)

    @staticmethod
    def trial(
        prepared: Prepared, settings: BiLstmSettings, training: Mask, seed: int, watch: bool
    ) -> Iterator[tuple[Ints, int, bool]]:
        sentences, held_out = np.flatnonzero(training), np.flatnonzero(~training)
        last = Schedule(prepared, settings, sentences, seed).epochs
        for epoch, network in epochs(prepared, settings, sentences, seed, None):
            if watch or epoch == last:
                tags, _ = network.tag(prepared, *pieces(prepared.sentences, held_out))
                yield tags, epoch, epoch == last

    def predict(self, batch: Batch, lexicons: Lexicons) -> Records:
        keys = feature_keys(batch, lexicons, self.settings)
        text = encode(batch, keys, self.vocabulary, self.settings, self.elmo)
        tags, confidence = self.network.tag(text, *pieces(text.sentences))
        return tags_to_spans(tags, text.sentences, confidence)

    def save(self, folder: Path) -> None:
        save_array(folder, _VOCABULARY, self.vocabulary)
        save_weights(folder / _WEIGHTS, self.network)
        if self.elmo:
            self.elmo.save(folder)

    @classmethod
    def load(cls, part: StoredPart, settings: BiLstmSettings) -> Self:
        vocabulary = load_array(part.folder, _VOCABULARY)
        elmo = Elmo.load(part.folder) if settings.elmo else None
        network = Network(settings, len(vocabulary), elmo.size if elmo else 0)
        load_weights(part.folder / _WEIGHTS, network)
        return cls(settings, vocabulary, network.to(best_device()), elmo)
