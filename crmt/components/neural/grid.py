"""Sentences side by side, padded at their ends."""

from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn

from crmt.components.neural.batching import padded_ranges
from crmt.jit.types import Array, Ints, Mask


class Grid(NamedTuple):
    """Padded sentences, as arrays with a row for each time step and a column for each sentence."""

    tokens: Ints
    is_real: Mask
    mirror: Ints
    """For each cell, the flat number of the one that it swaps with to reverse its sentence.

    Padding stays last. So a backward LSTM meets it only after the words, and needs no packing.
    """

    @classmethod
    def of(cls, starts: Ints, lengths: Ints) -> Self:
        tokens, is_real = padded_ranges(starts, lengths)
        tokens, is_real = tokens.T.copy(), is_real.T.copy()
        steps = np.arange(len(tokens))[:, None]
        mirrored = np.where(is_real, lengths - 1 - steps, steps)
        return cls(tokens, is_real, mirrored * len(lengths) + np.arange(len(lengths)))


def reverse(cells: Tensor, mirror: Tensor) -> Tensor:
    return cells.flatten(0, 1).index_select(0, mirror.flatten()).view_as(cells)


def both_ways(onward: nn.Module, backward: nn.Module, inputs: Tensor, grid: Grid) -> Tensor:
    """The states of two LSTMs, of which the second reads each sentence from its end."""
    mirror = send(grid.mirror, inputs.device)
    return torch.cat([onward(inputs)[0], reverse(backward(reverse(inputs, mirror))[0], mirror)], -1)


def sentence_dropout(cells: Tensor, rate: float) -> Tensor:
    """Dropout with one mask for all the steps of a sentence."""
    return cells * nn.functional.dropout(torch.ones_like(cells[0]), rate) if rate else cells


def send(array: Array, device: torch.device) -> Tensor:
    """The array on the device, copied without waiting for the device's queue."""
    return torch.from_numpy(array).to(device, non_blocking=True)
