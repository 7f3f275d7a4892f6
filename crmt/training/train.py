"""Training a recipe on a corpus, into a model."""

import logging
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path

from crmt import __version__
from crmt.components.context import TrainingContext
from crmt.components.neural.extra import require_neural
from crmt.components.training_set import Gold, corpus_fingerprint
from crmt.components.transformer.runs import run_fingerprint
from crmt.corpora.collection import Collection
from crmt.corpora.corpus import Corpus
from crmt.document import Document
from crmt.errors import CrmtError
from crmt.executor import Executor, Loop
from crmt.jit.types import Records
from crmt.model.folder import ModelUpdate, updating
from crmt.model.manifest import LearnedPart, Part, SetEntry
from crmt.pipeline.annotator import Annotator, load
from crmt.pipeline.loading import load_set
from crmt.recipes.recipe import Recipe, read_recipe
from crmt.sets import in_reading_order
from crmt.storage.checksums import fingerprint
from crmt.text.batch import Batch
from crmt.training.encoders import encoder_groups, tune_encoders
from crmt.training.set_training import Cost, SetTraining, Trained, require_annotations

__all__ = ["Cost", "cross_validate", "train"]

logger = logging.getLogger(__name__)

_FAR_FEWER = 2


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

    Its other sets are kept. After a failure or an interruption, the finished sets are still put in.
    """
    training = _prepare(corpus, recipe, documents, checkpoints)
    training = replace(training, trained_concepts_only=trained_concepts_only)
    costs: list[Cost] = []
    failure = None
    with updating(model) as update:
        try:
            for wave in _waves(training, sets, update):
                costs += _train_wave(training, wave, update, executor or Loop())
        except BaseException as error:
            failure = error
    if failure:
        if update.sets:
            logger.info("the model keeps the sets that were finished: %s", ", ".join(update.sets))
        raise failure
    return costs


def _waves(training: SetTraining, sets: Sequence[str], update: ModelUpdate) -> Iterator[list[str]]:
    """The sets in groups, each after those that it reads.

    Genes cannot do without species, so what they read is added where the model lacks it.
    """
    corpus, rules = training.corpus, training.rules_of
    needed = {read for name in sets if rules(name).species for read in rules(name).reads}
    due = {*sets, *(name for name in needed if name in corpus.sets and not update.entry(name))}
    names = in_reading_order(sets, {name: rules(name).reads for name in due})
    while names:
        wave = [name for name in names if set(names).isdisjoint(rules(name).reads)]
        names = [name for name in names if name not in wave]
        yield wave


def _train_wave(
    training: SetTraining, names: Sequence[str], update: ModelUpdate, executor: Executor
) -> Iterator[Cost]:
    corpus = training.corpus
    gold = {name: corpus.documents(name, training.ids) for name in names}
    if (encoder := training.recipe.encoder) and len({len(own) for own in gold.values()}) > 1:
        # Only sets that have the same texts can share an encoder.
        apart = {"encoder": encoder.model_copy(update={"shared": False})}
        training = replace(training, recipe=training.recipe.model_copy(update=apart))
    fingerprints = _fingerprints(training, gold, update)
    if current := [name for name in names if update.holds(name, fingerprints[name])]:
        logger.info("up to date already: %s", ", ".join(current))
    # The slowest first, so that no core waits for one at the end.
    due = sorted(set(names) - set(current), key=lambda name: (-corpus.vocabulary(name).size, name))
    for name in due:
        _warn_of_loss(name, update.entry(name), len(gold[name]))
    marks = {name: read_marks(training.rules_of(name).reads, gold[name], update) for name in due}
    trained = _train_sets(replace(training, marks=marks), gold, due, executor)
    for number, (entry, parts, cost) in enumerate(trained, start=1):
        entry.fingerprint = fingerprints[cost.name]
        update.put(cost.name, entry, *parts)
        logger.info("%s took %.0f s (%d of %d)", *cost[:2], number, len(due))
        yield cost


def _warn_of_loss(name: str, old: SetEntry | None, documents: int) -> None:
    if old and documents * _FAR_FEWER <= len(old.learned.documents):
        logger.warning(
            "%s was trained on %d documents, and is about to be replaced by one trained on %d. "
            "To keep what it has learned, press Ctrl-C, and run the command with --add.",
            *(name, len(old.learned.documents), documents),
        )


def read_marks(
    reads: Sequence[str], documents: Sequence[Document], update: ModelUpdate
) -> dict[str, Records]:
    """The mentions in the documents of the model's sets that another reads."""
    entries = {name: entry for name in reads if (entry := update.entry(name))}
    if not entries:
        return {}
    batch = Batch([document.text for document in documents])
    for name, entry in entries.items():
        head = None
        if entry.encoder:
            from crmt.components.transformer.reader import Reader

            (head,) = Reader(update.folder_of(entry.encoder), [name]).heads()
        load_set(update.folder_of, entry, head).mark(batch, name)
    return batch.mentions


def _prepare(
    corpus: Corpus, recipe: str | Recipe, documents: Sequence[str] | None, checkpoints: Path | None
) -> SetTraining:
    recipe = read_recipe(recipe) if isinstance(recipe, str) else recipe
    if recipe.is_neural:
        require_neural("this recipe")
    ids = tuple(corpus.training_ids if documents is None else documents)
    if isinstance(corpus, Collection):
        corpus.check_training(documents)
    context = TrainingContext(recipe.seed, checkpoints and checkpoints.resolve())
    return SetTraining(corpus, ids, recipe, context)


def _fingerprints(training: SetTraining, gold: Gold, update: ModelUpdate) -> dict[str, str]:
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
        vocabulary, rules = corpus.vocabulary(name), training.rules_of(name)
        read = [entry.parts for other in rules.reads if (entry := update.entry(other))]
        fingerprints[name] = fingerprint(
            (__version__, recipe, recipe.file_stamps(), encoders.get(name)),
            (LearnedPart.NEWEST, rules, read),
            ([document.id for document in documents], corpus_fingerprint(documents)),
            (vocabulary.checksum, vocabulary.selection.to_dict(), training.trained_concepts_only),
        )
    return fingerprints


def _train_sets(
    training: SetTraining, gold: Gold, due: Sequence[str], executor: Executor
) -> Iterator[Trained]:
    if not due:
        return
    for count, names in groupby(due, lambda name: len(gold[name])):
        logger.info("training %s on %d documents", ", ".join(names), count)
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
