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
from torch.nn import functional

from crmt.baselines.furrer.bilstm.ensemble import read
from crmt.baselines.furrer.bilstm.examples import NAMES_FOLD, Examples
from crmt.baselines.furrer.bilstm.features import CONCEPT, MATCH
from crmt.baselines.furrer.bilstm.network import COPY, IMPOSSIBLE, Network, Reading, Shape
from crmt.baselines.furrer.bilstm.settings import JointBiLstmSettings
from crmt.components.context import TrainingContext
from crmt.components.iobes import BEGIN
from crmt.components.neural.arrays import ABSENT
from crmt.components.neural.batching import training_batches
from crmt.components.neural.devices import best_device
from crmt.components.neural.grid import Grid, send
from crmt.components.neural.weights import Checkpoint, save_weights
from crmt.jit.types import Floats, Ints, Mask

logger = logging.getLogger(__name__)

_RESULT = "member.safetensors"
_PRETRAINING_EPOCHS = 20
_NAMES_PER_SENTENCE = 4
# The share that an epoch draws of the sentences that are not notable.
_BACKGROUND = 0.25
# The shares of names and of sentences that are shown without the dictionary's matches. Otherwise
# the id head would copy, and learn no label.
_MASKED_NAMES, _MASKED_SENTENCES = 0.7, 0.15
_LONGEST_GRADIENT = 5.0


class Attempt(NamedTuple):
    fold: int
    number: int


class Member(NamedTuple):
    attempt: Attempt
    history: list[float]
    """The held-out F1 of tokens' ids, after each epoch."""
    weights: dict[str, Floats]
    """The weights of the best epoch."""


class _Progress(nn.Module):
    """What a checkpoint keeps besides the network: the best one so far, and every epoch's F1."""

    history: Tensor

    def __init__(self, shape: Shape, epochs: int) -> None:
        super().__init__()
        self.best = Network(shape)
        self.register_buffer("history", torch.full((epochs,), math.nan))


@dataclass(frozen=True)
class Training:
    """A picklable task that trains one member."""

    examples: Examples
    shape: Shape
    settings: JointBiLstmSettings
    context: TrainingContext

    def __call__(self, attempt: Attempt) -> Member:
        settings = self.settings.model_dump(
            include={"patience", "epochs", "batch_size", "learning_rate"}
        )
        folder = self.context.folder(
            "joint-bilstm", self.examples.fingerprint(), self.shape, settings, attempt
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
        names = self.examples.pieces[self.examples.pieces["fold"] == NAMES_FOLD]
        size, seed = _NAMES_PER_SENTENCE * self.settings.batch_size, int(generator.integers(2**31))
        for epoch in range(_PRETRAINING_EPOCHS):
            for chosen in training_batches(names["length"], size, seed, epoch):
                grid = Grid.of(names["start"][chosen], names["length"][chosen])
                features = self.examples.text.features[grid.tokens]
                is_masked = generator.random(len(chosen)) < _MASKED_NAMES
                self._step(network, optimiser, grid, features, is_masked)

    def _learn_epoch(
        self, network: Network, optimiser: torch.optim.Optimizer, attempt: Attempt, epoch: int
    ) -> None:
        settings, pieces = self.settings, self.examples.pieces
        generator = self._seeded(attempt, 1 + epoch)
        pieces = pieces[~np.isin(pieces["fold"], (NAMES_FOLD, attempt.fold))]
        pieces = pieces[pieces["is_notable"] | (generator.random(len(pieces)) < _BACKGROUND)]
        seed = int(generator.integers(2**31))
        batches = training_batches(pieces["length"], settings.batch_size, seed, epoch)
        for step, chosen in enumerate(batches):
            left = 1 - (epoch + step / len(batches)) / settings.epochs
            optimiser.param_groups[0]["lr"] = left * settings.learning_rate
            grid = Grid.of(pieces["start"][chosen], pieces["length"][chosen])
            features = self.examples.text.features[grid.tokens]
            draws = generator.random((*grid.tokens.shape, 1))
            features[draws < self.examples.dropout_rates[features]] = ABSENT
            is_masked = generator.random(len(chosen)) < _MASKED_SENTENCES
            self._step(network, optimiser, grid, features, is_masked)

    def _step(
        self,
        network: Network,
        optimiser: torch.optim.Optimizer,
        grid: Grid,
        features: Ints,
        is_masked: Mask,
    ) -> None:
        features[:, is_masked, CONCEPT : MATCH + 1] = ABSENT
        matched = np.where(is_masked, -1, self.examples.text.matched[grid.tokens])[grid.is_real]
        reading = network.train()(self.examples.text, grid, features)
        loss = _loss(network, reading, self.examples, grid.tokens[grid.is_real], matched)
        torch.autograd.backward(loss / self.settings.batch_size)
        nn.utils.clip_grad_norm_(network.parameters(), _LONGEST_GRADIENT)
        optimiser.step()
        optimiser.zero_grad()

    def _held_out_f1(self, network: Network, fold: int) -> float:
        examples, own = self.examples, self.examples.pieces["fold"] == fold
        starts, lengths = examples.pieces["start"][own], examples.pieces["length"][own]
        is_held_out = own.repeat(examples.pieces["length"])
        predictions = read([network], examples.text, starts, lengths, examples.label_concepts)
        found, gold = predictions["concept"][is_held_out], examples.concepts[is_held_out]
        right = np.sum((found == gold) & (gold >= 0))
        return float(2 * right / max(np.sum(found >= 0) + np.sum(gold >= 0), 1))


def _stale_epochs(history: list[float]) -> int:
    """The epochs since the best one; 0 while every F1 is still 0."""
    return len(history) - 1 - history.index(max(history)) if any(history) else 0


def _loss(
    network: Network, reading: Reading, examples: Examples, tokens: Ints, matched: Ints
) -> Tensor:
    """The sum over the tokens. `matched` is the dictionary's concept, where it was not masked."""
    tags, is_nil = send(examples.tags[tokens], network.device), examples.labels[tokens] < 0
    if tokens[0] >= examples.first_name:
        # Every token of a name is in a mention. Taught that, the network would see them everywhere.
        loss = functional.cross_entropy(
            reading.tag_scores[:, BEGIN:], tags - BEGIN, reduction="sum"
        )
    else:
        nil = send(is_nil.astype(np.float32), network.device)
        loss = functional.cross_entropy(reading.tag_scores, tags, reduction="sum")
        loss += functional.binary_cross_entropy_with_logits(
            reading.nil_scores, nil, reduction="sum"
        )
    rows = np.flatnonzero(~is_nil)
    if not len(rows):
        return loss
    states = reading.states.index_select(0, send(rows, network.device))
    return loss + _id_loss(network, states, examples, tokens[rows], matched[rows])


def _id_loss(
    network: Network, states: Tensor, examples: Examples, tokens: Ints, matched: Ints
) -> Tensor:
    """The id head's loss. Both the right label and a copy of a right match count."""
    choices = network.choices(states, matched >= 0)
    by_label = choices.gather(1, send(COPY + 1 + examples.labels[tokens, None], network.device))
    is_wrong = send(matched != examples.concepts[tokens], network.device)
    by_copy = choices[:, COPY].masked_fill(is_wrong, IMPOSSIBLE)
    return -torch.logaddexp(by_label[:, 0], by_copy).sum()
