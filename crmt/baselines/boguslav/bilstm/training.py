"""Training a BiLSTM epoch by epoch, so that a search can watch, stop and resume it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from crmt.baselines.boguslav.bilstm.elmo import Elmo
from crmt.baselines.boguslav.bilstm.features import Encoded, encode, feature_keys
from crmt.baselines.boguslav.bilstm.network import Network
from crmt.baselines.boguslav.bilstm.rmsprop import SparseRmsProp
from crmt.baselines.boguslav.bilstm.settings import BiLstmSettings
from crmt.components.neural.batching import pieces, training_batches
from crmt.components.neural.devices import best_device
from crmt.components.neural.grid import Grid
from crmt.components.neural.weights import Checkpoint, load_weights, save_weights
from crmt.components.spans import gold_spans
from crmt.components.tags import TAGS, informative_tokens, spans_to_tags
from crmt.components.training_set import TrainingSet
from crmt.errors import CrmtError
from crmt.jit.types import Ints, Keys, Mask

_USUAL_STEPS = 1200
_FEWEST_EPOCHS, _MOST_EPOCHS = 3, 40
_WARM_UP = 0.05
_MENTION_SHARE = 0.1


@dataclass(frozen=True)
class Prepared(Encoded):
    """A training set as arrays."""

    tags: Ints
    documents: Ints
    """Each token's document."""
    vocabulary: Keys


def prepare(data: TrainingSet, settings: BiLstmSettings, elmo: Elmo | None = None) -> Prepared:
    """`elmo` is the one that the settings name, if it has been read already."""
    batch = data.batch
    if settings.elmo and not elmo:
        elmo = Elmo.read(settings.elmo)
    keys = feature_keys(batch, data.lexicons, settings)
    vocabulary = np.union1d(keys, np.zeros(1, np.uint64))
    return Prepared(
        **vars(encode(batch, keys, vocabulary, settings, elmo)),
        tags=spans_to_tags(len(batch.tokens), gold_spans(batch, data.documents)[0]),
        documents=batch.tokens["document"].copy(),
        vocabulary=vocabulary,
    )


def epochs(
    prepared: Prepared,
    settings: BiLstmSettings,
    training_sentences: Ints,
    seed: int,
    folder: Path | None,
) -> Iterator[tuple[int, Network]]:
    """Learn from the numbered sentences, and yield after each epoch, counting from 1.

    A run that resumes from `folder` first yields the epoch that it finds there.
    """
    schedule = Schedule(prepared, settings, training_sentences, seed)
    network = _new_network(prepared, settings, schedule.is_training, seed)
    if folder and (folder / "trained.safetensors").is_file():
        load_weights(folder / "trained.safetensors", network)
        yield schedule.epochs, network
        return
    optimiser = (
        torch.optim.Adam(network.parameters(), settings.learning_rate, fused=True)
        if settings.optimiser == "adam"
        else SparseRmsProp(network.parameters(), settings.learning_rate)
    )
    checkpoint = Checkpoint(folder, network, optimiser) if folder else None
    done = checkpoint.resume() if checkpoint else 0
    if done:
        yield done, network
    for epoch in range(done + 1, schedule.epochs + 1):
        network.train()
        torch.manual_seed(int(np.random.default_rng([seed, epoch]).integers(2**63)))
        for rate, grid in schedule.steps(epoch):
            optimiser.param_groups[0]["lr"] = rate
            torch.autograd.backward(network.loss(prepared, prepared.tags, grid))
            optimiser.step()
            optimiser.zero_grad()
        if folder and checkpoint and epoch == schedule.epochs:
            save_weights(folder / "trained.safetensors", network)
            checkpoint.discard()
        elif checkpoint:
            checkpoint.save_if_due(epoch)
        yield epoch, network


class Schedule:
    """Which sentences each step learns from, and at what rate."""

    def __init__(
        self, prepared: Prepared, settings: BiLstmSettings, sentences: Ints, seed: int
    ) -> None:
        self._settings, self._seed = settings, seed
        self._starts, self._lengths = pieces(prepared.sentences, sentences)
        if not len(self._starts):
            raise CrmtError("there is no sentence to train the BiLSTM on. Give more documents.")
        is_chosen = np.zeros(len(prepared.sentences) - 1, bool)
        is_chosen[sentences] = True
        self.is_training = is_chosen.repeat(np.diff(prepared.sentences))
        words = prepared.features[:, 0]
        is_informative = informative_tokens(words, prepared.tags, self.is_training, _MENTION_SHARE)
        so_far = np.cumsum(np.append(0, is_informative))
        is_notable = so_far[self._starts + self._lengths] > so_far[self._starts]
        self._notable, self._others = np.flatnonzero(is_notable), np.flatnonzero(~is_notable)
        self._drawn = math.ceil(settings.background * len(self._others))
        self._steps = math.ceil((len(self._notable) + self._drawn) / settings.batch_size)
        usual = min(max(_USUAL_STEPS // self._steps, _FEWEST_EPOCHS), _MOST_EPOCHS)
        self.epochs = settings.epochs or usual

    def steps(self, epoch: int) -> Iterator[tuple[float, Grid]]:
        others = np.random.default_rng([self._seed, epoch, 1]).permutation(self._others)
        drawn = np.concatenate([self._notable, others[: self._drawn]])
        starts, lengths = self._starts[drawn], self._lengths[drawn]
        batches = training_batches(lengths, self._settings.batch_size, self._seed, epoch)
        for step, chosen in enumerate(batches, start=(epoch - 1) * self._steps):
            progress = (step + 0.5) / (self.epochs * self._steps)
            scale = min(progress / _WARM_UP, 1 - progress) if self._settings.decay else 1
            yield scale * self._settings.learning_rate, Grid.of(starts[chosen], lengths[chosen])


@torch.no_grad()
def _new_network(
    prepared: Prepared, settings: BiLstmSettings, is_training: Mask, seed: int
) -> Network:
    torch.manual_seed(seed)
    elmo_size = 0 if prepared.elmo_vectors is None else prepared.elmo_vectors.shape[1]
    network = Network(settings, len(prepared.vocabulary), elmo_size)
    # What only held-out sentences have must look as it will in new text.
    uses = np.bincount(prepared.features[is_training].ravel(), minlength=len(prepared.vocabulary))
    network.embedding.weight[torch.from_numpy(uses == 0)] = 0
    # Starting from the tags' frequencies spares the steps that would only learn that most are O.
    counts = np.bincount(prepared.tags[is_training], minlength=len(TAGS)) + 1
    network.output.bias.copy_(torch.from_numpy(np.log(counts / counts.sum())))
    return network.to(best_device())
