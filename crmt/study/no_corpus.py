"""Learning the filter for ontologies that have no corpus, and measuring it.

It uses CRAFT's training articles only. Each core set is scored by a filter that was learned from
the other ontologies, beside plain lookup: the longest name, by spelling or by word stems.
"""

import shutil
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from crmt.components.lookup import Lookup
from crmt.components.ranker.boosting import Examples
from crmt.components.ranker.candidates import LOOSE, NAME, STEMS
from crmt.components.ranker.linker import Links
from crmt.components.selection import select
from crmt.components.spans import LinkedSpans
from crmt.components.training_set import TrainingSet
from crmt.corpora.corpus import Corpus
from crmt.document import Mention
from crmt.model.folder import PARTS
from crmt.ontology.index import Index
from crmt.ontology.lexicon import DERIVED, EXACT
from crmt.ontology.memory import Lexicons, build_memory
from crmt.pipeline.detect_and_link import DetectAndLink
from crmt.pipeline.mentions import mention_table, mentions_in
from crmt.pipeline.recogniser import Recogniser
from crmt.pipeline.windows import Window
from crmt.scoring.metric import Counts, Scorer
from crmt.sets import CORE, rules_of
from crmt.storage.atomic import atomic_folder
from crmt.text.batch import Batch
from crmt.training.general_filter import RECIPE, fit_filter, lookup_examples
from crmt.training.ontologies import FILTER_RECORD
from crmt.training.parts import pack_learned

LOOKUPS = {"spelling": (LOOSE, DERIVED), "exact synonyms": (LOOSE, EXACT), "stems": (STEMS, EXACT)}


def plain_lookup(
    data: TrainingSet, examples: Examples, least_fit: int, least_scope: int
) -> LinkedSpans:
    pool = examples.pool
    fits, scopes = pool.candidates["fits"][:, NAME], pool.candidates["scope"]
    is_plain = (pool.features["gap_size"] == 0) & (pool.features["is_trimmed"] == 0)
    rank = 100 * pool.features["words"] + 10 * fits + scopes
    scores = np.where(is_plain & (fits >= least_fit) & (scopes >= least_scope), rank, 0)
    winners = select(len(data.batch.tokens), pool.spans, pool.candidates, scores, 1)
    return Links(pool, scores.astype(float), winners).chosen()


def f1_of(data: TrainingSet, chosen: LinkedSpans, scorer: Scorer) -> float:
    predicted: list[list[Mention]] = [[] for _ in data.documents]
    whole = [Window(number, 0, each.text) for number, each in enumerate(data.documents)]
    table, _ = mention_table(data.batch, {"": (data.index, chosen)}, whole)
    for number, mention in mentions_in(table):
        predicted[number].append(mention)
    pairs = zip(data.documents, predicted, strict=True)
    return sum((scorer.score(gold.mentions, own) for gold, own in pairs), Counts()).f1


class FilterStudy:
    def __init__(self, corpus: Corpus) -> None:
        self._ids = corpus.training_ids
        batch = Batch([document.text for document in corpus.documents(CORE[0], self._ids)])
        self._detector = Lookup.count_words(batch)
        self._data, self._scorers, self._examples = {}, {}, {}
        for name in CORE:
            vocabulary = corpus.vocabulary(name)
            ontology = vocabulary.read()
            index = Index.build(vocabulary.selection.apply(ontology))
            lexicons = Lexicons(index.names, build_memory([], index))
            self._data[name] = TrainingSet(
                name, corpus.documents(name, self._ids), batch, index, lexicons
            )
            self._scorers[name] = Scorer(ontology, name)
            self._examples[name] = lookup_examples(self._data[name], self._detector)

    def scores(self) -> Iterator[tuple[str, list[float]]]:
        """For each set, the F1 of the `LOOKUPS` and then of the filter."""
        for name, data in self._data.items():
            # The three parts of GO are one ontology, and leave together.
            others = [each for each in CORE if rules_of(each).prefixes != rules_of(name).prefixes]
            tagger = DetectAndLink(self._detector, fit_filter([self._examples[s] for s in others]))
            systems = [plain_lookup(data, self._examples[name], *how) for how in LOOKUPS.values()]
            systems.append(tagger.tag(data.batch, data.index, data.lexicons, None))
            yield name, [f1_of(data, chosen, self._scorers[name]) for chosen in systems]

    def save(self, output: Path) -> None:
        """The filter that all the sets teach."""
        data = self._data[CORE[0]]
        tagger = DetectAndLink(self._detector, fit_filter(list(self._examples.values())))
        part, packed = pack_learned(
            "filter", Recogniser(data.index, data.lexicons, tagger), RECIPE, self._ids
        )
        if (output / FILTER_RECORD).exists():
            shutil.rmtree(output)
        with atomic_folder(output) as folder:
            packed.write(folder / PARTS)
            (folder / FILTER_RECORD).write_text(
                part.model_dump_json(indent=1) + "\n", encoding="utf-8"
            )
