"""An ontology's names as Arrow columns: their plain spellings, and the concept of each target."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crmt.baselines.boguslav.translation.strings import bytes_of
from crmt.components.neural.arrays import digest_arrays
from crmt.document import Document
from crmt.errors import CrmtError
from crmt.jit.types import Ints
from crmt.ontology.index import Index
from crmt.text.spelling import fold

LONGEST = 80
"""Mentions and names are cut to this many characters."""


class Names(NamedTuple):
    texts: pa.Array
    concepts: Ints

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

    def plain(self) -> "Names":
        return self._replace(texts=plain(self.texts))

    def rows(self, numbers: Ints) -> "Names":
        return Names(self.texts.take(numbers), self.concepts[numbers])


def column(texts: Sequence[str]) -> pa.Array:
    """An Arrow array of the texts. A lone surrogate, which Arrow refuses, becomes `?`."""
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


def digest_of(index: Index) -> str:
    """A digest of what the targets are made from, which leaves out the index's lexicon."""
    names = Names.of(index)
    texts = [part for each in (index.concepts["id"], names.texts) for part in bytes_of(each)[::2]]
    return digest_arrays([*texts, names.concepts, index.traits["has_children"]])


def id_targets(index: Index) -> Names:
    return Names(index.concepts["id"], np.arange(len(index.traits), dtype=np.int32))


def name_targets(index: Index, names: Names, counts: Mapping[str, int]) -> Names:
    """Each distinct spelling of `names`, which are plain. `counts` are mentions in training.

    A name that several concepts have goes to the most mentioned. Failing that, it goes to one
    whose label has no qualifier such as "(mouse)", to the one whose label it is, or to a parent.
    """
    uses = np.zeros(len(index.traits), np.int64)
    for concept, count in counts.items():
        if (number := index.number_of(concept)) >= 0:
            uses[number] += count
    traits, concepts = index.traits, names.concepts
    is_synonym = np.arange(len(concepts)) >= len(traits)
    is_leaf, is_qualified = ~traits["has_children"][concepts], traits["is_qualified"][concepts]
    order = np.lexsort((is_leaf, is_synonym, is_qualified, -uses[concepts]))
    owned = _firsts(Names(joined(names.texts), concepts).rows(order))
    # A mentioned concept must stay within reach, even if others took all its names.
    nameless = id_targets(index).rows(np.setdiff1d(np.flatnonzero(uses), owned.concepts))
    texts = pa.concat_arrays([owned.texts, nameless.texts])
    return Names(texts, np.concatenate([owned.concepts, nameless.concepts]))


def nearest_targets(wordings: Iterable[str], concepts: Ints, targets: Names) -> list[str]:
    """For each plain wording, the most similar of its concept's targets."""
    wanted = targets.rows(np.flatnonzero(np.isin(targets.concepts, concepts)))
    choices: dict[int, list[str]] = defaultdict(list)
    for text, concept in zip(wanted.texts.to_pylist(), wanted.concepts.tolist(), strict=True):
        choices[concept].append(text)
    return [
        _nearest(wording.replace(" ", ""), choices[concept])
        for wording, concept in zip(wordings, concepts.tolist(), strict=True)
    ]


def _nearest(wording: str, choices: list[str]) -> str:
    return max(choices, key=lambda choice: SequenceMatcher(None, choice, wording).ratio())


def _firsts(names: Names) -> Names:
    """The first row of each text, but for the empty one."""
    order = pc.sort_indices(names.texts).to_numpy()
    texts = names.texts.take(order)
    before = pa.concat_arrays([pa.array([""]), texts])[:-1]
    return names.rows(np.sort(order[pc.not_equal(texts, before).to_numpy(zero_copy_only=False)]))
