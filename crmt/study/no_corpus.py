"""Learning the filter for ontologies that have no corpus, and measuring it.

It uses training documents only. Each of CRAFT's core sets is scored by a filter that was learned
without it and its like, beside plain lookup: the longest name, by spelling or by word stems.
"""

import shutil
from collections.abc import Container, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from crmt.components.lookup import Lookup
from crmt.components.ranker.candidates import LOOSE, NAME, STEMS
from crmt.components.ranker.features import gather_candidates
from crmt.components.ranker.linker import Links, Ranker
from crmt.components.ranker.senses import SenseCheck
from crmt.components.ranker.settings import Limits
from crmt.components.ranker.setup import Setup
from crmt.components.selection import select
from crmt.components.spans import LinkedSpans
from crmt.components.training_set import TrainingSet
from crmt.corpora.collection import Collection
from crmt.corpora.corpus import Corpus
from crmt.corpora.description import Split
from crmt.document import Document, Mention
from crmt.model.folder import PARTS
from crmt.ontology.index import Index
from crmt.ontology.lexicon import DERIVED, EXACT
from crmt.ontology.memory import Lexicons, build_memory
from crmt.ontology.selection import Selection
from crmt.ontology.vocabulary import Vocabulary
from crmt.pipeline.annotator import Annotator
from crmt.pipeline.detect_and_link import DetectAndLink
from crmt.pipeline.mentions import mention_table, mentions_in
from crmt.pipeline.recogniser import Recogniser
from crmt.pipeline.windows import Window
from crmt.scoring.documents import score_documents
from crmt.scoring.metric import Counts, Scorer
from crmt.sets import CORE, rules_of
from crmt.storage.atomic import atomic_folder
from crmt.text.batch import Batch
from crmt.training.general_filter import RECIPE, fit_filter, lookup_examples
from crmt.training.ontologies import FILTER_RECORD
from crmt.training.parts import pack_learned
from crmt.training.self_teaching import teach

LOOKUPS = {"spelling": (LOOSE, DERIVED), "exact synonyms": (LOOSE, EXACT), "stems": (STEMS, EXACT)}
_AS_WRITTEN = Setup(Limits(closes_brackets=False, follows_definitions=False))
_MOST_ABSTRACTS = 400
_GENERAL_TWINS = {"CHEBI": "CHEMICAL", "NCBITaxon": "SPECIES", "PR": "GENE"}
_HELD_OUT = {"DISEASE": "ncbi-disease", "PHENOTYPE": "gsc-plus"}


def plain_lookups(data: TrainingSet, detector: Lookup) -> Iterator[LinkedSpans]:
    spans = detector.predict(data.batch, data.lexicons)
    pool = gather_candidates(data.batch, spans, data.index, data.lexicons, _AS_WRITTEN)
    fits, scopes = pool.candidates["fits"][:, NAME], pool.candidates["scope"]
    is_plain = (pool.features["gap_size"] == 0) & (pool.features["is_trimmed"] == 0)
    rank = 100 * pool.features["words"] + 10 * fits + scopes
    for least_fit, least_scope in LOOKUPS.values():
        scores = np.where(is_plain & (fits >= least_fit) & (scopes >= least_scope), rank, 0)
        winners = select(len(data.batch.tokens), pool.spans, pool.candidates, scores, 1)
        yield Links(pool, scores.astype(float), winners).chosen()


def f1_of(data: TrainingSet, chosen: LinkedSpans, scorer: Scorer) -> float:
    predicted: list[list[Mention]] = [[] for _ in data.documents]
    whole = [Window(number, 0, each.text) for number, each in enumerate(data.documents)]
    table, _ = mention_table(data.batch, {"": (data.index, chosen)}, whole)
    for number, mention in mentions_in(table):
        predicted[number].append(mention)
    pairs = zip(data.documents, predicted, strict=True)
    return sum((scorer.score(gold.mentions, own) for gold, own in pairs), Counts()).f1


def _mention_f1(name: str, recogniser: Recogniser, gold: Sequence[Document]) -> float:
    annotator = Annotator((name,), {name: recogniser}, {})
    found = [each.mentions for each in annotator.annotate_many(each.text for each in gold)]
    return score_documents(gold, found, partial(annotator.current_id, name)).mentions.f1


class FilterStudy:
    def __init__(self, craft: Corpus, general: Collection | None) -> None:
        self._data: dict[str, TrainingSet] = {}
        self._scorers: dict[str, Scorer] = {}
        self._rankers: dict[tuple[str, ...], Ranker] = {}
        for name in CORE:
            vocabulary = craft.vocabulary(name)
            ontology = vocabulary.read()
            # As `ontology add` would index it.
            index = Index.build(
                vocabulary.selection.apply(ontology), replace(vocabulary.selection, adaptive=True)
            )
            self._add(craft, name, index)
            self._scorers[name] = Scorer(ontology, name)
        if general:
            for name in general.sets:
                self._add(general, name, general.vocabulary(name).index()[0])
        texts = {each.text for data in self._data.values() for each in data.documents}
        self._detector = Lookup.count_words(Batch(sorted(texts)))
        self._examples = {
            name: lookup_examples(data, self._detector) for name, data in self._data.items()
        }

    def _add(self, corpus: Corpus, name: str, index: Index) -> None:
        documents = corpus.documents(name, corpus.training_ids)
        documents = documents[:: len(documents) // _MOST_ABSTRACTS + 1]
        data = TrainingSet.of(name, documents, index)
        self._data[name] = replace(data, lexicons=Lexicons(index.names, build_memory([], index)))

    def _ranker(self, without: Container[str | None] = ()) -> Ranker:
        names = tuple(name for name in self._examples if name not in without)
        if names not in self._rankers:
            self._rankers[names] = fit_filter([self._examples[name] for name in names])
        return self._rankers[names]

    def _recogniser(self, ranker: Ranker, index: Index) -> Recogniser:
        tagger = DetectAndLink(self._detector, replace(ranker, senses=SenseCheck.packaged(index)))
        return Recogniser(index, Lexicons(index.names, build_memory([], index)), tagger)

    def scores(self) -> Iterator[tuple[str, list[float]]]:
        """For each core set, the F1 of the `LOOKUPS` and then of the filter.

        The check for everyday senses is left out, since it has learned from every core set.
        """
        for name in CORE:
            data = self._data[name]
            # The three parts of GO are one ontology, and leave together.
            alike = [each for each in CORE if rules_of(each).prefixes == rules_of(name).prefixes]
            tagger = DetectAndLink(self._detector, self._ranker([*alike, _GENERAL_TWINS.get(name)]))
            systems = [*plain_lookups(data, self._detector)]
            systems.append(tagger.tag(data.batch, data.index, data.lexicons, None))
            yield name, [f1_of(data, chosen, self._scorers[name]) for chosen in systems]

    def general_scores(
        self, general: Collection, split: Split, unlabelled: Sequence[str]
    ) -> Iterator[tuple[str, list[float]]]:
        """Mention F1 of diseases and phenotypes by a filter that had neither: as it is, and once
        it has learned from the unlabelled texts and from those of the set's training documents."""
        ranker = self._ranker(_HELD_OUT)
        for name, corpus in _HELD_OUT.items():
            vocabulary = general.vocabulary(name)
            own = [each.text for each in general.documents(name, general.training_ids)]
            gold = general.gold(corpus, name, split) or general.gold(corpus, name, "train")
            for subtrees in dict.fromkeys([(), vocabulary.selection.subtrees]):
                selection = Selection(subtrees=subtrees, adaptive=True)
                plain = self._recogniser(ranker, Vocabulary(vocabulary.files, selection).index()[0])
                taught = self._recogniser(ranker, teach(plain, [*own, *unlabelled]).taught)
                row = " --subtree ".join([corpus, *subtrees])
                yield row, [_mention_f1(name, each, gold) for each in (plain, taught)]

    def save(self, output: Path) -> None:
        """The filter that all the sets teach."""
        recogniser = self._recogniser(self._ranker(), self._data[CORE[0]].index)
        part, packed = pack_learned("filter", recogniser, RECIPE, [])
        if (output / FILTER_RECORD).exists():
            shutil.rmtree(output)
        with atomic_folder(output) as folder:
            packed.write(folder / PARTS)
            (folder / FILTER_RECORD).write_text(
                part.model_dump_json(indent=1) + "\n", encoding="utf-8"
            )
