"""Scoring a model, a recipe or another system's files against a corpus."""

import logging
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import cycle
from pathlib import Path
from typing import TYPE_CHECKING

from crmt.document import Document, Mention
from crmt.formats.corpus import Corpus
from crmt.scoring.metric import Scorer
from crmt.scoring.predictions import read_predictions
from crmt.scoring.report import SetReport, report_set

if TYPE_CHECKING:
    from crmt.pipeline.annotator import Annotator

logger = logging.getLogger(__name__)


def evaluate_model(
    corpus: Corpus, annotator: "Annotator", ids: Sequence[str], *, official: bool = False
) -> list[SetReport]:
    """A report on each of the annotator's sets, which the corpus must have."""
    texts = [Document(each.id, each.text) for each in corpus.documents(annotator.sets[0], ids)]
    _warn_of_training_documents(annotator, ids)
    annotated = list(annotator.annotate_many(texts))
    return [
        report_set(
            name,
            Scorer(corpus.ontology(name), name, official=official),
            corpus.documents(name, ids),
            _mentions_by_id(annotated, name),
            training_concepts=dict.fromkeys(ids, annotator.training_concepts(name)),
        )
        for name in annotator.sets
    ]


def evaluate_files(
    corpus: Corpus, set_name: str, folder: Path, ids: Sequence[str], *, official: bool = False
) -> SetReport:
    """A report on one set's folder of BioNLP files."""
    gold = corpus.documents(set_name, ids)
    scorer = Scorer(corpus.ontology(set_name), set_name, official=official)
    predictions = read_predictions(folder, gold, set_name, scorer)
    training_concepts = None
    # The system is taken to have learned from the training documents, unless they are scored.
    if set(ids).isdisjoint(corpus.training_ids):
        concepts = _concepts(corpus.documents(set_name, corpus.training_ids))
        training_concepts = dict.fromkeys(ids, concepts)
    return report_set(
        set_name, scorer, gold, predictions, training_concepts=training_concepts, has_scores=False
    )


def evaluate_recipe(
    corpus: Corpus,
    set_name: str,
    ids: Sequence[str],
    *,
    recipe: str,
    folds: int,
    official: bool = False,
) -> SetReport:
    """A report on one set, each document annotated by a model trained on the other folds."""
    from crmt.pipeline.training import cross_validate

    gold = corpus.documents(set_name, ids)
    held_out = cross_validate(corpus, set_name, recipe=recipe, documents=ids, folds=folds)
    scorer = Scorer(corpus.ontology(set_name), set_name, official=official)
    # cross_validate deals the documents out to the folds in turn.
    by_fold = [_concepts(gold[fold::folds]) for fold in range(folds)]
    learned = [set().union(*by_fold[:fold], *by_fold[fold + 1 :]) for fold in range(folds)]
    return report_set(
        set_name,
        scorer,
        gold,
        _mentions_by_id(held_out, set_name),
        training_concepts=dict(zip(ids, cycle(learned))),
    )


def _mentions_by_id(documents: Iterable[Document], set_name: str) -> Mapping[str, list[Mention]]:
    return {
        document.id: [mention for mention in document.mentions if mention.set == set_name]
        for document in documents
    }


def _concepts(documents: Iterable[Document]) -> Collection[str]:
    return {mention.concept for document in documents for mention in document.mentions}


def _warn_of_training_documents(annotator: "Annotator", ids: Sequence[str]) -> None:
    known = {name: set(annotator.training_documents(name)) & set(ids) for name in annotator.sets}
    if names := [name for name in known if known[name]]:
        logger.warning(
            "the model was trained on %d of these %d documents, so its scores for %s are too "
            "high. Name other documents with --documents, or use --cross-validate.",
            len(set().union(*known.values())),
            len(ids),
            ", ".join(names),
        )
