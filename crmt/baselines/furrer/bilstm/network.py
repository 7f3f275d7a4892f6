"""A BiLSTM under two heads: one for IOBES tags, which feeds one for ids."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from crmt.baselines.furrer.bilstm.features import Text
from crmt.components.iobes import OUTSIDE, TAGS
from crmt.components.neural.arrays import ABSENT
from crmt.components.neural.grid import Grid, both_ways, send, sentence_dropout
from crmt.jit.types import Ints, Mask

COPY = 0
"""The id head's choice of whatever the dictionary says. Its labels follow."""
IMPOSSIBLE = -1e4

_EMBEDDING_SIZE = 64
_BYTE_SIZE, _WINDOW, _FILTERS = 16, 3, 48
_DROPOUT = 0.25
_OUTSIDE_AT_FIRST = 4.0


class Shape(NamedTuple):
    features: int
    vector_size: int
    labels: int
    units: int


class Reading(NamedTuple):
    """A row for each real token of a grid."""

    tag_scores: Tensor
    nil_scores: Tensor
    """The log odds that the token has no id."""
    states: Tensor
    """What the id head sees."""


class Network(nn.Module):
    """The id head first tells NIL from the rest, so that few tokens need a score for every id."""

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        # From zero, so that a feature that is never trained looks like an unknown one.
        self.embedding = nn.Embedding.from_pretrained(  # type: ignore[no-untyped-call]
            torch.zeros(shape.features, _EMBEDDING_SIZE), freeze=False, padding_idx=ABSENT
        )
        self.bytes = nn.Embedding(256, _BYTE_SIZE, padding_idx=0)
        self.filters = nn.Linear(_WINDOW * _BYTE_SIZE, _FILTERS)
        size = _EMBEDDING_SIZE + _FILTERS + shape.vector_size
        self.lstms = nn.ModuleList(nn.LSTM(size, shape.units) for _ in range(2))
        self.tags = nn.Linear(2 * shape.units, len(TAGS))
        self.nil = nn.Linear(2 * shape.units + len(TAGS), 1)
        self.ids = nn.Linear(2 * shape.units + len(TAGS), 1 + shape.labels)
        with torch.no_grad():
            self.tags.bias[OUTSIDE] = self.nil.bias[0] = _OUTSIDE_AT_FIRST

    @property
    def device(self) -> torch.device:
        return self.tags.weight.device

    def forward(self, text: Text, grid: Grid, features: Ints) -> Reading:
        """`features` are those of the grid's tokens, of which training hides some."""
        embedded = self.embedding(send(features.astype(np.int64), self.device)).sum(2)
        rate = _DROPOUT * self.training
        inputs = sentence_dropout(torch.cat([embedded, self._words(text, grid.tokens)], -1), rate)
        both = both_ways(self.lstms[0], self.lstms[1], inputs, grid)
        real = send(np.flatnonzero(grid.is_real), self.device)
        hidden = sentence_dropout(both, rate).flatten(0, 1).index_select(0, real)
        tag_scores = self.tags(hidden)
        states = torch.cat([hidden, tag_scores.softmax(-1)], -1)
        return Reading(tag_scores, self.nil(states)[:, 0], states)

    def choices(self, states: Tensor, can_copy: Mask) -> Tensor:
        """The log probabilities of COPY and of each label, given that there is an id."""
        scores: Tensor = self.ids(states)
        scores[:, COPY] += send(np.where(can_copy, 0, IMPOSSIBLE).astype(np.float32), self.device)
        return scores.log_softmax(-1)

    def _words(self, text: Text, tokens: Ints) -> Tensor:
        """The character CNN's result and the pretrained vector, worked out once a word."""
        words, numbers = np.unique(text.words[tokens].ravel(), return_inverse=True)
        spellings = np.pad(text.spellings[words], ((0, 0), (1, 1))).astype(np.int64)
        windows = self.bytes(send(spellings, self.device)).unfold(1, _WINDOW, 1).flatten(2)
        rows = self.filters(windows).amax(1).tanh()
        if text.vectors.shape[1]:
            rows = torch.cat([rows, send(text.vectors[words].astype(np.float32), self.device)], -1)
        return functional.embedding(send(numbers.reshape(tokens.shape), self.device), rows)
