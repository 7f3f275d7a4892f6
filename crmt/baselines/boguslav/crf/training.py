"""Training the CRF with sklearn-crfsuite, and compiling its model into arrays."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from sklearn_crfsuite import CRF

from crmt.baselines.boguslav.crf.features import Features, Template, Weights
from crmt.baselines.boguslav.crf.settings import CrfSettings
from crmt.components.tags import TAGS, informative_tokens
from crmt.jit.types import Floats, Ints, Keys, Mask

# A word that is this often in a mention looks like one, and its other uses are worth learning.
_MENTION_SHARE = 0.2
_IMPOSSIBLE = -50.0


class Examples(NamedTuple):
    """Sentences as CRFsuite takes them. An attribute is the position of a key, in digits."""

    keys: Keys
    attributes: list[list[list[str]]]
    labels: list[list[str]]


def draw_sentences(
    words: Ints, sentences: Ints, tags: Ints, allowed: Mask, background: float, seed: int
) -> Mask:
    """The sentences to train on: those with an informative token, and a share of the rest."""
    is_training = allowed.repeat(np.diff(sentences))
    is_informative = informative_tokens(words, tags, is_training, _MENTION_SHARE)
    is_notable = np.logical_or.reduceat(is_informative, sentences[:-1])
    drawn: Mask = np.random.default_rng(seed).random(len(allowed)) < background
    return allowed & (is_notable | drawn)


def spell(features: Features, wanted: Sequence[Template], tags: Ints, kept: Mask) -> Examples:
    lengths = np.diff(features.sentences)
    tokens = np.flatnonzero(kept.repeat(lengths))
    keys, numbers = features.number(wanted, tokens)
    names = np.array([str(number) for number in range(len(keys))], object)
    attributes, labels = names[numbers].tolist(), np.array(TAGS, object)[tags[tokens]].tolist()
    bounds = list(pairwise([0, *np.cumsum(lengths[kept]).tolist()]))
    return Examples(keys, [attributes[a:b] for a, b in bounds], [labels[a:b] for a, b in bounds])


def train_crf(examples: Examples, settings: CrfSettings) -> CRF:
    crf = CRF(
        c1=settings.l1,
        c2=settings.l2,
        max_iterations=settings.iterations,
        all_possible_transitions=True,
    )
    return crf.fit(examples.attributes, examples.labels)


def compile_crf(crf: CRF, keys: Keys) -> tuple[Weights, Floats]:
    """The weights of the features, and those of the moves from tag to tag."""
    values = np.zeros((len(keys), len(TAGS)), np.float32)
    for (attribute, tag), weight in crf.state_features_.items():
        values[int(attribute), TAGS.index(tag)] = weight
    transitions = np.zeros((len(TAGS), len(TAGS)), np.float32)
    for (before, after), weight in crf.transition_features_.items():
        transitions[TAGS.index(before), TAGS.index(after)] = weight
    transitions[:, ~np.isin(TAGS, crf.classes_)] = _IMPOSSIBLE
    return Weights.compile(keys, values), transitions
