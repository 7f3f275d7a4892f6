#!/usr/bin/env python
"""Rebuild the packaged filter for ontologies that have no corpus, and measure it.

    python jobs/train_filter.py CRAFT -o crmt/data/general_filter

It uses CRAFT's training articles only. Each core set is scored by a filter that was learned from
the other ontologies, beside plain lookup: the longest name, by spelling or by word stems.
"""

import argparse
import shutil
from collections.abc import Sequence
from pathlib import Path
from statistics import mean

import numpy as np

from crmt.components.lookup import Lookup
from crmt.components.ranker.boosting import Examples
from crmt.components.ranker.candidates import LOOSE, NAME, STEMS
from crmt.components.ranker.linker import Links
from crmt.components.selection import select
from crmt.components.spans import LinkedSpans
from crmt.components.training_set import TrainingSet
from crmt.corpora.corpus import open_corpus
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
from crmt.sets import CORE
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


def show(name: str, cells: Sequence[object]) -> None:
    print(
        f"| {name} |",
        *(f"{c:.3f} |" if isinstance(c, float) else f"{c} |" for c in cells),
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("craft", type=Path)
    parser.add_argument("-o", "--output", type=Path, required=True)
    arguments = parser.parse_args()
    corpus = open_corpus(arguments.craft)
    texts = [document.text for document in corpus.documents(CORE[0], corpus.training_ids)]
    batch = Batch(texts)
    detector = Lookup.count_words(batch)

    training_sets, scorers, examples = {}, {}, {}
    for name in CORE:
        ontology = corpus.vocabulary(name).read()
        index = Index.build(corpus.vocabulary(name).selection.apply(ontology))
        lexicons = Lexicons(index.names, build_memory([], index))
        documents = corpus.documents(name, corpus.training_ids)
        training_sets[name] = TrainingSet(name, documents, batch, index, lexicons)
        scorers[name] = Scorer(ontology, name)
        examples[name] = lookup_examples(training_sets[name], detector)

    show("Left out", [*(f"Lookup, {variant}" for variant in LOOKUPS), "Filter"])
    rows = []
    for name, data in training_sets.items():
        # The three parts of GO are one ontology, and leave together.
        ranker = fit_filter([examples[s] for s in CORE if s.split("_")[0] != name.split("_")[0]])
        systems = [plain_lookup(data, examples[name], *variant) for variant in LOOKUPS.values()]
        systems.append(DetectAndLink(detector, ranker).tag(batch, data.index, data.lexicons, None))
        rows.append([f1_of(data, chosen, scorers[name]) for chosen in systems])
        show(name, rows[-1])
    show("mean", [mean(column) for column in zip(*rows, strict=True)])

    final = Recogniser(
        index, lexicons, DetectAndLink(detector, fit_filter(list(examples.values())))
    )
    part, packed = pack_learned("filter", final, RECIPE, corpus.training_ids)
    if (arguments.output / FILTER_RECORD).exists():
        shutil.rmtree(arguments.output)
    with atomic_folder(arguments.output) as folder:
        packed.write(folder / PARTS)
        (folder / FILTER_RECORD).write_text(part.model_dump_json(indent=1) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
