"""What the two heads are taught."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from crmt.baselines.furrer.bilstm.course import Course
from crmt.baselines.furrer.bilstm.network import COPY, IMPOSSIBLE, Network, Reading
from crmt.components.iobes import BEGIN
from crmt.components.neural.grid import send
from crmt.jit.types import Array


def loss_of(
    network: Network, reading: Reading, course: Course, tokens: Array, matched: Array
) -> Tensor:
    """Summed over the tokens. `matched` is what the dictionary was seen to say of each."""
    tags, is_nil = send(course.tags[tokens], network.device), course.labels[tokens] < 0
    if tokens[0] >= course.first_name:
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
    return loss + _id_loss(network, states, course, tokens[rows], matched[rows])


def _id_loss(
    network: Network, states: Tensor, course: Course, tokens: Array, matched: Array
) -> Tensor:
    """An id is right by its label or by a copy, whichever the network comes to prefer."""
    choices = network.choices(states, matched >= 0)
    by_label = choices.gather(1, send(COPY + 1 + course.labels[tokens, None], network.device))
    is_wrong = send(matched != course.concepts[tokens], network.device)
    by_copy = choices[:, COPY].masked_fill(is_wrong, IMPOSSIBLE)
    return -torch.logaddexp(by_label[:, 0], by_copy).sum()
