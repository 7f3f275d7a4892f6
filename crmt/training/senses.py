"""Learning the check for everyday senses, from labelled mentions in PubMed."""

import csv
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from crmt.components.ranker.boosting import boost
from crmt.components.ranker.counts import count_hits, merge_counts, read_counts
from crmt.components.ranker.forest import TREE
from crmt.components.ranker.linker import Ranker
from crmt.components.ranker.senses import FEATURES, SenseCheck, may_be_everyday, with_counts
from crmt.components.ranker.settings import RankerSettings
from crmt.components.spans import character_bounds
from crmt.components.subjects import learn_vectors
from crmt.document import Document
from crmt.jit.tables import Table
from crmt.jit.types import Floats, Ints, Keys, Mask
from crmt.pipeline.detect_and_link import DetectAndLink
from crmt.pipeline.recogniser import Recogniser
from crmt.text.batch import Batch

Labels = dict[tuple[str, int, int, str], bool]
"""By document, start, end and concept: whether the mention is right."""

_BOOSTING = RankerSettings(name="ranker", trees=200, learning_rate=0.06)
_SHORTEST_PARAGRAPH = 500
_GOLD_PER_SET = 500
_GOLD_WEIGHT = 0.5
_COUNT_FOLDS = 10


class SenseExamples(NamedTuple):
    described: Floats
    keys: Keys
    labels: Floats
    documents: Ints
    """Positions among the abstracts; -1 for a corpus's gold mentions."""

    def only(self, kept: Ints | Mask) -> "SenseExamples":
        return SenseExamples(
            self.described[kept], self.keys[kept], self.labels[kept], self.documents[kept]
        )


def read_labels(path: Path) -> dict[str, Labels]:
    labels: dict[str, Labels] = defaultdict(dict)
    with path.open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file, delimiter="\t"):
            mention = row["pmid"], int(row["start"]), int(row["end"]), row["concept"]
            labels[row["set"]][mention] = row["right"] == "1"
    return labels


def untrained_check(abstracts: Iterable[Document], articles: Iterable[Document]) -> SenseCheck:
    """One that has word vectors, and so can describe mentions."""
    paragraphs = [line for article in articles for line in article.text.splitlines()]
    texts = [*(each.text for each in abstracts), *paragraphs]
    vectors = learn_vectors([text for text in texts if len(text) > _SHORTEST_PARAGRAPH])
    return SenseCheck(vectors, count_hits(np.empty((0, 1), "u8"), np.empty(0)), np.empty(0, TREE))


def sense_examples(
    check: SenseCheck,
    recognisers: Mapping[str, Recogniser],
    abstracts: Sequence[Document],
    labels: Mapping[str, Labels],
    gold: Mapping[str, Sequence[Document]],
) -> SenseExamples:
    """The labelled mentions, and some of the corpus's own: its senses must stay."""
    found, random = [], np.random.default_rng(0)
    for name, recogniser in recognisers.items():
        labelled = {pmid for pmid, *_ in labels[name]}
        places = np.flatnonzero([each.id in labelled for each in abstracts])
        own = _describe(
            replace(check), recogniser, [abstracts[n] for n in places.tolist()], labels[name]
        )
        found.append(own._replace(documents=places[own.documents]))
        right = {(d.id, m.start, m.end, m.concept): True for d in gold[name] for m in d.mentions}
        own = _describe(replace(check), recogniser, gold[name], right)
        own = own._replace(documents=np.full(len(own.labels), -1))
        found.append(own.only(random.permutation(len(own.labels))[:_GOLD_PER_SET]))
    return SenseExamples(*map(np.concatenate, zip(*found, strict=True)))


def _describe(
    check: SenseCheck, recogniser: Recogniser, documents: Sequence[Document], labels: Labels
) -> SenseExamples:
    batch, index, tagger = Batch([d.text for d in documents]), recogniser.index, recogniser.tagger
    assert isinstance(tagger, DetectAndLink)
    assert isinstance(tagger.linker, Ranker)
    spans = tagger.detector.predict(batch, recogniser.lexicons)
    links = replace(tagger.linker, senses=None).rank(batch, spans, index, recogniser.lexicons, 0.1)
    numbers = may_be_everyday(links.pool, links.winners)
    candidates = links.pool.candidates[numbers]
    places, bounds = character_bounds(batch, links.pool.spans[candidates["span"]])
    ids = index.concepts["id"].take(candidates["concept"]).to_pylist()
    mentions = zip(places.tolist(), bounds.tolist(), ids, strict=True)
    own = np.array([labels.get((documents[d].id, b[0], b[-1], c), np.nan) for d, b, c in mentions])
    known = ~np.isnan(own)
    described, keys = check.describe(batch, index, links.pool, numbers[known])
    return SenseExamples(described, keys, own[known].astype(np.float32), places[known])


def fit_senses(check: SenseCheck, examples: SenseExamples) -> SenseCheck:
    """An example's counts come from the other folds of documents."""
    is_gold = examples.documents < 0
    folds = np.where(is_gold, -1, examples.documents % _COUNT_FOLDS)
    shares = [_counts_of(examples, folds == fold) for fold in range(_COUNT_FOLDS)]
    totals = merge_counts(shares)
    counts = read_counts(totals, examples.keys)
    for fold, share in enumerate(shares):
        counts[folds == fold] -= read_counts(share, examples.keys[folds == fold])
    rows = with_counts(examples.described, counts.round(2).clip(0), check.limits)
    weights = np.where(is_gold, _GOLD_WEIGHT, 1)
    trees = boost(rows, examples.labels, weights, [*FEATURES.values()], _BOOSTING, 0)
    return replace(check, counts=totals, trees=trees)


def _counts_of(examples: SenseExamples, own: Mask) -> Table:
    documents = np.unique(examples.documents[own])
    rows = (examples.documents == document for document in documents)
    return merge_counts([count_hits(examples.keys[each], examples.labels[each]) for each in rows])


def held_out_probabilities(check: SenseCheck, examples: SenseExamples, folds: int = 5) -> Floats:
    """Each example's probability of being right, by a check that did not see its document."""
    count = len(examples.labels)
    own = np.where(examples.documents < 0, np.arange(count), examples.documents // _COUNT_FOLDS)
    rightness = np.zeros(count)
    for fold in range(folds):
        held = own % folds == fold
        blind, tested = fit_senses(check, examples.only(~held)), examples.only(held)
        rightness[held] = blind.rightness(tested.described, tested.keys)
    return rightness
