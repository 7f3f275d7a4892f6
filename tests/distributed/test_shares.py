"""Shares of clusters that are larger than a test can start."""

import math

import pytest

from crmt.distributed import resources, shares
from crmt.distributed.resources import GIB, Needs
from crmt.distributed.shares import network_worker, spread
from crmt.distributed.training import Reservations
from crmt.recipes.recipe import read_recipe
from crmt.training.encoders import Run


@pytest.fixture
def pretend(monkeypatch):
    def pretend(node, addable=()):
        for module in (resources, shares):
            monkeypatch.setattr(module, "live_nodes", lambda: {"head": node})
            monkeypatch.setattr(module, "addable_nodes", lambda: list(addable))
            monkeypatch.setattr(module, "is_private", lambda: False)
        monkeypatch.setattr(shares, "free_cpus", dict)

    return pretend


def test_workers_fill_a_gpu_node_that_the_autoscaler_has_yet_to_add(pretend):
    pretend(Needs(16, 32 * GIB), addable=[Needs(16, math.inf), Needs(8, math.inf, 1)])
    assert spread(16, GIB, None) == (8, Needs(1, GIB, 0.125))
    assert spread(16, GIB, 0) == (16, Needs(1, GIB, 0))
    assert network_worker(64, None).gpus == 0.125


def test_fewer_fine_tunings_than_other_networks_share_a_gpu(pretend):
    pretend(Needs(64, 256 * GIB, 1))
    assert spread(60, GIB, None)[0] == 8
    reservations = Reservations(read_recipe("bert-ids"), None, {"memory": {"": GIB}})
    runs = [Run((str(number),), None) for number in range(10)]
    assert {needs.gpus for needs in reservations.of(runs, len(runs))} == {0.25}
