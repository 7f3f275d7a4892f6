"""The ensemble of joint BiLSTMs as a tagger."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import torch
from torch import nn

from crmt.baselines.furrer.bilstm.ensemble import read
from crmt.baselines.furrer.bilstm.examples import Examples
from crmt.baselines.furrer.bilstm.expansion import Expansion
from crmt.baselines.furrer.bilstm.features import TokenKeys, Vocabulary
from crmt.baselines.furrer.bilstm.network import Network, Shape
from crmt.baselines.furrer.bilstm.settings import JointBiLstmSettings
from crmt.baselines.furrer.bilstm.training import Attempt, Member, Training
from crmt.baselines.furrer.dictionary import Dictionary
from crmt.components.context import TrainingContext
from crmt.components.iobes import INSIDE, mentions_from_ids
from crmt.components.neural.batching import pieces
from crmt.components.neural.devices import best_device
from crmt.components.neural.weights import load_weights, save_weights
from crmt.components.spans import LinkedSpans
from crmt.components.stored import StoredPart
from crmt.components.training_set import TrainingSet
from crmt.executor import Loop
from crmt.ontology.index import Index
from crmt.ontology.memory import Lexicons
from crmt.text.batch import Batch

logger = logging.getLogger(__name__)

_WEIGHTS = "joint-bilstm.safetensors"


@dataclass(frozen=True)
class JointBiLstm:
    settings: JointBiLstmSettings
    dictionary: Dictionary
    vocabulary: Vocabulary
    members: list[Network]

    @classmethod
    def fit(
        cls, data: TrainingSet, settings: JointBiLstmSettings, context: TrainingContext
    ) -> Self:
        dictionary = Dictionary.fit(data, settings.dictionary, context)
        examples, vocabulary = Examples.prepare(data, settings, dictionary)
        members = _new_members(settings, vocabulary)
        shape = _shape(settings, vocabulary)
        training = Training(examples, shape, settings, replace(context, executor=Loop()))
        attempts = [Attempt(fold, n) for n in range(settings.tries) for fold in range(len(members))]
        for fold, best in pick_best(context.executor.map(training, attempts), data.name).items():
            members[fold].load_state_dict({k: torch.tensor(v) for k, v in best.weights.items()})
        return cls(settings, dictionary, vocabulary, members)

    def tag(
        self, batch: Batch, index: Index, lexicons: Lexicons, min_score: float | None
    ) -> LinkedSpans:
        expansion = Expansion.of(batch, enabled=self.settings.abbreviations)
        is_expanded = expansion.is_inserted.any()
        expanded = Batch(expansion.texts, mended=batch.mended) if is_expanded else batch
        keyed = TokenKeys.of(expanded, expansion.is_inserted, self.dictionary, index)
        text = self.vocabulary.encode(keyed, expansion.groups)
        label_concepts = index.numbers_of(self.vocabulary.labels)
        predictions = read(self._on_device, text, *pieces(text.sentences), label_concepts)
        # A long form's mean tag says nothing of where its short form starts and ends.
        tags = np.where(expansion.is_inserted, INSIDE, predictions["tag"])[expansion.origins]
        predictions = predictions[expansion.origins]
        return mentions_from_ids(
            batch, predictions["concept"], predictions["score"], min_score, tags
        )

    @cached_property
    def _on_device(self) -> list[Network]:
        """The members, moved on first use: the process that gathers them has no GPU."""
        return [member.to(best_device()) for member in self.members]

    def save(self, folder: Path) -> None:
        self.dictionary.save(folder)
        self.vocabulary.save(folder)
        save_weights(folder / _WEIGHTS, nn.ModuleList(self.members))

    @classmethod
    def load(cls, part: StoredPart, settings: JointBiLstmSettings) -> Self:
        vocabulary = Vocabulary.load(part.folder)
        members = _new_members(settings, vocabulary)
        load_weights(part.folder / _WEIGHTS, nn.ModuleList(members))
        return cls(settings, Dictionary.load(part, settings.dictionary), vocabulary, members)


def pick_best(trained: Iterable[Member], set_name: str) -> dict[int, Member]:
    """For each fold, the attempt that did best on it, or the first of equals."""
    best: dict[int, Member] = {}
    for member in trained:
        fold, number = member.attempt
        logger.info(
            "%s: fold %d, try %d: held-out F1 of tokens %.3f, in %d epochs",
            *(set_name, fold + 1, number + 1, max(member.history), len(member.history)),
        )
        rivals = (member, best.get(fold, member))
        best[fold] = max(rivals, key=lambda each: (max(each.history), -each.attempt.number))
    return best


def _shape(settings: JointBiLstmSettings, vocabulary: Vocabulary) -> Shape:
    sizes = len(vocabulary.features), vocabulary.vectors.shape[1], len(vocabulary.labels)
    return Shape(*sizes, settings.units)


def _new_members(settings: JointBiLstmSettings, vocabulary: Vocabulary) -> list[Network]:
    shape = _shape(settings, vocabulary)
    return [Network(shape) for _ in range(settings.members or settings.folds)]
