"""Beam search over many mentions at once, along a trie or free of it."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch

from crmt.baselines.boguslav.translation.network import Network, next_logits, start_decoder
from crmt.baselines.boguslav.translation.strings import END, START, Alphabet
from crmt.baselines.boguslav.translation.trie import NOWHERE, ROOT, Trie
from crmt.components.neural.batching import reading_batches
from crmt.jit.types import Floats, Ints

_MOST_CELLS = 4096
_LONGEST_FREE = 120
# A beam this far behind its mention's best, in log probability, is dropped.
_MARGIN = 7.0
# OpenNMT keeps the state of a search inside the decoder.
_ONE_AT_A_TIME = threading.Lock()


class Answer(NamedTuple):
    text: str
    concept: int
    """-1 if the trie lacks the text."""
    probability: float


class _Beams(NamedTuple):
    """Unfinished translations, a row each. `owners` are their mentions."""

    owners: Ints
    nodes: Ints
    scores: Floats
    spelled: Ints


@dataclass(frozen=True)
class Search:
    network: Network
    alphabet: Alphabet
    trie: Trie
    beam: int
    constrained: bool

    def translate(self, texts: Sequence[str]) -> list[Answer]:
        answers = [Answer("", -1, 0.0)] * len(texts)
        lengths = np.array([len(text) + 1 for text in texts], np.int64)
        with _ONE_AT_A_TIME, torch.inference_mode():
            for rows in reading_batches(lengths, _MOST_CELLS):
                for owner, answer in self._search([texts[row] for row in rows]).items():
                    answers[rows[owner]] = answer
        return answers

    def _search(self, texts: Sequence[str]) -> dict[int, Answer]:
        count, device = len(texts), next(self.network.parameters()).device
        sources, lengths = map(torch.from_numpy, self.alphabet.encode(texts))
        states = start_decoder(self.network, sources.to(device), lengths)
        lengths = lengths.to(device)
        starts = np.full((count, 1), START)
        beams = _Beams(np.arange(count), np.full(count, ROOT), np.zeros(count), starts)
        best, answers = np.full(count, -np.inf), {}
        while len(beams.owners):
            owners = torch.from_numpy(beams.owners).to(device)
            last = torch.from_numpy(beams.spelled[:, -1:].copy()).to(device)
            logits = next_logits(self.network, last, states[owners], lengths[owners])
            scores = beams.scores[:, None] + logits[:, 0].log_softmax(1).cpu().numpy()
            parents, beams = self._extend(beams, scores, best)
            is_done = beams.spelled[:, -1] == END
            for row in np.flatnonzero(is_done):
                owner, score = beams.owners[row], beams.scores[row]
                if score > best[owner]:
                    text = self.alphabet.decode(beams.spelled[row].tolist())
                    concept = int(self.trie.concepts_at(beams.nodes[row]))
                    best[owner], answers[owner] = score, Answer(text, concept, float(np.exp(score)))
            # A score can only fall, so what is behind a finished translation cannot win.
            going = ~is_done & (beams.scores > best[beams.owners])
            beams = _Beams(*(each[going] for each in beams))
            self._keep_states(torch.from_numpy(parents[going]).to(device))
        return answers

    def _extend(self, beams: _Beams, scores: Floats, best: Floats) -> tuple[Ints, _Beams]:
        """Each mention's likeliest next beams, and the rows that they grew from."""
        nodes = np.full(scores.shape, NOWHERE)
        rows, children = self.trie.children(beams.nodes)
        nodes[rows, self.alphabet.symbols[self.trie.letters[children]]] = children
        is_open = scores > best[beams.owners, None]
        if self.constrained:
            is_open &= nodes != NOWHERE
        else:
            is_open[:, :END] = False
            is_open[:, END + 1 :] &= beams.spelled.shape[1] <= _LONGEST_FREE
        rows, symbols = np.nonzero(is_open)
        order = np.lexsort((-scores[rows, symbols], beams.owners[rows]))
        owners = beams.owners[rows[order]]
        leaders, ranked = np.searchsorted(owners, owners), scores[rows, symbols][order]
        is_close = ranked >= ranked[leaders] - _MARGIN
        kept = order[is_close & (np.arange(len(owners)) - leaders < self.beam)]
        rows, symbols = rows[kept], symbols[kept]
        spelled = np.column_stack([beams.spelled[rows], symbols])
        owners = beams.owners[rows]
        return rows, _Beams(owners, nodes[rows, symbols], scores[rows, symbols], spelled)

    def _keep_states(self, rows: torch.Tensor) -> None:
        self.network.decoder.map_state(lambda state, axis: state.index_select(axis, rows))
