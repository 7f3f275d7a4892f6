"""Which species a document's wording suggests: "knockout" and "embryonic" speak for the mouse."""

import numpy as np

from crmt.jit.types import Floats, Ints, Keys, Records
from crmt.text.batch import Batch

_LEAST_DOCUMENTS = 4
_REGULARISATION = 0.3
FOLDS = 5


def fit_topics(batch: Batch, shares: Floats) -> tuple[Records, Floats]:
    """A weight for each stem and species, sorted by key, from each document's share of each
    species among its genes. Also each document's scores by weights that did not see it."""
    from scipy.sparse import csr_array
    from sklearn.linear_model import Ridge

    documents, words, values = _terms(batch)
    stems = batch.words["stem"][words]
    keys, counts = np.unique(stems, return_counts=True)
    weights = np.zeros(np.count_nonzero(counts >= _LEAST_DOCUMENTS), _weight(shares.shape[1]))
    weights["key"] = keys[counts >= _LEAST_DOCUMENTS]
    held_out = np.zeros(shares.shape)
    known, columns = _columns(weights, stems)
    if not len(weights):
        return weights, held_out
    rows = csr_array((values[known], (documents[known], columns)), (len(batch), len(weights)))
    folds = np.arange(len(batch)) % FOLDS
    for fold in range(FOLDS + 1):
        seen = np.flatnonzero((shares.sum(1) > 0) & (folds != fold))
        if len(seen):
            ridge = Ridge(_REGULARISATION, fit_intercept=False, solver="lsqr")
            weights["weights"] = (
                ridge.fit(rows[seen], shares[seen]).coef_.reshape(-1, len(weights)).T
            )
            held_out[folds == fold] = (rows @ weights["weights"])[folds == fold]
    return weights, held_out


def topic_scores(batch: Batch, weights: Records) -> Floats:
    """For each document, the expected share of each species among its genes."""
    documents, words, values = _terms(batch)
    # A row for each distinct word, which is far fewer to look up.
    known, columns = _columns(weights, batch.words["stem"])
    by_word = np.zeros((weights["weights"].shape[1], len(batch.words)))
    by_word[:, known] = weights["weights"][columns].T
    return np.stack([np.bincount(documents, values * own[words], len(batch)) for own in by_word], 1)


def _weight(species: int) -> np.dtype[np.void]:
    return np.dtype([("key", "u8"), ("weights", "f4", (species,))])


def _terms(batch: Batch) -> tuple[Ints, Ints, Floats]:
    """A word for each of a document's distinct stems, as a vector of length one."""
    firsts = np.flatnonzero(np.diff(np.maximum.accumulate(batch.terms), prepend=-1))
    documents = batch.tokens["document"][firsts]
    return (
        documents,
        batch.tokens["word"][firsts],
        (np.bincount(documents).clip(1) ** -0.5)[documents],
    )


def _columns(weights: Records, stems: Keys) -> tuple[Ints, Ints]:
    """Which stems have weights, and where those are."""
    keys = np.append(weights["key"], np.uint64(0))
    places = np.searchsorted(keys[:-1], stems)
    known = np.flatnonzero(keys[places] == stems)
    return known, places[known]
