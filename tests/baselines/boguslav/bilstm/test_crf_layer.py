from itertools import pairwise, product

import pytest
import torch

from crmt.baselines.boguslav.bilstm.crf_layer import CrfLayer

LENGTHS = [5, 1, 2, 3, 4]
IS_REAL = torch.arange(5)[:, None] < torch.tensor(LENGTHS)


@pytest.fixture(scope="module")
def chain():
    """A layer, scores, and for each sentence every path with its probability."""
    torch.manual_seed(0)
    layer, scores = CrfLayer().requires_grad_(False), torch.randn(5, len(LENGTHS), 4)
    layer.first.normal_()
    layer.moves.normal_()
    sentences = []
    for column, length in enumerate(LENGTHS):
        paths = torch.tensor(list(product(range(4), repeat=length)))
        totals = layer.first[paths[:, 0]] + scores[torch.arange(length), column, paths].sum(1)
        totals += sum(layer.moves[before, after] for before, after in pairwise(paths.T))
        sentences.append((paths, totals.softmax(0)))
    return layer, scores, sentences


def test_the_loss_is_that_of_counting_every_path(chain):
    layer, scores, sentences = chain
    tags, expected = torch.randint(4, IS_REAL.shape), 0
    for column, (paths, probabilities) in enumerate(sentences):
        expected -= probabilities[(paths == tags[: LENGTHS[column], column]).all(1)].log().item()
    assert layer.loss(scores, tags, IS_REAL).item() == pytest.approx(expected, abs=1e-4)


def test_the_best_path_and_the_marginals_are_too(chain):
    layer, scores, sentences = chain
    best, marginals = layer.decode(scores, IS_REAL)
    for column, (paths, probabilities) in enumerate(sentences):
        assert best[: LENGTHS[column], column].tolist() == paths[probabilities.argmax()].tolist()
        expected = (torch.eye(4)[paths] * probabilities[:, None, None]).sum(0)
        torch.testing.assert_close(marginals[: LENGTHS[column], column], expected)
