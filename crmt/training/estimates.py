"""How much memory the training of a set will take, estimated before its ontology is read."""

from collections.abc import Sequence
from functools import cached_property

from crmt.baselines.boguslav.translation.cost import estimate_memory
from crmt.baselines.boguslav.translation.settings import TranslationSettings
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
_CHARACTERS_A_NAME = 35


class MemoryEstimates:
    def __init__(self, corpus: Corpus, ids: Sequence[str]) -> None:
        self._corpus, self._ids = corpus, ids
        self._names: dict[str, int] = {}

    def of(self, recipe: Recipe, set_name: str) -> int:
        """In bytes. Most of the ontology has been freed by the time that learning starts."""
        if set_name not in self._names:
            self._names[set_name] = sum(
                map(estimate_names, self._corpus.vocabulary(set_name).files)
            )
        names = self._names[set_name]
        learning = names * _KEEPING_A_NAME + self._characters * _LEARNING_A_CHARACTER
        if isinstance(recipe.linker, TranslationSettings):
            learning += estimate_memory(recipe.linker, names, names * _CHARACTERS_A_NAME)
        elif recipe.is_neural:
            learning += _TORCH
        return _LIBRARIES + max(names * _READING_A_NAME, learning)

    @cached_property
    def _characters(self) -> int:
        """All sets of a corpus have the same texts."""
        documents = self._corpus.documents(next(iter(self._names)), self._ids)
        return sum(len(document.text) for document in documents)
