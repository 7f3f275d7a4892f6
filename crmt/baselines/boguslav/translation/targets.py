"""What the network may spell, and the one concept that each spelling leads to."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Mapping
from difflib import SequenceMatcher

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crmt.baselines.boguslav.translation.names import Names, joined, plain
from crmt.baselines.boguslav.translation.strings import bytes_of
from crmt.jit.types import Array
from crmt.ontology.index import Index


def digest_of(index: Index) -> str:
    """It changes with whatever the targets are made from, but not with the index's lexicon."""
    names, digest = Names.of(index), hashlib.sha256()
    for texts in (index.concepts["id"], names.texts):
        content, _, lengths = bytes_of(texts)
        digest.update(content.data)
        digest.update(lengths.data)
    digest.update(names.concepts.data)
    digest.update(index.traits["has_children"].tobytes())
    return digest.hexdigest()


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


def nearest_targets(wordings: Iterable[str], concepts: Array, targets: Names) -> list[str]:
    """For each plain wording, the likest of its concept's targets."""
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


def plain_names(index: Index) -> Names:
    names = Names.of(index)
    return names._replace(texts=plain(names.texts))
