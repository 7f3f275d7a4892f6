"""Scoring a model, a recipe or another system's files against a corpus."""

import logging
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import partial
from itertools import cycle
from pathlib import Path
from typing import TYPE_CHECKING

from crmt.corpora.corpus import Corpus
from crmt.document import Document, Mention
from crmt.ontology.terms import Ontology
from crmt.scoring.linking import LinkingReport, report_linking
from crmt.scoring.metric import Counts, Scorer
from crmt.scoring.predictions import read_predictions
from crmt.scoring.report import SetReport, report_set
from crmt.study.results import Scores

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
            Scorer(corpus.vocabulary(name).read(), name, official=official),
            corpus.documents(name, ids),
            _mentions_by_id(annotated, name),
            training_concepts=dict.fromkeys(ids, annotator.training_concepts(name)),
        )
        for name in annotator.sets
    ]


def score_both_ways(
    set_name: str,
    ontology: Ontology,
    gold: Sequence[Document],
    annotated: Sequence[Document],
    annotator: "Annotator",
) -> Scores:
    """The main figures of one set, by the strict and by the official rules."""
    predictions = _mentions_by_id(annotated, set_name)
    learned = dict.fromkeys(predictions, annotator.training_concepts(set_name))
    scorer = Scorer(ontology, set_name)
    strict = report_set(set_name, scorer, gold, predictions, training_concepts=learned)
    scorer = Scorer(ontology, set_name, official=True)
    official = sum((scorer.score(each.mentions, predictions[each.id]) for each in gold), Counts())
    broken, unseen = strict.discontinuous, strict.unseen or Counts()
    return Scores(
        f1=strict.total.f1,
        ser=strict.total.ser,
        official_f1=official.f1,
        official_ser=official.ser,
        span_f1=strict.spans.f1,
        discontinuous_f1=broken.f1 if broken.gold else None,
        unseen_precision=unseen.precision if unseen.predicted else None,
        unseen_recall=unseen.recall if unseen.gold else None,
    )


def evaluate_linking(
    corpus: Corpus, annotator: "Annotator", ids: Sequence[str]
) -> list[LinkingReport]:
    """A report on the linker of each of the annotator's sets, given the gold spans."""
    _warn_of_training_documents(annotator, ids)
    return [
        report_linking(
            name,
            annotator.identify(name, corpus.documents(name, ids)),
            partial(annotator.has_concept, name),
            _training_texts(corpus, name, annotator.training_documents(name)),
        )
        for name in annotator.sets
    ]


def evaluate_files(
    corpus: Corpus, set_name: str, folder: Path, ids: Sequence[str], *, official: bool = False
) -> SetReport:
    """A report on one set's folder of BioNLP files."""
    gold = corpus.documents(set_name, ids)
    scorer = Scorer(corpus.vocabulary(set_name).read(), set_name, official=official)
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
    from crmt.training.train import cross_validate

    gold = corpus.documents(set_name, ids)
    held_out = cross_validate(corpus, set_name, recipe=recipe, documents=ids, folds=folds)
    scorer = Scorer(corpus.vocabulary(set_name).read(), set_name, official=official)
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


def _training_texts(corpus: Corpus, set_name: str, ids: Sequence[str]) -> Collection[str] | None:
    """The texts of the training mentions. None if the model learned from another corpus."""
    if not set(ids) <= {*corpus.training_ids, *corpus.test_ids}:
        return None
    return {mention.text for each in corpus.documents(set_name, ids) for mention in each.mentions}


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
