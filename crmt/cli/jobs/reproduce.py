"""Train and score recipes on CRAFT, and compare them with the published systems.

DIR gets a result for each recipe and set, each recipe's model, and a table and a plot of all the
results there. Run the command again to resume. The exit status is 1 if anything failed.
"""

import logging
from itertools import islice
from pathlib import Path

import click

from crmt.cli.options import (
    address_option,
    checkpoints_option,
    corpus_argument,
    encoder_option,
    gpus_option,
    training_data,
)
from crmt.corpora.cached import CachedCorpus
from crmt.errors import CrmtError
from crmt.formats.reading import read_documents
from crmt.recipes.recipe import Recipe, read_recipe
from crmt.study.comparison import TABLE, write_comparison
from crmt.study.trials import Study, Trial, run_in_turn

logger = logging.getLogger("crmt.reproduce")

MOST_ABSTRACTS = 1000


@click.command(help=__doc__)
@corpus_argument
@click.option(
    "-o",
    "--output",
    metavar="DIR",
    required=True,
    type=click.Path(file_okay=False, resolve_path=True, path_type=Path),
    help="A folder that every node sees.",
)
@click.option(
    "--recipes",
    default="",
    metavar="NAMES|FILES",
    help="Such as fast,crf,tuned.yaml. Default: none, which only writes the table and the plot.",
)
@encoder_option
@click.option("--sets", metavar="SETS", help="As for `crmt train`. Default: core.")
@click.option(
    "--abstracts",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    metavar="PUBMED_FILE",
    help=f"Measure speed on its first {MOST_ABSTRACTS:,} abstracts. Default: on the test articles.",
)
@checkpoints_option
@click.option(
    "--workers", type=click.IntRange(1), metavar="N", help="CPUs of the private Ray. 1 starts none."
)
@gpus_option
@address_option
def command(
    corpus_path: Path,
    output: Path,
    recipes: str,
    encoder: str | None,
    sets: str | None,
    abstracts: Path | None,
    checkpoints: Path | None,
    workers: int | None,
    gpus: float | None,
    address: str | None,
) -> int:
    craft, names, _ = training_data(corpus_path, sets)
    if recipes and not craft.test_ids:
        raise CrmtError(f"{corpus_path}: it has no test articles. Fetch the whole of CRAFT.")
    corpus = CachedCorpus(craft, output / "work" / "hierarchies")
    texts = read_abstracts(abstracts) if abstracts else ()
    study = Study(corpus, output, checkpoints and checkpoints.resolve(), texts)
    trials = study.plan(read_recipes(recipes, encoder), names)
    failed: list[Trial] = []
    try:
        if workers == 1 and not address:
            failed = run_in_turn(study, trials)
        elif trials:
            from crmt.distributed.runtime import connect
            from crmt.distributed.trials import run_trials

            with connect(address, cpus=workers):
                failed = run_trials(study, trials, gpus)
    finally:
        if has_results := write_comparison(output):
            logger.info("the comparison is in %s", output / TABLE)
    if failed:
        logger.warning("these failed: %s", "; ".join(map(str, failed)))
    elif not has_results:
        raise CrmtError(f"{output} holds no results. Name what to train with --recipes.")
    return 1 if failed else 0


def read_recipes(choice: str, encoder: str | None) -> dict[str, Recipe]:
    """By name. A file's name is the recipe's, without its extension."""
    recipes = {}
    for each in dict.fromkeys(filter(None, map(str.strip, choice.split(",")))):
        if (name := Path(each).stem) in recipes:
            raise CrmtError(f"two of the recipes are called {name}. Rename {each}.")
        recipe = read_recipe(each)
        recipes[name] = recipe.with_encoder(encoder) if encoder and recipe.encoder else recipe
    return recipes


def read_abstracts(path: Path) -> tuple[str, ...]:
    # A record's first line is its title.
    texts = (each.text for each in read_documents(path) if "\n" in each.text.strip())
    if abstracts := tuple(islice(texts, MOST_ABSTRACTS)):
        return abstracts
    raise CrmtError(f"{path}: it holds no abstract. Give a PubMed XML file.")
