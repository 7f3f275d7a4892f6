"""An ontology's names as Arrow columns, and the plain spelling that the network gets of them."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crmt.document import Document
from crmt.errors import CrmtError
from crmt.jit.types import Array
from crmt.ontology.index import Index
from crmt.text.spelling import fold

LONGEST = 80
"""Mentions and names are cut to this many characters."""


class Names(NamedTuple):
    texts: pa.Array
    concepts: Array

    @classmethod
    def of(cls, index: Index) -> Self:
        """Every label, so that the first rows are the concepts in order; then every synonym."""
        labels, synonyms = index.concepts["label"], index.concepts["synonyms"]
        owners = [np.arange(len(labels)), pc.list_parent_indices(synonyms).to_numpy()]
        texts = pa.concat_arrays([labels, synonyms.flatten()])
        return cls(texts, np.concatenate(owners).astype(np.int32))

    @classmethod
    def mentioned(cls, documents: Sequence[Document], index: Index) -> Self:
        """The wording of every mention whose concept the index has."""
        mentions = [mention for document in documents for mention in document.mentions]
        numbers = {each: index.number_of(each) for each in {one.concept for one in mentions}}
        known = [mention for mention in mentions if numbers[mention.concept] >= 0]
        if not known:
            raise CrmtError(
                "the ontology has none of the corpus's concepts. Check that they match."
            )
        concepts = np.array([numbers[mention.concept] for mention in known], np.int32)
        return cls(column([mention.text for mention in known]), concepts)

    def rows(self, numbers: Array) -> "Names":
        return Names(self.texts.take(numbers), self.concepts[numbers])


def column(texts: Sequence[str]) -> pa.Array:
    """Half a surrogate pair, which Arrow refuses, becomes a question mark."""
    return pa.array([text.encode(errors="replace") for text in texts], pa.binary()).cast("string")


def shortened(texts: pa.Array) -> pa.Array:
    return pc.utf8_slice_codeunits(texts, 0, LONGEST)


def plain(texts: pa.Array) -> pa.Array:
    """Folded words with one space between them. Of punctuation, only a charge's plus stays."""
    texts = shortened(texts)
    is_special = pc.invert(pc.string_is_ascii(texts))
    folded = [" ".join(map(fold, text.split())) for text in texts.filter(is_special).to_pylist()]
    texts = pc.replace_with_mask(pc.ascii_lower(texts), is_special, pa.array(folded, pa.string()))
    return pc.ascii_trim(pc.replace_substring_regex(texts, r"[^\pL\pN+]+", " "), " ")


def joined(texts: pa.Array) -> pa.Array:
    """Plain texts without their spaces, so that Pax-6 and Pax6 are one name."""
    return pc.replace_substring(texts, " ", "")
