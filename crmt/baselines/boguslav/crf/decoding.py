"""The best tags of a linear chain and their probabilities, for all sentences of a batch at once."""

from collections.abc import Callable

import numpy as np

from crmt.components.tags import OUTSIDE
from crmt.jit.types import Floats, Ints

# How far a tag's score may lie below the best one's before its weight would vanish.
_LOWEST = -60.0

Advance = Callable[[Floats, Floats], Floats]


def decode(scores: Floats, transitions: Floats, sentences: Ints) -> tuple[Ints, Floats]:
    """The Viterbi tag of each token, and its marginal probability. `scores` is by token and tag."""
    by_tag = np.ascontiguousarray(scores.T)
    potentials = np.exp((by_tag - by_tag.max(axis=0)).clip(min=_LOWEST)).T.copy()
    moves = np.exp(transitions).astype(np.float32)
    starts, lengths = sentences[:-1], np.diff(sentences)
    tags = np.zeros(len(scores), np.uint8)
    if not len(tags):
        return tags, np.zeros(0, np.float32)
    tokens, marginals = _sweep(potentials, moves, starts, lengths, np.matmul)
    probabilities = np.empty_like(potentials)
    probabilities[tokens] = marginals
    # In the other sentences, to have no mention is likelier than all else together.
    may_have = np.add.reduceat(1 - probabilities[:, OUTSIDE], starts) >= 0.5
    if may_have.any():
        tokens, best = _sweep(potentials, moves, starts[may_have], lengths[may_have], _best_move)
        tags[tokens] = best.argmax(axis=1)
    return tags, probabilities[np.arange(len(tags)), tags]


def _sweep(
    potentials: Floats, moves: Floats, starts: Ints, lengths: Ints, advance: Advance
) -> tuple[Ints, Floats]:
    """The sentences' tokens, and the share of each tag at each of them after both passes.

    Tokens are laid out by their position, longest sentence first, so that a step is one slice.
    """
    longest_first = np.argsort(-lengths, kind="stable")
    widths = np.searchsorted(-lengths[longest_first], -np.arange(lengths.max()))
    edges = np.cumsum(widths) - widths
    ranks = np.arange(widths.sum()) - edges.repeat(widths)
    tokens = starts[longest_first][ranks] + np.arange(len(widths)).repeat(widths)
    own = potentials.take(tokens, axis=0)
    steps = [
        (slice(before, before + width), slice(edge, edge + width))
        for before, edge, width in zip(
            edges[:-1].tolist(), edges[1:].tolist(), widths[1:].tolist(), strict=True
        )
    ]
    forward, backward, totals = own.copy(), np.ones_like(own), np.ones_like(moves)
    for before, here in steps:
        arriving = advance(forward[before], moves)
        forward[here] *= arriving / (arriving @ totals)
    for before, here in reversed(steps):
        leaving = advance(backward[here] * own[here], moves.T)
        backward[before] = leaving / (leaving @ totals)
    both = forward * backward
    return tokens, both / (both @ totals)


def _best_move(weights: Floats, moves: Floats) -> Floats:
    best: Floats = (moves[:, :, None] * weights.T[:, None, :]).max(axis=0).T
    return best
