"""The network: embeddings, an LSTM each way, and a softmax or a CRF."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from crmt.baselines.boguslav.bilstm.crf_layer import CrfLayer
from crmt.baselines.boguslav.bilstm.features import NAMING_FEATURES, Encoded
from crmt.baselines.boguslav.bilstm.settings import BiLstmSettings
from crmt.components.neural.arrays import ABSENT
from crmt.components.neural.batching import reading_batches
from crmt.components.neural.grid import Grid, both_ways, send, sentence_dropout
from crmt.components.tags import TAGS
from crmt.jit.types import Floats, Ints

_BYTE_SIZE = 16
_WINDOW = 3
_FILTERS = 48
_READ_CELLS = 8192
_IGNORED = -100
# On a CPU, an LSTM whose width fills the vector registers beats a narrower one.
_LANES = 16


class Network(nn.Module):
    def __init__(self, settings: BiLstmSettings, vocabulary_size: int, elmo_size: int) -> None:
        super().__init__()
        self.dropout = settings.dropout
        self.embedding = nn.Embedding(
            vocabulary_size, settings.embedding_size, ABSENT, sparse=settings.optimiser == "rmsprop"
        )
        nn.init.uniform_(self.embedding.weight[ABSENT + 1 :], -0.05, 0.05)
        self.characters = _Characters() if settings.characters else None
        size = settings.embedding_size + _FILTERS * settings.characters + elmo_size
        width = -(-settings.units // _LANES) * _LANES
        self.onward, self.backward = nn.LSTM(size, width), nn.LSTM(size, width)
        self.output = nn.Linear(2 * width, len(TAGS))
        self._keep_units(settings.units)
        self.crf = CrfLayer() if settings.crf else None

    @property
    def device(self) -> torch.device:
        return self.output.weight.device

    def forward(self, text: Encoded, grid: Grid) -> Tensor:
        """Scores by time step, sentence and tag."""
        rate = self.dropout * self.training
        inputs = sentence_dropout(self._embed(text, grid.tokens), rate)
        states = both_ways(self.onward, self.backward, inputs, grid)
        scores: Tensor = self.output(sentence_dropout(states, rate))
        return scores

    def loss(self, text: Encoded, tags: Ints, grid: Grid) -> Tensor:
        """The loss, summed over the tokens, so that each weighs the same in any batch."""
        scores, gold = self(text, grid), tags[grid.tokens].astype(np.int64)
        if self.crf:
            return self.crf.loss(scores, send(gold, self.device), send(grid.is_real, self.device))
        wanted = send(np.where(grid.is_real, gold, _IGNORED), self.device)
        # Tags first: a softmax over the innermost four numbers is slow on a CPU.
        by_tag = scores.permute(2, 0, 1)[None]
        return functional.cross_entropy(by_tag, wanted[None], reduction="sum")

    def tag(self, text: Encoded, starts: Ints, lengths: Ints) -> tuple[Ints, Floats]:
        """Every token's tag and its probability. Both are 0 outside the given pieces."""
        tags = np.zeros(len(text.features), np.uint8)
        confidence = np.zeros(len(tags), np.float32)
        self.eval()
        for chosen in reading_batches(lengths, _READ_CELLS):
            grid = Grid.of(starts[chosen], lengths[chosen])
            tokens = grid.tokens[grid.is_real]
            tags[tokens], confidence[tokens] = (
                cells.cpu().numpy()[grid.is_real] for cells in self._decode(text, grid)
            )
        return tags, confidence

    @torch.no_grad()
    def _keep_units(self, units: int) -> None:
        """Zero the weights of the surplus units, which then get no gradient and stay at zero."""
        for lstm in (self.onward, self.backward):
            for name, weights in lstm.named_parameters():
                torch.unflatten(weights, 0, (4, -1))[:, units:] = 0
                if name.startswith("weight_hh"):
                    weights[:, units:] = 0
        torch.unflatten(self.output.weight, 1, (2, -1))[..., units:] = 0

    @torch.no_grad()
    def _decode(self, text: Encoded, grid: Grid) -> tuple[Tensor, Tensor]:
        scores = self(text, grid)
        if self.crf:
            tags, probabilities = self.crf.decode(scores, send(grid.is_real, self.device))
        else:
            tags, probabilities = scores.argmax(-1), scores.softmax(-1)
        return tags, probabilities.gather(-1, tags[..., None])[..., 0].clamp(max=1)

    def _embed(self, text: Encoded, tokens: Ints) -> Tensor:
        features = text.features[tokens].astype(np.int64)
        if self.training and self.dropout:
            dropped = (torch.rand(tokens.shape) < self.dropout / 2).numpy()
            features[dropped, :NAMING_FEATURES] = ABSENT
        embedded = self.embedding(send(features, self.device))
        parts = [embedded.sum(2) if features.shape[2] > 1 else embedded.squeeze(2)]
        if self.characters:
            words, numbers = np.unique(text.words[tokens].ravel(), return_inverse=True)
            spelled = self.characters(send(text.spellings[words].astype(np.int64), self.device))
            parts.append(
                functional.embedding(send(numbers.reshape(tokens.shape), self.device), spelled)
            )
        if text.elmo_vectors is not None:
            parts.append(send(text.elmo_vectors[tokens], self.device).float())
        return torch.cat(parts, -1) if len(parts) > 1 else parts[0]


class _Characters(nn.Module):
    """A convolution over a word's bytes, and the highest response of each filter."""

    def __init__(self) -> None:
        super().__init__()
        self.embedding = nn.Embedding(256, _BYTE_SIZE, padding_idx=0)
        # Small at first, or the spelling would drown the word's own embedding.
        nn.init.normal_(self.embedding.weight[1:], std=0.1)
        # Not Conv1d, for which cuDNN would plan anew at each number of words.
        self.filters = nn.Linear(_WINDOW * _BYTE_SIZE, _FILTERS)

    def forward(self, spellings: Tensor) -> Tensor:
        embedded = self.embedding(functional.pad(spellings, (1, 1)).T)
        responses: Tensor = self.filters(embedded.unfold(0, _WINDOW, 1).flatten(2))
        return responses.max(0).values.tanh()
