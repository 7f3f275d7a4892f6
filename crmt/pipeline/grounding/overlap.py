"""The names that share most of a text's words, for a text that is no name as it stands."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from crmt.jit.types import Ints, Keys, Mask
from crmt.ontology.index import Index
from crmt.pipeline.grounding.evidence import Scores
from crmt.text.tokens import tokenise

MOST_NAMES = 250_000
"""Larger vocabularies are of systematic names, where most of the words are not enough."""
_AT_ONCE = 200
_LEAST = 0.5
_LEAST_SHARED = 0.52
_TOO_SPECIFIC = 0.8
_UNSHARED = 0.6


def count_names(index: Index) -> int:
    return len(index.concepts) + len(index.concepts["synonyms"].values)


class Overlap:
    """Tversky similarity of stems, each weighted by how rare it is among the names."""

    def __init__(self, index: Index) -> None:
        labels, synonyms = index.concepts["label"], index.concepts["synonyms"]
        self._concepts = np.append(np.arange(len(labels)), pc.list_parent_indices(synonyms))
        names, stems = _stems(pa.concat_arrays([labels, synonyms.flatten()]).to_pylist())
        self._stems, columns = np.unique(stems, return_inverse=True)
        self._weights = np.log(1 + len(self._concepts) / np.bincount(columns))
        self._totals = np.bincount(names, self._weights[columns], len(self._concepts))
        shape = len(self._stems), len(self._concepts)
        self._names = sparse.csr_array((self._weights[columns], (columns, names)), shape)

    def search(self, texts: Sequence[str]) -> tuple[Scores, Mask]:
        """Each text's similarity to the close names, and which of those have all of its words."""
        rows, stems = _stems(texts)
        columns = self._stems.searchsorted(stems).clip(max=len(self._stems) - 1)
        is_known = self._stems[columns] == stems
        weights = np.where(is_known, self._weights[columns], self._weights.max())
        totals = np.bincount(rows, weights, len(texts))
        cells = np.ones(is_known.sum()), (rows[is_known], columns[is_known])
        queries = sparse.csr_array(cells, (len(texts), len(self._stems)))
        parts = []
        for start in range(0, len(texts), _AT_ONCE):
            found = (queries[start : start + _AT_ONCE] @ self._names).tocoo()
            text, name, shared = found.row + start, found.col, found.data
            unshared = totals[text] + self._totals[name] - 2 * shared
            scores = shared / (shared + _UNSHARED * unshared)
            kept = (scores >= _LEAST) & (shared >= _LEAST_SHARED * totals[text])
            has_all = shared[kept] >= totals[text[kept]] * 0.999
            parts.append((text[kept], self._concepts[name[kept]], scores[kept], has_all))
        numbers, concepts, scores, has_all = map(np.concatenate, zip(*parts, strict=True))
        return Scores(numbers, concepts, scores), has_all


def prefer_general(found: Scores, has_all: Mask, index: Index) -> None:
    """Where a concept and its parent both have all of a text's words, put the parent first.

    "CD8+ T cell" is nearer by its words to several kinds of that cell than to the cell itself.
    """
    rows = np.flatnonzero(has_all)
    concepts = index.concepts.select(["id", "parents"]).take(found.concepts[rows]).to_pylist()
    own = list(zip(found.names[rows].tolist(), concepts, strict=True))
    by_id = {(name, each["id"]): at for at, (name, each) in enumerate(own)}
    above = [[by_id[n, p] for p in each["parents"] if (n, p) in by_id] for n, each in own]
    for at, row in enumerate(rows):
        seen = {at}
        while above[at] and above[at][0] not in seen:
            seen.add(at := above[at][0])
        if rows[at] != row:
            found.scores[rows[at]] = max(found.scores[rows[at]], found.scores[row])
            found.scores[row] = round(found.scores[row] * _TOO_SPECIFIC, 4)


def _stems(texts: Sequence[str]) -> tuple[Ints, Keys]:
    """The number of a text and a stem, for each distinct stem of each text."""
    tokens, words, _ = tokenise(texts).arrays
    numbers, stems = tokens["document"], words["bag"][tokens["word"]]
    order = np.lexsort((stems, numbers))
    numbers, stems = numbers[order], stems[order]
    is_new = (stems != 0) & ((stems != np.roll(stems, 1)) | (np.diff(numbers, prepend=-1) != 0))
    return numbers[is_new], stems[is_new]
