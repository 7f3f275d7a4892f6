"""Batches of sequences of like length, which need little padding."""

import numpy as np

from crmt.jit.types import Array

_LONGEST_PIECE = 200


def training_batches(lengths: Array, size: int, seed: int, epoch: int) -> list[Array]:
    """The numbers of the sequences in each batch. Every epoch has its own batches and order."""
    generator = np.random.default_rng([seed, epoch])
    order = np.argsort(lengths * generator.uniform(0.9, 1.1, len(lengths)))
    starts = generator.permutation(np.arange(0, len(order), size))
    return [order[start : start + size] for start in starts]


def reading_batches(lengths: Array, most_cells: int) -> list[Array]:
    """The longest first, and each within `most_cells` once padded, unless it is one sequence."""
    order = np.argsort(-lengths, kind="stable")
    batches, start = [], 0
    while start < len(order):
        size = max(1, most_cells // max(1, int(lengths[order[start]])))
        batches.append(order[start : start + size])
        start += size
    return batches


def padded_ranges(starts: Array, lengths: Array) -> tuple[Array, Array]:
    """A row of positions for each sequence of a flat array, and which are real. Padding is 0."""
    steps = np.arange(lengths.max())
    is_real = steps < lengths[:, None]
    return (starts[:, None] + steps) * is_real, is_real


def pieces(sentences: Array, numbers: Array | None = None) -> tuple[Array, Array]:
    """The starts and lengths of the numbered sentences. Very long ones are cut into parts."""
    starts, lengths = sentences[:-1].astype(np.int64), np.diff(sentences).astype(np.int64)
    if numbers is not None:
        starts, lengths = starts[numbers], lengths[numbers]
    counts = -(-lengths // _LONGEST_PIECE)
    owners = np.repeat(np.arange(len(counts)), counts)
    parts = np.arange(len(owners)) - (np.cumsum(counts) - counts)[owners]
    first, limit = (lengths[owners] * part // counts[owners] for part in (parts, parts + 1))
    return starts[owners] + first, limit - first
