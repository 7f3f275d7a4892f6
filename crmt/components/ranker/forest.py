"""Gradient-boosted trees: trained by LightGBM, and evaluated from plain arrays."""

from typing import Any

import numpy as np

from crmt.jit.compiler import kernel
from crmt.jit.tables import read_only
from crmt.jit.types import Array, Record

DEPTH = 5
_LEAVES = 2**DEPTH
# A full binary tree, in which the children of node n are 2n and 2n + 1. Node 0 is unused.
TREE = np.dtype(
    [("features", "u1", (_LEAVES,)), ("bounds", "f4", (_LEAVES,)), ("leaves", "f4", (_LEAVES,))]
)
_BLOCK = 64


def compile_forest(model: dict[str, Any]) -> Array:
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
def add_forest(trees: Array, rows: Array, numbers: Array, sums: Array) -> None:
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
