"""The stage that gives each gene mention its species, from the whole document.

Trees score each species that has the gene. One that the text mentions and the vocabulary lacks
competes too, and if it wins, the mention gets no link in place of another species' gene.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from crmt.components.ranker.candidates import CASED, LOOSE, NAME, OTHER_NAME, find_candidates
from crmt.components.ranker.forest import add_forest, renumbered
from crmt.components.ranker.settings import Limits, RankerSettings
from crmt.components.spans import LinkedSpans, candidate_spans, gold_spans
from crmt.components.stored import StoredPart, positions, save_record
from crmt.components.taxa import PRIOR, Taxa
from crmt.components.training_set import TrainingSet
from crmt.document import NO_ID
from crmt.jit.types import Array, Floats, Ints, Mask, Records
from crmt.ontology.index import Index
from crmt.ontology.memory import Lexicons
from crmt.stages.topics import fit_topics, topic_scores
from crmt.storage.arrays import load_array, save_array
from crmt.text.batch import Batch
from crmt.text.tokens import GLUED
from crmt.text.words import describe_words

# Of a mention and a species, with the sign of each one's effect. None names a species, so what is
# learned from mice holds for rats.
FEATURES = {
    "is_prior": 0,
    "count": 1,  # the document's mentions of the species
    "share": 1,  # their share of all its species mentions
    "others": -1,  # its mentions of species that are neither this nor the prior
    "in_title": 1,  # their share in the first sentence
    "in_sentence": 1,  # their share in this sentence
    "is_first": 1,  # whether it is the document's first species
    "is_latest": 1,  # whether it is the last one before the mention
    "tokens_since": -1,  # since it was last mentioned
    "tokens_until": -1,  # until it is next mentioned
    "has_prefix": 1,  # whether the symbol starts with the species' letters, as hTERT does
    "other_prefix": -1,  # or with another's
    "is_orthologue": 1,  # whether its gene is of the linked group, and does not just share a name
    "fit_lead": 1,  # how closely the text fits its gene's own names, less the best of the others
    "has_case": 1,  # whether it fits one in letter case too
    "first_case": 0,  # the letter case of the mention's first word
    "document_case": 1,  # the share of the document's genes that fit its names in letter case
    "document_genes": 1,  # the share of them that it has
    "document_cues": 1,  # whether its letters or name stand right before this gene anywhere
    "document_lead": 1,  # the share of them that fit its names better than the others' on average
    "topic": 1,  # the share of its genes in training documents that are worded like this one
    "topic_lead": 1,  # that, less the best of the other species'
    "is_lacking": 0,  # whether the vocabulary lacks its gene
}
_LIMITS = Limits(most_candidates=200, least_probability_to_guess=np.inf)
_SETTINGS = RankerSettings(name="ranker", trees=200)
_FAR = 200
_ADJACENT = 2
_NONE = -1


class _Options(NamedTuple):
    """A row for each mention, and a column for each species."""

    genes: Ints
    is_open: Mask
    features: Floats


@dataclass(frozen=True)
class SpeciesStage:
    taxa: Taxa
    trees: Records
    topics: Records
    threshold: float = 0.2

    @classmethod
    def fit(cls, data: TrainingSet, seed: int) -> Self:
        from crmt.components.ranker.boosting import boost

        taxa = Taxa(data.rules.species, data.index)
        spans, ids = gold_spans(data.batch, data.documents)
        gold = np.array([data.index.number_of(each) for each in ids], np.int32)
        linked = np.array([each != NO_ID for each in ids], bool)
        spans, gold = candidate_spans(spans[linked]), gold[linked]
        options = _options(data.batch, spans, gold, taxa, data.index, data.lexicons)
        is_right = options.is_open & (options.genes == gold[:, None])
        is_example = options.is_open & is_right.any(1, keepdims=True)
        documents = data.batch.tokens["document"][spans["start"]].astype(np.int64)
        shares = np.zeros((len(data.batch), len(taxa.species)))
        np.add.at(shares, documents, is_right[:, : len(taxa.species)])
        topics, held_out = fit_topics(data.batch, shares / shares.sum(1, keepdims=True).clip(1))
        _enter_topics(options, held_out[documents])
        _, numbers, repeats = np.unique(documents << 32 | gold + 1, False, True, True)
        weights = np.broadcast_to(repeats[numbers, None] ** -0.5, is_right.shape)
        rows, labels = options.features[is_example], is_right[is_example].astype(np.float32)
        signs = list(FEATURES.values())
        return cls(taxa, boost(rows, labels, weights[is_example], signs, _SETTINGS, seed), topics)

    def choose(
        self, batch: Batch, found: LinkedSpans, index: Index, lexicons: Lexicons
    ) -> LinkedSpans:
        """The mentions with their species' genes, or -1, and scores that allow for the doubt."""
        options = _options(batch, found.spans, found.concepts, self.taxa, index, lexicons)
        documents = batch.tokens["document"][found.spans["start"]]
        _enter_topics(options, topic_scores(batch, self.topics)[documents])
        rows = options.features[options.is_open]
        sums = np.zeros(len(rows), np.float32)
        add_forest(self.trees, rows, np.arange(len(rows)), sums)
        chances = np.zeros(options.is_open.shape)
        chances[options.is_open] = 1 / (1 + np.exp(-sums))
        best = np.arange(len(chances)), chances.argmax(1)
        scores = found.scores * chances[best] / chances.sum(1)
        return LinkedSpans(found.spans, options.genes[best], scores.round(4))

    def save(self, folder: Path) -> None:
        self.taxa.save(folder)
        save_array(folder, "species_trees", self.trees)
        save_array(folder, "topics", self.topics)
        save_record(folder, "species", {"features": list(FEATURES), "threshold": self.threshold})

    @classmethod
    def load(cls, part: StoredPart) -> Self | None:
        if not (taxa := Taxa.load(part)):
            return None
        names = part.record("species")["features"]
        part.require(names, FEATURES)
        trees = load_array(part.folder, "species_trees")
        return cls(
            taxa,
            renumbered(trees, positions(names, list(FEATURES))),
            load_array(part.folder, "topics"),
            part.record("species")["threshold"],
        )


def _options(
    batch: Batch, spans: Records, linked: Ints, taxa: Taxa, index: Index, lexicons: Lexicons
) -> _Options:
    genes, fits, is_orthologue = _genes(batch, spans, linked, taxa, lexicons)
    columns = _mention_features(batch, spans, taxa)
    is_prior = np.arange(len(taxa.ids)) == PRIOR
    is_likely = (columns["count"] > 0) | columns["has_prefix"] | is_prior
    is_lacking = (genes == _NONE) & is_likely & (index.is_partial | ~taxa.has_genes)
    mean_fit = fits.sum(1, keepdims=True) / (genes != _NONE).sum(1, keepdims=True).clip(1)
    has_case = fits >= 8 * CASED
    documents = batch.tokens["document"][spans["start"]].astype(np.int64)
    groups = documents << 32 | taxa.first_orthologue[genes.max(1)]
    is_cued = columns["has_prefix"] | (columns["tokens_since"] <= _ADJACENT)
    columns |= {
        "is_prior": is_prior,
        "is_orthologue": is_orthologue | is_lacking,
        "fit_lead": np.where(is_lacking, 0, fits - fits.max(1, keepdims=True)),
        "has_case": has_case,
        "first_case": batch.words["case"][batch.tokens["word"][spans["start"]], None],
        "document_case": _means(has_case, documents),
        "document_genes": _means((genes != _NONE) | is_lacking, documents),
        "document_cues": _means(is_cued, groups),
        "document_lead": _means((genes != _NONE) & (fits > mean_fit), documents),
        "is_lacking": is_lacking,
    }
    features = np.zeros((*genes.shape, len(FEATURES)), np.float32)
    for name, values in columns.items():
        features[..., list(FEATURES).index(name)] = values
    return _Options(genes, (genes != _NONE) | is_lacking, features)


def _enter_topics(options: _Options, scores: Floats) -> None:
    """A species that only the vocabulary names has no topic."""
    topic, lead = (options.features[..., list(FEATURES).index(n)] for n in ("topic", "topic_lead"))
    topic[:, : scores.shape[1]] = scores
    second, best = np.sort(np.pad(scores, ((0, 0), (1, 0))))[:, -2:, None].transpose(1, 0, 2)
    lead[:] = topic - np.where(np.isclose(topic, best), second, best)


def _genes(
    batch: Batch, spans: Records, linked: Ints, taxa: Taxa, lexicons: Lexicons
) -> tuple[Ints, Ints, Mask]:
    """Each species' best gene for each mention, its fit and scope, and whether it is of the
    linked gene's group. In training, a gold id that the vocabulary lacks has no group."""
    named = find_candidates(batch.arrays, batch.forms, lexicons, spans, _LIMITS)[0]
    fit = named["fits"][:, [NAME, OTHER_NAME]].max(1).astype(np.int64)
    named, fit = named.compress(fit >= LOOSE), fit[fit >= LOOSE]
    known = np.flatnonzero(linked != _NONE)
    owners, members = taxa.orthologues(linked[known])
    rows = np.concatenate([known[owners], named["span"]])
    options = np.concatenate([members, named["concept"]])
    ranks = np.concatenate([np.zeros(len(members), np.int64), 8 * fit + named["scope"]])
    in_group = taxa.first_orthologue[options] == taxa.first_orthologue[linked[rows]]
    in_group |= linked[rows] == _NONE
    order = np.lexsort((-options, ranks, in_group))
    shape, cells = (len(spans), len(taxa.ids)), (rows[order], taxa.of_gene[options[order]])
    genes, fits = np.full(shape, _NONE, np.int32), np.zeros(shape, np.int64)
    is_orthologue = np.zeros(shape, bool)
    # Of the values for one cell, the last stays.
    genes[cells], fits[cells], is_orthologue[cells] = options[order], ranks[order], in_group[order]
    return genes, fits, is_orthologue


def _mention_features(batch: Batch, spans: Records, taxa: Taxa) -> dict[str, Array]:
    """The features that come from the species mentions and prefixes around each span."""
    tokens, sentences = batch.tokens, batch.arrays.sentences
    marks, numbers = taxa.mentions(batch)
    starts, species = spans["start"], np.arange(len(taxa.ids))
    documents, sentence = tokens["document"][starts], tokens["sentence"][starts]
    opening, closing = np.searchsorted(tokens["document"], [documents, documents + 1])
    # Row n has each species' count among the first n marks.
    totals = np.vstack([0 * species, numbers[:, None] == species]).cumsum(0)

    def between(first: Ints, limit: Ints) -> Ints:
        low, high = np.searchsorted(marks["start"], [first, limit])
        counts: Ints = totals[high] - totals[low]
        return counts

    def shares(counts: Ints) -> Floats:
        own: Floats = counts / counts.sum(1, keepdims=True).clip(1)
        return own

    since, until = np.full((2, len(spans), len(species)), _FAR)
    first = np.full(since.shape, len(tokens))
    for number in np.unique(numbers):
        own = marks[numbers == number]
        ends = np.concatenate([[-1], own["end"]])[np.searchsorted(own["start"], starts, "right")]
        later = np.append(own["start"], len(tokens))
        following = later[np.searchsorted(later, starts, "right")]
        since[:, number] = np.where(ends > opening, (starts - ends).clip(0, _FAR), _FAR)
        until[:, number] = np.where(following < closing, (following - starts).clip(max=_FAR), _FAR)
        first[:, number] = later[np.searchsorted(later, opening)]
    counts, has_prefix = between(opening, closing), _prefixes(batch, spans, taxa)
    not_prior = counts * (species != PRIOR)
    return {
        "count": counts,
        "share": shares(counts),
        "others": not_prior.sum(1, keepdims=True) - not_prior,
        "in_title": shares(between(opening, sentences[tokens["sentence"][opening] + 1])),
        "in_sentence": shares(between(sentences[sentence], sentences[sentence + 1])),
        "is_first": (counts > 0) & (first == first.min(1, keepdims=True)),
        "is_latest": (since < _FAR) & (since == since.min(1, keepdims=True)),
        "tokens_since": since,
        "tokens_until": until,
        "has_prefix": has_prefix,
        "other_prefix": has_prefix.any(1, keepdims=True) & ~has_prefix,
    }


def _prefixes(batch: Batch, spans: Records, taxa: Taxa) -> Mask:
    """Whether each span starts with each species' letters, or is glued to them."""
    tokens, starts = batch.tokens, spans["start"]
    first, previous = (batch.words["cased"][tokens["word"][at]] for at in (starts, starts - 1))
    inside = np.where(spans["end"] - starts > 1, first, 0)
    before = np.where(tokens["gap"][starts] == GLUED, previous, 0)
    has_prefix = np.zeros((len(spans), len(taxa.ids)), bool)
    for number, rules in enumerate(taxa.species.values()):
        keys = describe_words(list(rules.prefixes))["cased"]
        has_prefix[:, number] = np.isin(inside, keys) | np.isin(before, keys)
    return has_prefix


def _means(values: Mask, groups: Ints) -> Floats:
    """For each row, the mean of its group's rows."""
    _, numbers, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    sums = np.stack([np.bincount(numbers, column, len(sizes)) for column in values.T], axis=1)
    means: Floats = (sums / sizes[:, None])[numbers]
    return means
