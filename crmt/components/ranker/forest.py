"""Gradient-boosted trees: trained by LightGBM, and evaluated from plain arrays."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import intrinsic

from crmt.components.ranker.features import has_gap
from crmt.jit.compiler import kernel
from crmt.jit.tables import read_only
from crmt.jit.types import Floats, Ints, Record, Records
from crmt.jit.vectors import LANES, Value, Vectors

DEPTH = 5
_LEAVES = 2**DEPTH
# A full binary tree, in which the children of node n are 2n and 2n + 1. Node 0 is unused.
TREE = np.dtype(
    [("features", "u1", (_LEAVES,)), ("bounds", "f4", (_LEAVES,)), ("leaves", "f4", (_LEAVES,))]
)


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


def _emit_tree(*call: Any) -> None:
    """All splits are tested and the leaves chosen from the bottom up, so that nothing branches."""
    code = Vectors(*call)
    features, bounds, leaves, columns, sums = code.arrays

    def leaves_below(node: int) -> Value:
        if node >= _LEAVES:
            return code.repeated(code.item(leaves, node - _LEAVES))
        left, right = leaves_below(2 * node), leaves_below(2 * node + 1)
        values = code.row(columns, code.item(features, node))
        return code.where_over(values, code.repeated(code.item(bounds, node)), right, left)

    code.add_to(sums, leaves_below(1))


@intrinsic  # type: ignore[untyped-decorator]
def _add_tree(_: Any, features: Any, bounds: Any, leaves: Any, columns: Any, sums: Any) -> Any:
    return types.void(features, bounds, leaves, columns, sums), _emit_tree


@kernel
def add_forest(trees: Records, rows: Floats, numbers: Ints, sums: Floats) -> None:
    """Add the leaves of these rows to their sums. Each row of a block has a lane of the vectors."""
    columns = np.zeros((rows.shape[1], LANES), np.float32)
    block_sums = np.zeros(LANES, np.float32)
    for start in range(0, len(numbers), LANES):
        block = numbers[start : start + LANES]
        for lane in range(len(block)):
            row, block_sums[lane] = rows[block[lane]], sums[block[lane]]
            for feature in range(len(row)):
                columns[feature, lane] = row[feature]
        for tree in trees:
            _add_tree(tree["features"], tree["bounds"], tree["leaves"], columns, block_sums)
        for lane in range(len(block)):
            sums[block[lane]] = block_sums[lane]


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
