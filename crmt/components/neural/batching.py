"""Batches of sequences of like length, which need little padding."""

import numpy as np

from crmt.components.neural.arrays import ranges
from crmt.jit.types import Ints, Mask

_LONGEST_PIECE = 200


def training_batches(lengths: Ints, size: int, seed: int, epoch: int) -> list[Ints]:
    """The numbers of the sequences in each batch. Every epoch has its own batches and order."""
    generator = np.random.default_rng([seed, epoch])
    order = np.argsort(lengths * generator.uniform(0.9, 1.1, len(lengths)))
    starts = generator.permutation(np.arange(0, len(order), size))
    return [order[start : start + size] for start in starts]


def reading_batches(lengths: Ints, most_cells: int) -> list[Ints]:
    """Batches, longest first, each of one sequence or of at most `most_cells` once padded."""
    order = np.argsort(-lengths, kind="stable")
    batches: list[Ints] = []
    start = 0
    while start < len(order):
        size = max(1, most_cells // max(1, int(lengths[order[start]])))
        batches.append(order[start : start + size])
        start += size
    return batches


def padded_ranges(starts: Ints, lengths: Ints) -> tuple[Ints, Mask]:
    """A row of positions for each sequence of a flat array, and which are real. Padding is 0."""
    steps = np.arange(lengths.max())
    is_real = steps < lengths[:, None]
    return (starts[:, None] + steps) * is_real, is_real


def pieces(sentences: Ints, numbers: Ints | None = None) -> tuple[Ints, Ints]:
    """The starts and lengths of the numbered sentences. Very long ones are cut into parts."""
    starts, lengths = sentences[:-1].astype(np.int64), np.diff(sentences).astype(np.int64)
    if numbers is not None:
        starts, lengths = starts[numbers], lengths[numbers]
    counts = -(-lengths // _LONGEST_PIECE)
    parts, owners = ranges(np.zeros_like(counts), counts)
    first, limit = (lengths[owners] * part // counts[owners] for part in (parts, parts + 1))
    return starts[owners] + first, limit - first
