"""What a text is about, as the sum of its words' vectors from latent semantic analysis."""

from collections.abc import Sequence

import numpy as np

from crmt.jit.compiler import kernel
from crmt.jit.tables import Table, find, make_table
from crmt.jit.types import Floats, Records
from crmt.text.batch import Batch
from crmt.text.words import CONTENT

DIMENSIONS = 32
_VECTOR = np.dtype([("key", "u8"), ("vector", "i1", (DIMENSIONS,))])
_FEWEST_TEXTS = 6


def learn_vectors(texts: Sequence[str]) -> Table:
    """For each stem: the mean direction of the texts that use it, longer the rarer it is."""
    from scipy.sparse import csr_array
    from sklearn.decomposition import TruncatedSVD
    from sklearn.preprocessing import normalize

    batch = Batch(texts)
    terms = batch.tokens[np.unique(batch.terms, return_index=True)[1]]
    terms = terms[(terms["kind"] == CONTENT) & (batch.words["length"][terms["word"]] > 2)]
    stems = batch.words["stem"][terms["word"]]
    keys, columns, counts = np.unique(stems, return_inverse=True, return_counts=True)
    is_common = counts >= _FEWEST_TEXTS
    uses = csr_array((np.ones(len(terms)), (terms["document"], columns)))[:, is_common]
    rarity = np.log(len(texts) / counts[is_common])
    analysis = TruncatedSVD(DIMENSIONS + 1, random_state=0)
    # The first component is what all texts share.
    subjects = normalize(analysis.fit_transform(normalize(uses * rarity))[:, 1:])
    vectors = normalize(uses.T @ (subjects - subjects.mean(0))) * rarity[:, None]
    entries = np.empty(len(vectors), _VECTOR)
    entries["key"], entries["vector"] = keys[is_common], np.rint(127 * vectors / rarity.max())
    return make_table(entries)


class Subjects:
    """The vectors of a batch's words, and of its texts."""

    def __init__(self, batch: Batch, vectors: Table) -> None:
        self.words = _word_vectors(batch.words, vectors)
        self.texts = _text_vectors(batch.tokens, self.words, len(batch))


@kernel
def _word_vectors(words: Records, table: Table) -> Floats:
    vectors = np.zeros((len(words), DIMENSIONS), np.float32)
    for w in range(len(words)):
        first, last = find(table, words[w]["stem"])
        if first < last:
            stored = table.entries[first]["vector"]
            for d in range(DIMENSIONS):
                vectors[w, d] = stored[d]
    return vectors


@kernel
def _text_vectors(tokens: Records, vectors: Floats, count: int) -> Floats:
    """A word counts once in a text, however often it is used."""
    sums = np.zeros((count, DIMENSIONS), np.float32)
    last_used = np.full(len(vectors), -1, np.int32)
    for token in tokens:
        w, text = token["word"], token["document"]
        if last_used[w] != text:
            last_used[w] = text
            for d in range(DIMENSIONS):
                sums[text, d] += vectors[w, d]
    return sums
