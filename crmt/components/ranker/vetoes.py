"""Rules of language that rule a candidate out.

Annotated texts are chosen for their subject, so they have too few chance matches for the trees to
learn from: "odds" is no ODD, and "met" no gene.
"""

import re
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from crmt.components.ranker.candidates import CASED, FOLDED, STEMS
from crmt.jit.compiler import kernel
from crmt.jit.hashing import combine
from crmt.jit.tables import Table, find
from crmt.jit.types import Ints, Key, Mask, Records
from crmt.ontology.index import Index
from crmt.ontology.lexicon import EXACT, SPELLED
from crmt.text.abbreviations import SHORT
from crmt.text.batch import NO_TOKEN, Batch
from crmt.text.spelling import stem
from crmt.text.tokens import GLUED
from crmt.text.words import CAPITALISED, CONTENT, HYPHEN, LOWER, NUMBER, UPPER, describe_words

_ADJECTIVE = re.compile(r"(?:al|ic|ar|ary|ous|an|ive|ory|oid|ile|ly)s?$")
_VERB = re.compile(r"(?:ed|ing|ion|[^l]e|is|ity)s?$")
_PROCESS = re.compile(r"(?:ion|sis|ment|ing|age|[ae]nce|th|ism|ity|ure|process)s?\b", re.IGNORECASE)
# In a chemical's name the ending is the meaning.
_CHEMICAL = re.compile(r"(?:ate|ite|ide|[aey]ne|[ao]l|one)$")
_CITATION = re.compile(r",? \(?(?:19|20)\d\d[a-z]?[),;]| et\.? al\b| and colleagues")


class Vetoes(NamedTuple):
    """A trained ranker stores its own. The frequencies are levels, as `frequencies` has them."""

    symbols: bool = False
    """Whether its names are symbols, as those of genes are, which often mean other things."""
    least_long_form_coverage: float = 0.25
    everyday_frequency: int = 1
    common_alias_frequency: int = 2
    short_symbol: int = 3
    short_piece: int = 2
    sure_rival: float = 0.5


class Suspects:
    """Candidates, each with its span and features. Every rule gives those that it rules out."""

    def __init__(
        self,
        batch: Batch,
        index: Index,
        limits: Vetoes,
        spans: Records,
        candidates: Records,
        features: Records,
    ) -> None:
        self.batch, self.index, self.limits = batch, index, limits
        self.spans, self.candidates, self.features = spans, candidates, features
        self.starts, self.ends = spans["start"], spans["end"]
        self.is_one_word: Mask = self.ends - self.starts == 1
        self.is_new: Mask = ~candidates["is_attested"]

    def ruled_out(self) -> Mask:
        """A text that defines a name as the concept settles every doubt of its sense."""
        doubted = self.defined_otherwise() | self.plain_word() | self.other_word() | self.author()
        if self.limits.symbols:
            doubted |= self.common_alias() | self.better_explained()
        is_defined = self.features["other_form_name_fit"] + self.features["other_form_memory_fit"]
        vetoed: Mask = doubted & (is_defined == 0)
        return vetoed | self.miswritten()

    def miswritten(self) -> Mask:
        """Those that no definition can save, since the text there is not the name."""
        is_other = self.piece() | self.after_non()
        return is_other if self.limits.symbols else is_other | self.other_alphabet()

    def defined_otherwise(self) -> Mask:
        """The long form of "emergency room (ER)" does not even look like a mention.

        Genes are named after other things, so "retinoblastoma (Rb)" may still be one.
        """
        forms, features = self.batch.forms.take(self.starts), self.features
        is_short = (forms["role"] == SHORT) & (self.ends <= forms["end"])
        if self.limits.symbols:
            is_acronym = (features["first_case"] == UPPER) & (forms["end"] - self.starts == 1)
            is_short &= is_acronym | (features["name_fit"] < FOLDED)
        least = np.inf if self.index.is_partial else self.limits.least_long_form_coverage
        is_other: Mask = is_short & (features["other_form_coverage"] < least)
        return is_other

    def plain_word(self) -> Mask:
        """A word is no symbol. Fish and flies have plain words as their genes' symbols."""
        features, case = self.features, self.features["first_case"]
        before, after = self.batch.beside(self.starts, -1), self.batch.beside(self.starts, 1)
        # A capital says nothing at the start of a sentence, or in a title.
        is_due = (before["case"] == CAPITALISED) | (after["case"] == CAPITALISED)
        is_due |= before["kind"] == NO_TOKEN
        is_plain = (case == LOWER) | ((case == CAPITALISED) & is_due)
        is_short = (case == LOWER) & (features["letters"] <= self.limits.short_symbol)
        mistaken: Mask = (features["name_fit"] > 0) & (features["name_is_lower"] == 0)
        mistaken &= (is_plain & self._is_everyday) | (is_short & (features["name_fit"] < CASED))
        if self.limits.symbols:
            mistaken |= self._is_everyday & (case == LOWER)
            mistaken |= (features["is_foreign"] > 0) & (case != UPPER)
        else:
            # An ontology may list "Dopamine" beside "dopamine".
            rows = np.flatnonzero(mistaken & (features["name_fit"] == CASED))
            mistaken[rows] = [not label.islower() for label in self._labels(rows)]
        mistaken &= self.is_one_word & self.is_new
        return mistaken

    def other_word(self) -> Mask:
        """A shared stem joins a noun to its adjective, or a process to its verb, and no more:
        "vaccine" is not vaccinia, nor "rating" a rat."""
        is_other: Mask = self.is_one_word & (self.candidates["fit"] == STEMS)
        # A genus has no adjective: "digital" is not of Digitalis.
        is_proper = (self.features["name_is_lower"] == 0) & (self.features["memory_fit"] == 0)
        is_proper &= self.features["first_case"] == LOWER
        rows = np.flatnonzero(is_other)
        words = self._texts(self.starts[rows])
        for row, word, label in zip(rows, words, self._labels(rows), strict=True):
            is_adjective = bool(_ADJECTIVE.search(word))
            is_related = is_adjective and len(label) > 3
            # A short stem that only a synonym has is chance: "corneal" is not of a corn.
            is_related &= len(stem(word)) > 4 or label.lower().startswith(word[:3])
            is_related |= bool(_VERB.search(word) and _PROCESS.search(label))
            is_other[row] = (
                (self._is_everyday[row] and not is_related)
                or bool(_CHEMICAL.search(label) and (is_adjective or _CHEMICAL.search(word)))
                or is_proper[row]
            )
        return is_other

    def author(self) -> Mask:
        """A name that the document cites: "(Rao, 2001)"."""
        is_name: Mask = (
            self.is_one_word & self.is_new & (self.features["first_case"] == CAPITALISED)
        )
        tokens, cited = self._token(self.starts), set()
        names = tokens[is_name][["document", "word", "end"]].tolist()
        for document, word, end in names:
            if _CITATION.match(self.batch.text, end):
                cited.add((document, word))
        is_name[is_name] = [name[:2] in cited for name in names]
        return is_name

    def common_alias(self) -> Mask:
        """What PubMed often writes, and no corpus took for this gene's alias, is something else."""
        features = self.features
        is_alias: Mask = (features["scope"] < EXACT) & (features["memory_fit"] < FOLDED)
        is_alias &= features["words"] <= 2
        is_alias &= features["own_frequency"] >= self.limits.common_alias_frequency
        return is_alias

    def better_explained(self) -> Mask:
        """Another set has it, and it is not this gene's symbol to the letter: "CCl4", "LSD"."""
        is_own = (self.features["name_fit"] == CASED) & (self.features["scope"] > EXACT)
        is_taken: Mask = self.features["other_set"] >= self.limits.sure_rival
        is_taken &= self.is_new & ~is_own & (self.features["words"] <= 2)
        return is_taken

    def piece(self) -> Mask:
        """The name goes on: the "Na" of "NaCl", or the "SARS" of "SARS-CoV-2"."""
        is_cut = self._letters_meet(self.starts, 0) | self._letters_meet(self.ends - 1, 1)
        is_cut &= self.features["letters"] <= self.limits.short_piece
        last, hyphen, after = (self.batch.beside(self.ends - 1, n) for n in range(3))
        goes_on = (hyphen["kind"] == HYPHEN) & (hyphen["gap"] == GLUED) & (after["gap"] == GLUED)
        goes_on &= (last["case"] >= CAPITALISED) & (self.features["first_case"] == UPPER)
        goes_on &= (after["case"] != LOWER) & (after["kind"] <= NUMBER)
        # Two names that are joined, as in "JAK-STAT", both count.
        is_cut |= goes_on & self.is_new & ~np.isin(self.ends + 1, self.starts, kind="table")
        return is_cut

    def after_non(self) -> Mask:
        """It is negated, as the end of "non-small cell lung cancer" is."""
        first, hyphen, word = (self.batch.beside(self.starts, -n) for n in range(3))
        follows: Mask = self.batch.words["folded"][word["word"]] == _folded("non")
        follows &= (word["kind"] == CONTENT) & (hyphen["kind"] == HYPHEN) & (first["gap"] == GLUED)
        return follows

    def other_alphabet(self) -> Mask:
        """A symbol's "β" may be written "B", but a "β-cell" is no B cell while it is another."""
        is_other: Mask = (self.features["words"] == 2) & (self.candidates["fit"] >= STEMS)
        word = self.batch.words.take(self._token(self.starts)["word"])
        is_other &= (word["length"] == 1) | (word["folded"] != word["loose"])
        rows = np.flatnonzero(is_other)
        first, last = (self._token(at[rows])["word"] for at in (self.starts, self.ends - 1))
        concepts = self.candidates["concept"][rows]
        is_other[rows] = _spelled_otherwise(
            self.batch.words, first, last, concepts, self.index.names
        )
        is_other &= self.features["memory_fit"] < FOLDED
        return is_other

    @cached_property
    def _is_everyday(self) -> Mask:
        is_everyday: Mask = self.features["frequency"] >= self.limits.everyday_frequency
        return is_everyday

    def _token(self, positions: Ints) -> Records:
        return self.batch.tokens.take(positions)

    def _labels(self, rows: Ints) -> list[str]:
        labels = self.index.concepts["label"].take(self.candidates["concept"][rows])
        return list(labels.to_pylist())

    def _texts(self, positions: Ints) -> list[str]:
        bounds = self._token(positions)[["start", "end"]].tolist()
        return [self.batch.text[start:end].lower() for start, end in bounds]

    def _letters_meet(self, positions: Ints, offset: int) -> Mask:
        """Whether the token at that offset is letters that go on from letters."""
        before, token = (self.batch.beside(positions, n) for n in (offset - 1, offset))
        meet: Mask = token["gap"] == GLUED
        for each in (before, token):
            meet &= (each["kind"] == CONTENT) & (each["case"] >= LOWER)
        return meet


@kernel
def _spelled_otherwise(
    words: Records, first: Ints, last: Ints, concepts: Ints, names: Table
) -> Mask:
    """Whether only other concepts have a name of this very letter and this word."""
    is_other = np.zeros(len(concepts), np.bool_)
    for k in range(len(concepts)):
        word = words[last[k]]
        spelling = words[first[k]]["folded"] * word["loose_power"] + word["loose"]
        start, end = find(names, combine(spelling, SPELLED))
        is_name = is_own = False
        for entry in names.entries[start:end]:
            is_name |= not entry["is_loose"]
            is_own |= not entry["is_loose"] and entry["concept"] == concepts[k]
        is_other[k] = is_name and not is_own
    return is_other


@cache
def _folded(word: str) -> Key:
    return np.uint64(describe_words([word])["folded"][0])
