"""How much memory the training of a set will take, estimated before its ontology is read."""

from collections.abc import Sequence
from functools import cached_property

from crmt.corpora.corpus import Corpus
from crmt.ontology.reading import estimate_names
from crmt.recipes.recipe import Recipe

_MIB = 2**20
# docs/cluster.md compares what these give with the peaks on CRAFT's sets.
_LIBRARIES = 400 * _MIB
_TORCH = 700 * _MIB
_READING_A_NAME = 1900
_KEEPING_A_NAME = 900
_LEARNING_A_CHARACTER = 200


class MemoryEstimates:
    def __init__(self, corpus: Corpus, ids: Sequence[str]) -> None:
        self._corpus, self._ids = corpus, ids
        self._names: dict[str, int] = {}

    def of(self, recipe: Recipe, set_name: str) -> int:
        """The peak, in bytes. Most of the ontology is freed before learning starts."""
        if set_name not in self._names:
            self._names[set_name] = sum(
                map(estimate_names, self._corpus.vocabulary(set_name).files)
            )
        names = self._names[set_name]
        learning = names * _KEEPING_A_NAME + self._characters * _LEARNING_A_CHARACTER
        own = sum(section.training_memory(names) for section in recipe.sections)
        learning += own or _TORCH * recipe.is_neural
        return _LIBRARIES + max(names * _READING_A_NAME, learning)

    @cached_property
    def _characters(self) -> int:
        """The length of the texts, which are the same for all sets of a corpus."""
        documents = self._corpus.documents(next(iter(self._names)), self._ids)
        return sum(len(document.text) for document in documents)
