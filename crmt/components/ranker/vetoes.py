"""Rules of language that rule a candidate out.

Annotated abstracts are chosen for their subject, so they have too few chance matches for the trees
to learn from: "odds" is no ODD, and "met" no gene.
"""

from typing import NamedTuple

import numpy as np

from crmt.components.ranker.candidates import CASED, FOLDED
from crmt.jit.types import Mask, Records
from crmt.ontology.lexicon import EXACT
from crmt.text.abbreviations import SHORT
from crmt.text.batch import Batch
from crmt.text.tokens import GLUED
from crmt.text.words import CAPITALISED, CONTENT, HYPHEN, LOWER, UPPER, describe_words


class Vetoes(NamedTuple):
    """A trained ranker stores its own. The frequencies are levels, as `frequencies` has them."""

    least_long_form_coverage: float = 0.25
    everyday_frequency: int = 1
    common_alias_frequency: int = 2
    short_symbol: int = 3
    short_piece: int = 2

    def __call__(
        self, batch: Batch, spans: Records, candidates: Records, features: Records, *, genes: bool
    ) -> Mask:
        """Which candidates are ruled out, given each one's span and features."""
        is_defined = (features["other_form_name_fit"] > 0) | (features["other_form_memory_fit"] > 0)
        # "emergency room (ER)": the long form neither fits the concept nor looks like a mention.
        means_another = (features["role"] == SHORT) & (
            features["other_form_coverage"] < self.least_long_form_coverage
        )
        # A plain word is no symbol. Fish and flies have plain words as their genes' symbols.
        is_plain = (spans["end"] - spans["start"] == 1) & ~candidates["is_attested"]
        is_everyday = features["frequency"] >= self.everyday_frequency
        is_symbol = (features["name_fit"] > 0) & (features["name_fit"] < CASED)
        is_symbol &= features["name_is_lower"] == 0
        mistaken = is_symbol & np.isin(features["first_case"], (LOWER, CAPITALISED))
        mistaken &= is_everyday | (features["letters"] <= self.short_symbol)
        mistaken |= genes & is_everyday & (features["first_case"] == LOWER)
        is_foreign = (features["species_share"] == 0) & (features["has_prior_species"] == 0)
        mistaken |= genes & is_foreign & (features["first_case"] != UPPER)
        # What PubMed often writes, and no corpus took for this gene's alias, is something else.
        is_alias = genes & (features["scope"] < EXACT) & (features["memory_fit"] < FOLDED)
        is_alias &= features["own_frequency"] >= self.common_alias_frequency
        is_piece = _is_in_word(batch, spans) & (features["letters"] <= self.short_piece)
        doubted = means_another | (is_plain & mistaken) | is_alias
        vetoed: Mask = (doubted & ~is_defined) | is_piece | _follows_non(batch, spans)
        return vetoed


def _is_in_word(batch: Batch, spans: Records) -> Mask:
    """Whether letters go on before or after it, as they do after the "Na" of "NaCl"."""
    is_word = batch.tokens["kind"] == CONTENT
    is_word &= batch.words["case"][batch.tokens["word"]] >= LOWER
    is_inner = np.zeros(len(is_word) + 1, bool)
    is_inner[1:-1] = is_word[:-1] & is_word[1:] & (batch.tokens["gap"][1:] == GLUED)
    inside: Mask = is_inner[spans["start"]] | is_inner[spans["end"]]
    return inside


def _follows_non(batch: Batch, spans: Records) -> Mask:
    """Whether it is negated, as the end of "non-small cell lung cancer" is."""
    first, hyphen, word = (batch.tokens[(spans["start"] - n).clip(0)] for n in range(3))
    is_non = batch.words["folded"][word["word"]] == describe_words(["non"])["folded"][0]
    follows: Mask = is_non & (hyphen["kind"] == HYPHEN) & (first["gap"] == GLUED)
    return follows
