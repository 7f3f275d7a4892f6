"""The members' scores are averaged, and then the two heads are made to agree."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from crmt.baselines.furrer.bilstm.features import Text
from crmt.baselines.furrer.bilstm.network import COPY, Network, Reading
from crmt.components.iobes import OUTSIDE
from crmt.components.neural.batching import reading_batches
from crmt.components.neural.grid import Grid, send
from crmt.jit.types import Floats, Ints, Mask, Records

PREDICTION = np.dtype([("tag", "u1"), ("concept", "i4"), ("score", "f4")])
_CELLS = {"cpu": 4096, "cuda": 32768}


def read(
    members: Sequence[Network], text: Text, starts: Ints, lengths: Ints, label_concepts: Ints
) -> Records:
    """A PREDICTION for each token; outside the given pieces, that it is in no mention."""
    predictions = np.zeros(len(text.features), PREDICTION)
    predictions["concept"] = -1
    for member in members:
        member.eval()
    for chosen in reading_batches(lengths, _CELLS[members[0].device.type]):
        grid = Grid.of(starts[chosen], lengths[chosen])
        _read_grid(members, text, grid, label_concepts, predictions)
    return predictions


def agree(tags: Floats, nil: Floats, best_id: Floats) -> Mask:
    """Whether the best tag but O with the best id is likelier than O with NIL."""
    is_mention: Mask = tags[:, OUTSIDE + 1 :].max(1) * best_id > tags[:, OUTSIDE] * nil
    return is_mention


@torch.no_grad()
def _read_grid(
    members: Sequence[Network], text: Text, grid: Grid, label_concepts: Ints, predictions: Records
) -> None:
    tokens, features = grid.tokens[grid.is_real], text.features[grid.tokens]
    readings = [member(text, grid, features) for member in members]
    heads = [
        torch.cat([each.tag_scores.softmax(-1), each.nil_scores.sigmoid()[:, None]], -1)
        for each in readings
    ]
    groups = np.unique(text.groups[tokens], return_inverse=True)[1]
    shared = _group_means(torch.stack(heads).mean(0), groups).cpu().numpy()[groups]
    tags, nil = shared[:, :-1], shared[:, -1]
    # No id is likelier than all of them together, which rules out most tokens.
    rows = np.flatnonzero(agree(tags, nil, 1 - nil))
    if not len(rows):
        return
    matched = text.matched[tokens[rows]]
    by_id, concepts = _id_probabilities(members, readings, rows, matched, label_concepts)
    groups = np.unique(groups[rows], return_inverse=True)[1]
    best, columns = (each.cpu().numpy()[groups] for each in _group_means(by_id, groups).max(1))
    kept = agree(tags[rows], nil[rows], best)
    rows = rows[kept]
    predictions["tag"][tokens[rows]] = OUTSIDE + 1 + tags[rows, OUTSIDE + 1 :].argmax(1)
    predictions["concept"][tokens[rows]] = concepts[columns[kept]]
    predictions["score"][tokens[rows]] = best[kept].clip(max=1)


def _id_probabilities(
    members: Sequence[Network],
    readings: Sequence[Reading],
    rows: Ints,
    matched: Ints,
    label_concepts: Ints,
) -> tuple[Tensor, Ints]:
    """The rows' mean probabilities of each concept that is a label or a match, and those."""
    device = members[0].device
    chosen = send(rows, device)
    choices = torch.zeros(len(rows), 1 + len(label_concepts), device=device)
    for member, reading in zip(members, readings, strict=True):
        has_id = (-reading.nil_scores[chosen]).sigmoid()[:, None]
        choices += member.choices(reading.states[chosen], matched >= 0).exp() * has_id
    concepts, columns = np.unique(np.append(label_concepts, matched), return_inverse=True)
    of_labels, of_matches = send(columns, device).tensor_split([len(label_concepts)])
    probabilities = torch.zeros(len(rows), len(concepts), device=device)
    probabilities.index_add_(1, of_labels, choices[:, COPY + 1 :])
    probabilities.scatter_add_(1, of_matches[:, None], choices[:, COPY, None])
    # -1 has gathered the labels that this release of the ontology no longer has.
    return probabilities * send((concepts >= 0) / np.float32(len(members)), device), concepts


def _group_means(values: Tensor, groups: Ints) -> Tensor:
    sizes = send(np.bincount(groups).astype(np.float32), values.device)
    sums = values.new_zeros(len(sizes), values.shape[1])
    return sums.index_add_(0, send(groups, values.device), values) / sizes[:, None]
