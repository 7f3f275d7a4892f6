"""Sentences side by side, padded at their ends."""

from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from crmt.components.neural.batching import padded_ranges
from crmt.jit.types import Array


class Grid(NamedTuple):
    """Every array has a row for each time step, and a column for each sentence."""

    tokens: Array
    is_real: Array
    mirror: Array
    """For each cell, the flat number of the one that it swaps with to reverse its sentence.

    Padding stays last. So a backward LSTM meets it only after the words, and needs no packing.
    """

    @classmethod
    def of(cls, starts: Array, lengths: Array) -> Self:
        tokens, is_real = (np.ascontiguousarray(each.T) for each in padded_ranges(starts, lengths))
        steps = np.arange(len(tokens))[:, None]
        mirrored = np.where(is_real, lengths - 1 - steps, steps)
        return cls(tokens, is_real, mirrored * len(lengths) + np.arange(len(lengths)))


def reverse(cells: Tensor, mirror: Tensor) -> Tensor:
    return cells.flatten(0, 1).index_select(0, mirror.flatten()).view_as(cells)


def send(array: Array, device: torch.device) -> Tensor:
    """To the device, without waiting for what it is doing."""
    return torch.from_numpy(array).to(device, non_blocking=True)
