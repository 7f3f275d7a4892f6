"""Training a BiLSTM epoch by epoch, so that a search can watch, stop and resume it."""

import hashlib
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
from crmt.components.tags import BEGIN, INSIDE, TAGS, spans_to_tags
from crmt.components.training_set import TrainingSet
from crmt.errors import CrmtError
from crmt.jit.types import Array

_USUAL_STEPS = 1200
_FEWEST_EPOCHS, _MOST_EPOCHS = 3, 40
_WARM_UP = 0.05
_TELLING_SHARE = 0.1


@dataclass(frozen=True)
class Prepared(Encoded):
    """A training set as arrays. Of the settings, only those in `PREPARED_FOR` shape it."""

    tags: Array
    documents: Array
    """Each token's."""
    vocabulary: Array

    def fingerprint(self) -> str:
        digest = hashlib.sha256()
        for array in vars(self).values():
            if array is not None:
                digest.update(np.ascontiguousarray(array).data)
        return digest.hexdigest()


PREPARED_FOR = ("word_features", "names", "characters", "elmo")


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


def predict_tags(network: Network, prepared: Prepared, sentences: Array) -> Array:
    """A tag for every token of `prepared`; O outside the numbered sentences."""
    return network.tag(prepared, *pieces(prepared.sentences, sentences))[0]


def count_epochs(prepared: Prepared, settings: BiLstmSettings, training_sentences: Array) -> int:
    return _Course(prepared, settings, training_sentences, seed=0).epochs


def epochs(
    prepared: Prepared,
    settings: BiLstmSettings,
    training_sentences: Array,
    seed: int,
    folder: Path | None,
) -> Iterator[tuple[int, Network]]:
    """Learn from the numbered sentences, and yield after each epoch, counting from 1.

    A run that resumes from `folder` first yields the epoch that it finds there.
    """
    course = _Course(prepared, settings, training_sentences, seed)
    network = _new_network(prepared, settings, course.is_taught, seed)
    if folder and (folder / "trained.safetensors").is_file():
        load_weights(folder / "trained.safetensors", network)
        yield course.epochs, network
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
    for epoch in range(done + 1, course.epochs + 1):
        network.train()
        torch.manual_seed(int(np.random.default_rng([seed, epoch]).integers(2**63)))
        for rate, grid in course.steps(epoch):
            optimiser.param_groups[0]["lr"] = rate
            torch.autograd.backward(network.loss(prepared, prepared.tags, grid))
            optimiser.step()
            optimiser.zero_grad()
        if folder and checkpoint and epoch == course.epochs:
            save_weights(folder / "trained.safetensors", network)
            checkpoint.discard()
        elif checkpoint:
            checkpoint.save_if_due(epoch)
        yield epoch, network


class _Course:
    """Which sentences each step learns from, and at what rate."""

    def __init__(
        self, prepared: Prepared, settings: BiLstmSettings, sentences: Array, seed: int
    ) -> None:
        self._settings, self._seed = settings, seed
        self._starts, self._lengths = pieces(prepared.sentences, sentences)
        if not len(self._starts):
            raise CrmtError("there is no sentence to train the BiLSTM on. Give more documents.")
        is_chosen = np.zeros(len(prepared.sentences) - 1, bool)
        is_chosen[sentences] = True
        self.is_taught = is_chosen.repeat(np.diff(prepared.sentences))
        so_far = np.cumsum(np.append(0, _is_telling(prepared, self.is_taught)))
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


def _is_telling(prepared: Prepared, is_taught: Array) -> Array:
    """The tokens in mentions, and other uses of words that often are: those teach what is none."""
    words, size = prepared.features[:, 0], len(prepared.vocabulary)
    in_mention = np.isin(prepared.tags, (BEGIN, INSIDE)) & is_taught
    uses, mentions = (np.bincount(words[kept], minlength=size) for kept in (is_taught, in_mention))
    is_telling: Array = in_mention | (mentions > _TELLING_SHARE * uses)[words]
    return is_telling


@torch.no_grad()
def _new_network(
    prepared: Prepared, settings: BiLstmSettings, is_taught: Array, seed: int
) -> Network:
    torch.manual_seed(seed)
    elmo_size = 0 if prepared.elmo_vectors is None else prepared.elmo_vectors.shape[1]
    network = Network(settings, len(prepared.vocabulary), elmo_size)
    # What only held-out sentences have must look as it will in new text.
    uses = np.bincount(prepared.features[is_taught].ravel(), minlength=len(prepared.vocabulary))
    network.embedding.weight[torch.from_numpy(uses == 0)] = 0
    # Starting from the tags' frequencies spares the steps that would only learn that most are O.
    counts = np.bincount(prepared.tags[is_taught], minlength=len(TAGS)) + 1
    network.output.bias.copy_(torch.from_numpy(np.log(counts / counts.sum())))
    return network.to(best_device())
