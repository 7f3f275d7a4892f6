"""What a ranker does in place of a CRF and of counts, for names that no corpus taught it."""

import re

import numpy as np

from crmt.components.matches import MatchLimits, familiarity
from crmt.components.ranker.candidates import CASED, LOOSE, MISSING
from crmt.jit.tables import Table
from crmt.jit.types import Floats, Ints, Mask, Records
from crmt.ontology.lexicon import DERIVED, EXACT
from crmt.text.abbreviations import SHORT
from crmt.text.batch import NO_TOKEN, Batch
from crmt.text.tokens import GLUED
from crmt.text.words import HYPHEN, LOWER, UPPER

_ENDINGS = re.compile(r"(al|ic|ar|ary|ous|ive|ant|ent|ile)$|(ed|ing)$|([^siu]s)$")
_SHORTEST_PLAIN_NAME = 3
_SHORTEST_TERM = 7
_LEAST_SYMBOL = 4


def describe_words(batch: Batch, spans: Records, names: Table, features: Records) -> None:
    """Fill in what a CRF would know of each span's words."""
    last = batch.tokens[spans["end"] - 1]
    uses, endings, _ = familiarity(batch.words, names, MatchLimits()).T
    features["head_endings"], features["head_uses"] = endings[last["word"]], uses[last["word"]]
    for side, token, own, counts in (
        ("before", batch.beside(spans["start"], -1), "uses_before", uses),
        ("after", batch.beside(spans["end"] - 1, 1), "endings_after", endings),
    ):
        is_near = token["kind"] != NO_TOKEN
        features[own] = counts[token["word"]] * is_near
        features[f"kind_{side}"] = np.where(is_near, token["kind"], -1)
    _, firsts, numbers = np.unique(last["word"], return_index=True, return_inverse=True)
    words = (batch.text[start:end] for start, end in last[firsts][["start", "end"]].tolist())
    found = map(_ENDINGS.search, words)
    features["ending"] = np.array([each.lastindex if each else 0 for each in found], int)[numbers]


def trust_names(
    candidates: Records, features: Records, is_root: Mask, scores: Floats, floor: float
) -> Floats:
    """Scores that do not hold it against a name that it is common, or that it is shared.

    In other ontologies a common word was mostly a chance match, but this one may be about mice or
    tumours. And the trees cannot choose among the taxa called "mouse", though one of them is meant.
    """
    spans = candidates["span"]
    totals, best = np.bincount(spans, scores), np.zeros(spans.max(initial=0) + 1)
    np.maximum.at(best, spans, scores)
    pooled = np.minimum(scores * (totals[spans] / np.maximum(best[spans], 1e-9)), 1)
    is_plain = _is_whole_name(features) & (features["scope"] >= EXACT) & ~is_root
    is_plain &= (features["name_is_lower"] > 0) & (features["first_case"] != UPPER)
    is_plain &= features["letters"] >= _SHORTEST_PLAIN_NAME
    pooled *= features["is_ragged"] == 0
    trusted: Floats = np.where(is_plain, floor + (1 - floor) * pooled, pooled).round(4)
    return trusted


def unseen_names(batch: Batch, spans: Records, features: Records, *, symbols: bool) -> Ints:
    """The candidates that spell out a name which the corpus never had, and hardly by chance.

    The trees doubt these, as a corpus's annotators passed over many. On another subject they are
    most of what there is to find: "nitrate", "PD-L1".
    """
    numbers = np.flatnonzero((features["name_fit"] >= LOOSE) & (features["spelling_weight"] == 0))
    own, spans = features.take(numbers), spans.take(numbers)
    is_cased, is_unknown = own["name_fit"] == CASED, own["stems_weight"] == 0
    has_parts = (own["words"] > 1) & (own["letters"] >= _LEAST_SYMBOL)
    if symbols:
        # A symbol of several parts, or with the "c-" of a proto-oncogene, is no other acronym.
        word, hyphen = (batch.beside(spans["start"], n) for n in (-2, -1))
        has_prefix = (word["length"] == 1) & (word["case"] == LOWER) & (hyphen["gap"] == GLUED)
        has_prefix &= (hyphen["kind"] == HYPHEN) & (own["first_case"] != LOWER)
        is_term = ((has_parts & (is_unknown | is_cased)) | has_prefix) & (own["scope"] >= EXACT)
    else:
        is_rare = (own["frequency"] == 0) & is_cased & (own["letters"] >= _SHORTEST_PLAIN_NAME)
        is_term = (own["letters"] >= _SHORTEST_TERM) | is_rare
        is_term &= ((own["name_is_lower"] > 0) & (own["first_case"] != UPPER)) | has_parts
        is_term &= is_unknown & ((own["scope"] > DERIVED) | (own["rivals"] == 0))
    # The short form is a name, and the text's long form is most of another.
    is_term |= (own["role"] == SHORT) & is_cased & (own["other_form_name_fit"] >= MISSING)
    unseen: Ints = numbers[is_term & _is_whole_name(own)]
    return unseen


def _is_whole_name(features: Records) -> Mask:
    is_whole: Mask = features["name_fit"] >= LOOSE
    for fault in ("glue", "is_trimmed", "is_ragged", "gap_size", "longer_name"):
        is_whole &= features[fault] == 0
    return is_whole
