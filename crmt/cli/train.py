"""`crmt train`."""

import logging
import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

import click
import psutil

from crmt.cli.options import address_option

logger = logging.getLogger(__name__)
Item = TypeVar("Item")
Result = TypeVar("Result")

_MEMORY_PER_SET = 3 * 2**30


@click.command()
@click.argument("corpus_path", metavar="CORPUS", type=click.Path(path_type=Path))
@click.option("-o", "--output", metavar="MODEL", required=True, help="A folder or s3:// URI.")
@click.option("--recipe", default="fast", metavar="NAME|FILE", show_default=True)
@click.option(
    "--sets",
    metavar="SETS",
    help="Names such as CL,SO_EXT, or core (the default), extensions or all. "
    "For your own corpus, the name of the new set.",
)
@click.option(
    "--documents",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="IDS_FILE",
    help="Train on these documents. Default: CRAFT's 67 training articles, or all of your own.",
)
@click.option(
    "--ontology",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE",
    help="The ontology of your own corpus, or another release of one CRAFT set's.",
)
@click.option(
    "--workers",
    type=click.IntRange(min=1),
    metavar="N",
    help="Sets to train at once on this machine. 1 starts no Ray. Default: one a core.",
)
@click.option(
    "--trained-concepts-only",
    is_flag=True,
    help="Keep only the concepts that the training documents mention, as the starter model does.",
)
@address_option
def command(
    corpus_path: Path,
    output: str,
    recipe: str,
    sets: str | None,
    documents: Path | None,
    ontology: Path | None,
    workers: int | None,
    trained_concepts_only: bool,
    address: str | None,
) -> None:
    """Train a model. Training into an existing model adds or replaces the named sets.

    \b
    The full model for the ten core sets:
      crmt fetch craft
      crmt train "$(crmt fetch craft)" -o full
    """
    from crmt.formats.corpus import open_corpus, read_ids
    from crmt.pipeline.training import train
    from crmt.sets import choose_sets

    corpus = open_corpus(corpus_path, ontology=ontology, set_name=sets)
    names = choose_sets(sets or corpus.default_sets, corpus.sets, owner="the corpus")
    room = min(os.cpu_count() or 1, psutil.virtual_memory().total // _MEMORY_PER_SET)
    workers = min(workers or room, len(names))
    train(
        corpus,
        output,
        sets=names,
        recipe=recipe,
        documents=read_ids(documents) if documents else None,
        executor=_OnRay(address, workers) if address or workers > 1 else None,
        trained_concepts_only=trained_concepts_only,
    )
    logger.info("the model is in %s", output)


class _OnRay:
    """Starts Ray only when there is work, so that a mistake is reported before the wait."""

    def __init__(self, address: str | None, workers: int) -> None:
        self._address, self._workers = address, workers

    def map(self, function: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
        from crmt.distributed.executor import RayExecutor
        from crmt.distributed.runtime import connect

        with connect(self._address, cpus=self._workers):
            yield from RayExecutor(memory_per_task=_MEMORY_PER_SET).map(function, items)
