"""The filter for ontologies that have no corpus: it tells a real mention from a chance match.

It is the usual ranker over plain lookup, learned from several sets at once. Each set's counts are
read from the other sets, so that the trees learn to do without any knowledge of its concepts.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from crmt.components.lookup import Lookup, LookupSettings
from crmt.components.ranker.boosting import Examples, fit_trees, make_examples
from crmt.components.ranker.counts import CONCEPT_COUNTS, count_hits, merge_counts, read_counts
from crmt.components.ranker.features import enter_counts
from crmt.components.ranker.linker import Ranker
from crmt.components.ranker.settings import Limits, RankerSettings
from crmt.components.ranker.setup import Setup
from crmt.components.ranker.vetoes import Vetoes
from crmt.components.training_set import TrainingSet
from crmt.jit.types import Array
from crmt.ontology.memory import Lexicons, build_memory
from crmt.recipes.recipe import Recipe

_RANKER = RankerSettings(name="ranker", threshold=0.3)
RECIPE = Recipe(detector=LookupSettings(name="lookup"), linker=_RANKER)
_LIMITS = Limits(describes_words=True, gaps_in_lists_only=True, name_floor=0.3)
_MOST_EXAMPLES = 12_000


def filter_setup() -> Setup:
    return Setup(_LIMITS, vetoes=Vetoes())


def lookup_examples(data: TrainingSet, detector: Lookup) -> Examples:
    """A set's candidates as they would be if it had no corpus."""
    lexicons = Lexicons(data.index.names, build_memory([], data.index))
    spans = detector.predict(data.batch, lexicons)
    every = make_examples(replace(data, lexicons=lexicons), spans, filter_setup(), cross_fit=False)
    # No set may outweigh the others. A span's rivals stay together.
    draws = np.random.default_rng(RECIPE.seed).random(len(every.pool.spans))
    kept = draws[every.pool.candidates["span"]] * len(every.labels) < _MOST_EXAMPLES
    return Examples(every.pool.only(kept), every.labels[kept], every.documents[kept])


def fit_filter(sets: Sequence[Examples]) -> Ranker:
    shares = [count_hits(_general_keys(each), each.labels) for each in sets]
    totals = merge_counts(shares)
    for examples, share in zip(sets, shares, strict=True):
        keys = examples.pool.count_keys
        counts = read_counts(totals, keys) - read_counts(share, keys)
        enter_counts(counts.round(2).clip(0), examples.pool, _LIMITS)
    groups = np.arange(len(sets)).repeat([len(each.labels) for each in sets])
    return Ranker(totals, *fit_trees(sets, groups, _RANKER, RECIPE.seed), filter_setup())


def _general_keys(examples: Examples) -> Array:
    return examples.pool.count_keys[:, CONCEPT_COUNTS:]
