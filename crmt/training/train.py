"""Training a recipe on a corpus, into a model."""

import logging
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from crmt import __version__
from crmt.components.context import TrainingContext
from crmt.components.neural.extra import require_neural
from crmt.components.training_set import Gold, corpus_fingerprint
from crmt.components.transformer.runs import run_fingerprint
from crmt.corpora.corpus import Corpus
from crmt.document import Document
from crmt.errors import CrmtError
from crmt.executor import Executor, Loop
from crmt.model.folder import updating
from crmt.model.manifest import Part
from crmt.pipeline.annotator import Annotator, load
from crmt.recipes.recipe import Recipe, read_recipe
from crmt.storage.checksums import fingerprint
from crmt.training.encoders import encoder_groups, tune_encoders
from crmt.training.set_training import Cost, SetTraining, Trained, require_annotations

__all__ = ["Cost", "cross_validate", "train"]

logger = logging.getLogger(__name__)


def train(
    corpus: Corpus,
    model: str | Path,
    *,
    sets: Sequence[str],
    recipe: str | Recipe = "fast",
    documents: Sequence[str] | None = None,
    executor: Executor | None = None,
    trained_concepts_only: bool = False,
    checkpoints: Path | None = None,
) -> list[Cost]:
    """Train the sets that the model lacks as they would now be, and put them in all at once.

    Its other sets are kept. If a set fails, those that were finished by then are still put in.
    """
    training = _prepare(corpus, recipe, documents, checkpoints)
    training = replace(training, trained_concepts_only=trained_concepts_only)
    costs: list[Cost] = []
    failure = None
    with updating(model) as update:
        gold = {name: corpus.documents(name, training.ids) for name in sets}
        fingerprints = _fingerprints(training, gold)
        if current := [name for name in sets if update.holds(name, fingerprints[name])]:
            logger.info("up to date already: %s", ", ".join(current))
        # The slowest first, so that no core waits for one at the end.
        due = [name for name in sets if name not in current]
        due.sort(key=lambda name: -corpus.vocabulary(name).size)
        try:
            for entry, parts, cost in _train_sets(training, gold, due, executor or Loop()):
                entry.fingerprint = fingerprints[cost.name]
                update.put(cost.name, entry, *parts)
                costs.append(cost)
                logger.info("%s took %.0f s (%d of %d)", *cost[:2], len(costs), len(due))
        except Exception as error:
            failure = error
    if failure:
        raise failure
    return costs


def _prepare(
    corpus: Corpus, recipe: str | Recipe, documents: Sequence[str] | None, checkpoints: Path | None
) -> SetTraining:
    recipe = read_recipe(recipe) if isinstance(recipe, str) else recipe
    if recipe.is_neural:
        require_neural("this recipe")
    ids = tuple(corpus.training_ids if documents is None else documents)
    context = TrainingContext(recipe.seed, checkpoints and checkpoints.resolve())
    return SetTraining(corpus, ids, recipe, context)


def _fingerprints(training: SetTraining, gold: Gold) -> dict[str, str]:
    """Of all that each set is made from. Those that share an encoder depend on each other."""
    corpus, recipe = training.corpus, training.recipe
    encoders: dict[str, str] = {}
    for group in encoder_groups(recipe.encoder, list(gold)) if recipe.encoder else []:
        assert recipe.encoder
        run = run_fingerprint({name: gold[name] for name in group}, recipe.encoder)
        encoders |= dict.fromkeys(group, run)
    fingerprints = {}
    for name, documents in gold.items():
        require_annotations(name, documents)
        ontology = corpus.vocabulary(name).checksum
        fingerprints[name] = fingerprint(
            (__version__, recipe, recipe.file_stamps(), encoders.get(name)),
            (training.ids, corpus_fingerprint(documents)),
            (ontology, corpus.vocabulary(name).selection.to_dict(), training.trained_concepts_only),
        )
    return fingerprints


def _train_sets(
    training: SetTraining, gold: Gold, due: Sequence[str], executor: Executor
) -> Iterator[Trained]:
    if not due:
        return
    logger.info("training %s on %d documents", ", ".join(due), len(training.ids))
    recipe = training.recipe
    if recipe.is_ensemble:
        context = replace(training.context, executor=executor)
        yield from map(replace(training, context=context), due)
    elif recipe.encoder:
        wanted = gold if recipe.encoder.shared else {name: gold[name] for name in due}
        tuned = tune_encoders(wanted, recipe, training.context, executor)
        training = replace(training, readings={name: tuned[name].readings for name in due})
        for entry, parts, cost in executor.map(training, due):
            own = tuned[cost.name]
            assert own.part
            entry.encoder = own.part.record(Part)
            peak = max(cost.peak_memory, own.peak_memory)
            times = cost.seconds + own.seconds, cost.cpu_seconds + own.cpu_seconds
            cost = Cost(cost.name, *times, peak)
            yield Trained(entry, (*parts, own.part), cost)
    else:
        yield from executor.map(training, due)


def cross_validate(
    corpus: Corpus,
    set_name: str,
    *,
    recipe: str = "fast",
    documents: Sequence[str] | None = None,
    folds: int = 5,
) -> list[Document]:
    """Each document, as annotated by a model that was trained on the other folds."""
    training = _prepare(corpus, recipe, documents, None)
    gold = corpus.documents(set_name, training.ids)
    if not 2 <= folds <= len(gold):
        raise CrmtError(
            f"{len(gold)} documents cannot make {folds} folds. Ask for 2 to {len(gold)}."
        )
    index = corpus.vocabulary(set_name).index()[0]
    annotated = list(gold)
    for fold in range(folds):
        others = [document for number, document in enumerate(gold) if number % folds != fold]
        with tempfile.TemporaryDirectory() as scratch:
            if training.recipe.encoder:
                ids = [document.id for document in others]
                train(corpus, scratch, sets=[set_name], recipe=training.recipe, documents=ids)
                annotator = load(scratch)
            else:
                annotator = Annotator(
                    (set_name,), {set_name: training.fit(set_name, others, index)}, {}
                )
            annotated[fold::folds] = annotator.annotate_many(gold[fold::folds])
            del annotator  # Windows cannot remove files that are mapped.
        logger.info("%s: fold %d of %d is done", set_name, fold + 1, folds)
    return annotated
