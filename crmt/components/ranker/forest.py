"""Gradient-boosted trees: trained by LightGBM, and evaluated from plain arrays."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from crmt.components.ranker.features import (
    has_gap,
)
from crmt.jit.compiler import kernel
from crmt.jit.tables import read_only
from crmt.jit.types import Floats, Ints, Record, Records

DEPTH = 5
_LEAVES = 2**DEPTH
# A full binary tree, in which the children of node n are 2n and 2n + 1. Node 0 is unused.
TREE = np.dtype(
    [("features", "u1", (_LEAVES,)), ("bounds", "f4", (_LEAVES,)), ("leaves", "f4", (_LEAVES,))]
)
_BLOCK = 64


def compile_forest(model: dict[str, Any]) -> Records:
    """Turn LightGBM's `dump_model()` into TREE records."""
    trees = np.zeros(len(model["tree_info"]), TREE)
    for tree, info in zip(trees, model["tree_info"], strict=True):
        _fill(tree, info["tree_structure"], 1)
    return read_only(trees)


def _fill(tree: Record, node: dict[str, Any], number: int) -> None:
    if number >= _LEAVES:
        tree["leaves"][number - _LEAVES] = node["leaf_value"]
        return
    if "threshold" in node:
        # Round down, so that a 32-bit value falls on the side that it does in 64 bits.
        bound = np.float32(node["threshold"])
        if float(bound) > node["threshold"]:
            bound = np.nextafter(bound, np.float32(-np.inf))
        tree["features"][number], tree["bounds"][number] = node["split_feature"], bound
    _fill(tree, node.get("left_child", node), 2 * number)
    _fill(tree, node.get("right_child", node), 2 * number + 1)


@kernel
def add_forest(trees: Records, rows: Floats, numbers: Ints, sums: Floats) -> None:
    """Add the leaves of these rows to their sums. A block descends together, without branches."""
    nodes = np.empty(_BLOCK, np.uint64)
    for start in range(0, len(numbers), _BLOCK):
        own = numbers[start : start + _BLOCK]
        block, block_sums = rows[own], sums[own]
        for tree in trees:
            features, bounds, leaves = tree["features"], tree["bounds"], tree["leaves"]
            for r in range(len(block)):
                nodes[r] = 2 + (block[r, features[1]] > bounds[1])
            for _ in range(DEPTH - 1):
                for r in range(len(block)):
                    node = nodes[r]
                    nodes[r] = node + node + np.uint64(block[r, features[node]] > bounds[node])
            for r in range(len(block)):
                block_sums[r] += leaves[nodes[r] - np.uint64(_LEAVES)]
        sums[own] = block_sums


class Calibration(NamedTuple):
    """Platt scaling, from the trees' sum to the probability that a mention is exactly right."""

    slope: float
    intercept: float
    threshold: float

    def scores(self, sums: Floats) -> Floats:
        scores: Floats = 1 / (1 + np.exp(-(self.slope * sums.astype(np.float64) + self.intercept)))
        return scores.round(4)


class Forests(NamedTuple):
    """Mentions with a gap are so few that shared trees would spend no splits on them."""

    trees: Records
    gap_trees: Records
    """For the spans with a gap. Empty if there were too few to learn from: `trees` judge all."""

    def sums(self, rows: Floats) -> Floats:
        apart = has_gap(rows) & (len(self.gap_trees) > 0)
        sums = np.zeros(len(rows), np.float32)
        for trees, own in ((self.trees, ~apart), (self.gap_trees, apart)):
            add_forest(trees, rows, np.flatnonzero(own), sums)
        return sums


def renumbered(trees: Records, columns: Sequence[int]) -> Records:
    """The trees for rows in which their feature n is the column `columns[n]`."""
    trees = trees.copy()
    trees["features"] = np.take(columns, trees["features"])
    return read_only(trees)
