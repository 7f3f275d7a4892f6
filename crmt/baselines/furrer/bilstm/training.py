"""Training one member of the ensemble, which resumes where it was stopped."""

import logging
import math
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import safetensors.numpy
import torch
from torch import Tensor, nn

from crmt.baselines.furrer.bilstm.course import NAMES_FOLD, Course
from crmt.baselines.furrer.bilstm.ensemble import read
from crmt.baselines.furrer.bilstm.features import ABSENT, CONCEPT, MATCH
from crmt.baselines.furrer.bilstm.loss import loss_of
from crmt.baselines.furrer.bilstm.network import Network, Shape
from crmt.baselines.furrer.bilstm.settings import JointBiLstmSettings
from crmt.components.context import TrainingContext
from crmt.components.neural.batching import training_batches
from crmt.components.neural.devices import best_device
from crmt.components.neural.grid import Grid
from crmt.components.neural.weights import Checkpoint, save_weights
from crmt.jit.types import Array

logger = logging.getLogger(__name__)

_RESULT = "member.safetensors"
_PRETRAINING_EPOCHS = 20
_NAMES_PER_SENTENCE = 4
# The share that an epoch draws of the sentences that are not notable.
_BACKGROUND = 0.25
# The shares of names and of sentences that are shown without the dictionary's matches. Otherwise
# the id head would copy, and learn no label.
_BLIND_NAMES, _BLIND_SENTENCES = 0.7, 0.15
_LONGEST_GRADIENT = 5.0


class Attempt(NamedTuple):
    fold: int
    number: int


class Member(NamedTuple):
    attempt: Attempt
    history: list[float]
    """The held-out F1 of tokens' ids, after each epoch."""
    weights: dict[str, Array]
    """Of the best epoch."""


class _Progress(nn.Module):
    """What a checkpoint keeps besides the network: the best one so far, and every epoch's F1."""

    history: Tensor

    def __init__(self, shape: Shape, epochs: int) -> None:
        super().__init__()
        self.best = Network(shape)
        self.register_buffer("history", torch.full((epochs,), math.nan))


@dataclass(frozen=True)
class Training:
    """Call it with an attempt, in any process."""

    course: Course
    shape: Shape
    settings: JointBiLstmSettings
    context: TrainingContext

    def __call__(self, attempt: Attempt) -> Member:
        settings = self.settings.model_dump(
            include={"patience", "epochs", "batch_size", "learning_rate"}
        )
        folder = self.context.folder(
            "joint-bilstm", self.course.fingerprint(), self.shape, settings, attempt
        )
        if not (folder / _RESULT).is_file():
            self._train(attempt, folder)
        arrays = safetensors.numpy.load_file(folder / _RESULT)
        history = arrays.pop("history")
        weights = {name.removeprefix("best."): array for name, array in arrays.items()}
        return Member(attempt, history[~np.isnan(history)].tolist(), weights)

    def _train(self, attempt: Attempt, folder: Path) -> None:
        settings = self.settings
        self._seeded(attempt, 0)
        network = Network(self.shape).to(best_device())
        progress = _Progress(self.shape, settings.epochs)
        optimiser = torch.optim.Adam(network.parameters(), settings.learning_rate, fused=True)
        checkpoint = Checkpoint(folder, nn.ModuleList([network, progress]), optimiser)
        if not (done := checkpoint.resume()):
            self._pretrain(network, optimiser, self._seeded(attempt, 0))
        history = progress.history[:done].tolist()
        while len(history) < settings.epochs and _stale_epochs(history) < settings.patience:
            self._learn_epoch(network, optimiser, attempt, len(history))
            progress.history[len(history)] = self._held_out_f1(network, attempt.fold)
            history = progress.history[: len(history) + 1].tolist()
            logger.debug("fold %d, epoch %d: F1 %.3f", attempt.fold, len(history), history[-1])
            if not _stale_epochs(history):
                progress.best.load_state_dict(network.state_dict())
            checkpoint.save_if_due(len(history))
        save_weights(folder / _RESULT, progress)
        checkpoint.discard()

    def _seeded(self, attempt: Attempt, stage: int) -> np.random.Generator:
        generator = np.random.default_rng([self.context.seed, *attempt, stage])
        torch.manual_seed(int(generator.integers(2**63)))
        return generator

    def _pretrain(
        self, network: Network, optimiser: torch.optim.Optimizer, generator: np.random.Generator
    ) -> None:
        names = self.course.pieces[self.course.pieces["fold"] == NAMES_FOLD]
        size, seed = _NAMES_PER_SENTENCE * self.settings.batch_size, int(generator.integers(2**31))
        for epoch in range(_PRETRAINING_EPOCHS):
            for chosen in training_batches(names["length"], size, seed, epoch):
                grid = Grid.of(names["start"][chosen], names["length"][chosen])
                features = self.course.text.features[grid.tokens]
                is_blind = generator.random(len(chosen)) < _BLIND_NAMES
                self._step(network, optimiser, grid, features, is_blind)

    def _learn_epoch(
        self, network: Network, optimiser: torch.optim.Optimizer, attempt: Attempt, epoch: int
    ) -> None:
        settings, pieces = self.settings, self.course.pieces
        generator = self._seeded(attempt, 1 + epoch)
        pieces = pieces[~np.isin(pieces["fold"], (NAMES_FOLD, attempt.fold))]
        pieces = pieces[pieces["is_notable"] | (generator.random(len(pieces)) < _BACKGROUND)]
        seed = int(generator.integers(2**31))
        batches = training_batches(pieces["length"], settings.batch_size, seed, epoch)
        for step, chosen in enumerate(batches):
            left = 1 - (epoch + step / len(batches)) / settings.epochs
            optimiser.param_groups[0]["lr"] = left * settings.learning_rate
            grid = Grid.of(pieces["start"][chosen], pieces["length"][chosen])
            features = self.course.text.features[grid.tokens]
            luck = generator.random((*grid.tokens.shape, 1))
            features[luck < self.course.forgetting[features]] = ABSENT
            is_blind = generator.random(len(chosen)) < _BLIND_SENTENCES
            self._step(network, optimiser, grid, features, is_blind)

    def _step(
        self,
        network: Network,
        optimiser: torch.optim.Optimizer,
        grid: Grid,
        features: Array,
        is_blind: Array,
    ) -> None:
        features[:, is_blind, CONCEPT : MATCH + 1] = ABSENT
        matched = np.where(is_blind, -1, self.course.text.matched[grid.tokens])[grid.is_real]
        reading = network.train()(self.course.text, grid, features)
        loss = loss_of(network, reading, self.course, grid.tokens[grid.is_real], matched)
        torch.autograd.backward(loss / self.settings.batch_size)
        nn.utils.clip_grad_norm_(network.parameters(), _LONGEST_GRADIENT)
        optimiser.step()
        optimiser.zero_grad()

    def _held_out_f1(self, network: Network, fold: int) -> float:
        course, own = self.course, self.course.pieces["fold"] == fold
        starts, lengths = course.pieces["start"][own], course.pieces["length"][own]
        is_held_out = own.repeat(course.pieces["length"])
        verdicts = read([network], course.text, starts, lengths, course.label_concepts)
        found, gold = verdicts["concept"][is_held_out], course.concepts[is_held_out]
        right = np.sum((found == gold) & (gold >= 0))
        return float(2 * right / max(np.sum(found >= 0) + np.sum(gold >= 0), 1))


def _stale_epochs(history: list[float]) -> int:
    """How many have passed since the best. Patience starts once something has been found."""
    return len(history) - 1 - history.index(max(history)) if any(history) else 0
