"""Training a recipe on a corpus, set by set."""

import logging
import time
from collections import defaultdict
from collections.abc import Container, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from crmt.detect.spans import Lesson
from crmt.document import Document
from crmt.errors import CrmtError
from crmt.formats.corpus import Corpus
from crmt.ontology.hierarchy import Hierarchy
from crmt.ontology.index import Index
from crmt.ontology.lexicon import SHARED
from crmt.ontology.memory import Lexicons, build_memory
from crmt.ontology.terms import Ontology
from crmt.pipeline.annotator import Annotator
from crmt.pipeline.executor import Executor, Loop
from crmt.pipeline.manifest import SetEntry
from crmt.pipeline.model_folder import Packed, updating
from crmt.pipeline.parts import pack_learned, pack_ontology
from crmt.pipeline.recogniser import Recogniser
from crmt.recipes.recipe import Recipe, read_recipe
from crmt.text.batch import Batch

logger = logging.getLogger(__name__)


class _Trained(NamedTuple):
    name: str
    entry: SetEntry
    parts: tuple[Packed, Packed]
    seconds: float


def train(
    corpus: Corpus,
    model: str | Path,
    *,
    sets: Sequence[str],
    recipe: str = "fast",
    documents: Sequence[str] | None = None,
    executor: Executor | None = None,
    trained_concepts_only: bool = False,
) -> None:
    """Train the sets and put them into the model, all at once. Its other sets are kept."""
    ids = tuple(corpus.training_ids if documents is None else documents)
    task = partial(_train_set, corpus, ids, read_recipe(recipe), trained_concepts_only)
    # The slowest first, so that no core waits for one at the end.
    ordered = sorted(sets, key=lambda name: -corpus.ontology_path(name).stat().st_size)
    with updating(model) as update:
        logger.info("training %s on %d documents", ", ".join(sets), len(ids))
        for done, trained in enumerate((executor or Loop()).map(task, ordered), start=1):
            update.put(trained.name, trained.entry, *trained.parts)
            logger.info("%s took %.0f s (%d of %d)", trained.name, trained.seconds, done, len(sets))


def cross_validate(
    corpus: Corpus,
    set_name: str,
    *,
    recipe: str = "fast",
    documents: Sequence[str] | None = None,
    folds: int = 5,
) -> list[Document]:
    """Each document, as annotated by a model that was trained on the other folds."""
    settings = read_recipe(recipe)
    gold = corpus.documents(set_name, corpus.training_ids if documents is None else documents)
    if not 2 <= folds <= len(gold):
        raise CrmtError(
            f"{len(gold)} documents cannot make {folds} folds. Ask for 2 to {len(gold)}."
        )
    index = Index.build(corpus.selection(set_name).apply(corpus.ontology(set_name)))
    annotated = list(gold)
    for fold in range(folds):
        others = [document for number, document in enumerate(gold) if number % folds != fold]
        annotator = Annotator({set_name: _fit(set_name, others, index, settings)}, {})
        annotated[fold::folds] = annotator.annotate_many(gold[fold::folds])
        logger.info("%s: fold %d of %d is done", set_name, fold + 1, folds)
    return annotated


def _train_set(
    corpus: Corpus, ids: Sequence[str], recipe: Recipe, trained_concepts_only: bool, name: str
) -> _Trained:
    started = time.monotonic()
    documents = corpus.documents(name, ids)
    selection = corpus.selection(name)
    ontology = selection.apply(corpus.ontology(name))
    index = (
        _index_of_mentioned(ontology, documents) if trained_concepts_only else Index.build(ontology)
    )
    ontology_part, indexed = pack_ontology(name, index, ontology, selection)
    ontology_part.trained_concepts_only = trained_concepts_only
    # A million terms should not stay in memory while the set trains.
    del ontology
    learned_part, learned = pack_learned(name, _fit(name, documents, index, recipe), recipe, ids)
    entry = SetEntry(learned=learned_part, ontology=ontology_part)
    return _Trained(name, entry, (learned, indexed), time.monotonic() - started)


def _fit(name: str, documents: Sequence[Document], index: Index, recipe: Recipe) -> Recogniser:
    if not any(document.mentions for document in documents):
        raise CrmtError(f"the training documents have no {name} annotation. Choose others.")
    lexicons = Lexicons(index.names, build_memory(documents, index), cross_fit=True)
    batch = Batch([document.text for document in documents])
    try:
        return Recogniser.fit(Lesson(documents, batch, index, lexicons), recipe)
    except CrmtError as error:
        raise CrmtError(f"{name}: {error}") from error


def _index_of_mentioned(ontology: Ontology, documents: Sequence[Document]) -> Index:
    """This concept list comes from the labels, so a document is blind to what it alone adds."""
    mentioned_in: dict[str, set[int]] = defaultdict(set)
    for number, document in enumerate(documents):
        for mention in document.mentions:
            mentioned_in[mention.concept].add(number)
    sources = {concept: min(s) if len(s) == 1 else SHARED for concept, s in mentioned_in.items()}
    hierarchy = Hierarchy(ontology)
    terms = {
        concept: replace(term, parents=_kept_ancestors(hierarchy, concept, sources))
        for concept, term in ontology.terms.items()
        if concept in sources
    }
    return Index.build(replace(ontology, terms=terms), sources)


def _kept_ancestors(hierarchy: Hierarchy, concept: str, kept: Container[str]) -> tuple[str, ...]:
    """The nearest ancestors that are kept, which stand in for the parents."""
    above = [one for one in hierarchy.ancestors(concept) if one in kept and one != concept]
    further = {far for one in above for far in hierarchy.ancestors(one) if far != one}
    return tuple(one for one in above if one not in further)
