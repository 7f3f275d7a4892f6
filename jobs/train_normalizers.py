#!/usr/bin/env python
"""Train an OpenNMT linker for each ontology, with its detector, each in a Ray actor of its own.

The largest starts first, and as many run at once as their reservations allow. Run the command
again to resume, or to retrain the sets whose corpus, ontology or settings have changed.
"""

import math
from collections.abc import Sequence
from pathlib import Path

import click

from crmt.cli.main import run
from crmt.cli.options import (
    address_option,
    checkpoints_option,
    corpus_argument,
    documents_option,
    encoder_option,
    model_output_option,
    ontology_option,
    training_data,
    training_sets_option,
)
from crmt.distributed.normalizers import Ledger, with_translation
from crmt.distributed.resources import GIB
from crmt.distributed.training import ActorExecutor, Reservations
from crmt.errors import CrmtError
from crmt.recipes.recipe import read_recipe
from crmt.sets import choose_sets
from crmt.training.estimates import MemoryEstimates
from crmt.training.train import train


@click.command(help=__doc__)
@corpus_argument
@model_output_option
@click.option(
    "--recipe",
    default="crf-nmt",
    metavar="NAME|FILE",
    show_default=True,
    help="Its detector is kept. Any other linker gives way to the translation linker.",
)
@click.option(
    "--preset",
    type=click.Choice(["compact", "paper"]),
    help="Of the linker. Default: the recipe's, or compact.",
)
@encoder_option
@training_sets_option
@documents_option
@ontology_option
@checkpoints_option
@click.option("--workers", type=click.IntRange(1), metavar="N", help="CPUs of the private Ray.")
@click.option(
    "--memory", multiple=True, metavar="[SET=]GIB", help="For an actor. Default: an estimate."
)
@click.option("--cpus", multiple=True, metavar="[SET=]N", help="Default: an even share.")
@click.option("--gpus", multiple=True, metavar="[SET=]SHARE", help="Default: an even share.")
@address_option
def command(
    corpus_path: Path,
    output: str,
    recipe: str,
    preset: str | None,
    encoder: str | None,
    sets: str | None,
    documents: Path | None,
    ontology: Path | None,
    checkpoints: Path | None,
    workers: int | None,
    memory: Sequence[str],
    cpus: Sequence[str],
    gpus: Sequence[str],
    address: str | None,
) -> None:
    corpus, names, ids = training_data(corpus_path, sets, documents, ontology)
    chosen = with_translation(read_recipe(recipe), preset)
    chosen = chosen.with_encoder(encoder) if encoder else chosen
    overrides = {
        "memory": {name: size * GIB for name, size in amounts("--memory", memory, names).items()},
        "cpus": amounts("--cpus", cpus, names),
        "gpus": amounts("--gpus", gpus, names),
    }
    reservations = Reservations(chosen, MemoryEstimates(corpus, ids), overrides)
    with ActorExecutor(reservations, address, cpus=workers) as executor:
        ledger = Ledger(executor, reservations)
        try:
            train(
                corpus,
                output,
                sets=names,
                recipe=chosen,
                documents=ids,
                executor=ledger,
                checkpoints=checkpoints,
            )
        finally:
            if ledger.costs:
                click.echo(ledger.table())


def amounts(flag: str, values: Sequence[str], sets: Sequence[str]) -> dict[str, float]:
    """By set, from values such as `4` and `PR=6`. The set "" stands for all the others."""
    found: dict[str, float] = {}
    for value in values:
        chosen, _, number = value.rpartition("=")
        try:
            amount = float(number)
        except ValueError:
            amount = math.nan
        if not (0 < amount < math.inf or (amount == 0 and flag == "--gpus")):
            raise CrmtError(f"{flag} {value}: give a positive number, alone or as in PR=2.")
        names = choose_sets(chosen, sets, owner="this run") if chosen else [""]
        found |= dict.fromkeys(names, amount)
    return found


if __name__ == "__main__":
    run(command)
