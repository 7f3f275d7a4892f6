"""The species of a vocabulary's genes, and where a batch mentions each."""

from collections.abc import Mapping
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crmt.components.stored import StoredPart, save_record
from crmt.jit.hashing import NO_KEY, key_of
from crmt.jit.types import Floats, Ints, Keys, Records
from crmt.ontology.index import Index
from crmt.sets import Species
from crmt.text.batch import MARK, Batch

PRIOR = 0


class Taxa:
    """Species are numbered: first those of the set's rules, then the vocabulary's others.

    Genes whose symbols differ only in letter case are taken for orthologues. The first of each
    such group stands for it until a mention is given its species.
    """

    def __init__(self, species: Mapping[str, Species], index: Index) -> None:
        self.species = species
        taxa = index.column("taxon")
        self.ids = list(dict.fromkeys([*species, *pc.unique(taxa).to_pylist()]))
        self.of_gene: Ints = pc.index_in(taxa, pa.array(self.ids)).to_numpy()
        self.has_genes = np.bincount(self.of_gene, minlength=len(self.ids)) > 0
        self._symbols = pc.utf8_lower(index.concepts["label"]).dictionary_encode()
        self._group_of: Ints = self._symbols.indices.to_numpy()
        self._members = np.argsort(self._group_of, kind="stable").astype(np.int32)
        self._starts = np.append(0, np.bincount(self._group_of).cumsum())
        self.first_orthologue: Ints = self._members[self._starts[self._group_of]]
        # Filled as they are needed.
        self._symbol_keys = np.zeros(len(self._symbols.dictionary), np.uint64)
        stand_ins = {other: own for own, rules in species.items() for other in rules.also}
        stand_ins |= {own: own for own in self.ids}
        self._numbers = {int(key_of(each)): self.ids.index(own) for each, own in stand_ins.items()}

    def save(self, folder: Path) -> None:
        save_record(folder, "taxa", {name: own.model_dump() for name, own in self.species.items()})

    @classmethod
    def load(cls, part: StoredPart) -> Self | None:
        species = {name: Species(**own) for name, own in part.record("taxa").items()}
        return cls(species, part.index) if species else None

    def symbol_keys(self, genes: Ints) -> Keys:
        """The same for orthologues, whichever species the vocabulary has."""
        groups = self._group_of[genes]
        if len(new := np.unique(groups[self._symbol_keys[groups] == NO_KEY])):
            symbols = self._symbols.dictionary.take(new).to_pylist()
            self._symbol_keys[new] = [key_of(symbol) for symbol in symbols]
        return self._symbol_keys.take(groups)

    def orthologues(self, genes: Ints) -> tuple[Ints, Ints]:
        """Pairs of a position in `genes` and a member of that gene's group."""
        groups = self._group_of[genes]
        sizes = self._starts[groups + 1] - self._starts[groups]
        owners = np.arange(len(genes)).repeat(sizes)
        places = np.arange(len(owners)) + (self._starts[groups + 1] - sizes.cumsum())[owners]
        return owners, self._members[places]

    def mentions(self, batch: Batch) -> tuple[Records, Ints]:
        """The batch's mentions of these species in text order, and the number of each one's."""
        marks = np.concatenate([np.empty(0, MARK), *batch.mentions.values()])
        marks = marks.take(np.argsort(marks["start"], kind="stable"))
        numbers = np.array([self._numbers.get(key, -1) for key in marks["concept"].tolist()], int)
        return marks.compress(numbers >= 0), numbers[numbers >= 0]

    def counts(self, batch: Batch) -> Floats:
        """How often each document mentions each species."""
        marks, numbers = self.mentions(batch)
        counts = np.zeros((len(batch), len(self.ids)), np.float32)
        np.add.at(counts, (batch.tokens["document"][marks["start"]], numbers), 1)
        return counts
