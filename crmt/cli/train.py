"""`crmt train`."""

import logging
import os
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

import click

from crmt.cli.options import (
    address_option,
    checkpoints_option,
    corpus_argument,
    documents_option,
    encoder_option,
    encoding_option,
    gpus_option,
    model_output_option,
    ontology_option,
    refuse_other_options,
    training_data,
    training_sets_option,
)
from crmt.errors import CrmtError
from crmt.executor import Executor

if TYPE_CHECKING:
    from crmt.ontology.vocabulary import Vocabulary

logger = logging.getLogger(__name__)


@click.command()
@corpus_argument
@model_output_option
@click.option("--recipe", default="fast", metavar="NAME|FILE", show_default=True)
@encoder_option
@training_sets_option
@documents_option
@ontology_option
@encoding_option
@click.option(
    "--workers",
    type=click.IntRange(min=1),
    metavar="N",
    help="Sets to train at once. 1 starts no Ray. Default: as many as cores and memory allow.",
)
@gpus_option
@checkpoints_option
@click.option(
    "--trained-concepts-only",
    is_flag=True,
    help="Keep only the concepts that the training documents mention, as the starter model does.",
)
@click.option(
    "--without-dev",
    is_flag=True,
    help="Leave the corpora's development splits out, to score them with `evaluate --split dev`.",
)
@click.option(
    "--add",
    is_flag=True,
    help="Add the documents to what the model's sets have learned, in place of replacing them.",
)
@address_option
def command(
    corpus_path: Path,
    output: str,
    recipe: str,
    encoder: str | None,
    sets: str | None,
    documents: Path | None,
    ontology: "Vocabulary | None",
    encoding: str | None,
    workers: int | None,
    gpus: float | None,
    checkpoints: Path | None,
    trained_concepts_only: bool,
    without_dev: bool,
    add: bool,
    address: str | None,
) -> None:
    """Train a model. Training into an existing model adds or replaces the named sets.

    \b
    CORPUS is CRAFT, the general corpora, your own files, or a YAML file that lists corpora:
      crmt train "$(crmt fetch general)" -o full --sets general
      crmt train "$(crmt fetch craft)" -o full
    """
    from crmt.corpora.collection import Collection
    from crmt.recipes.recipe import read_recipe
    from crmt.training.train import train

    if add:
        _add(corpus_path, output, sets, encoding)
        return
    corpus, names, ids = training_data(corpus_path, sets, documents, ontology, encoding)
    if without_dev:
        if not isinstance(corpus, Collection):
            raise CrmtError("--without-dev is for corpora with splits. Use --documents instead.")
        held_out = set(corpus.ids_of("dev"))
        ids = [each for each in ids if each not in held_out]
    chosen = read_recipe(recipe).with_encoder(encoder) if encoder else read_recipe(recipe)
    executor: AbstractContextManager[Executor | None] = nullcontext()
    has_many_tasks = len(names) > 1 or chosen.is_ensemble or chosen.held_out_folds
    if address or (has_many_tasks and (workers or os.cpu_count() or 1) > 1):
        from crmt.distributed.training import ActorExecutor, Reservations
        from crmt.training.estimates import MemoryEstimates

        overrides = {} if gpus is None else {"gpus": {"": gpus}}
        reservations = Reservations(chosen, MemoryEstimates(corpus, ids), overrides)
        # Networks use all the cores, however few of them train at once.
        cpus = None if chosen.is_neural else workers
        executor = ActorExecutor(reservations, address, cpus=cpus, most=workers)
    with executor as started:
        train(
            corpus,
            output,
            sets=names,
            recipe=chosen,
            documents=ids,
            executor=started,
            trained_concepts_only=trained_concepts_only,
            checkpoints=checkpoints,
        )
    logger.info("the model is in %s", output)


def _add(path: Path, model: str, sets: str | None, encoding: str | None) -> None:
    from crmt.training.corrections import add_documents

    refuse_other_options("--add", ("add", "output", "sets", "encoding"))
    add_documents(path, model, sets, encoding)
