"""Train an OpenNMT linker for each ontology, with its detector, each in a Ray actor of its own.

The largest starts first, and as many run at once as their reservations allow. Run the command
again to resume, or to retrain the sets whose corpus, ontology or settings have changed.
"""

import math
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from crmt.baselines.boguslav.translation.settings import TranslationSettings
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
from crmt.distributed.resources import GIB
from crmt.distributed.training import ActorExecutor, Reservations
from crmt.errors import CrmtError
from crmt.recipes.recipe import Recipe, read_recipe
from crmt.scoring.tables import aligned
from crmt.sets import choose_sets
from crmt.training.estimates import MemoryEstimates
from crmt.training.train import train

if TYPE_CHECKING:
    from crmt.ontology.vocabulary import Vocabulary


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
    ontology: "Vocabulary | None",
    checkpoints: Path | None,
    workers: int | None,
    address: str | None,
    **resources: Sequence[str],
) -> None:
    corpus, names, ids = training_data(corpus_path, sets, documents, ontology)
    chosen = with_translation(read_recipe(recipe), preset)
    chosen = chosen.with_encoder(encoder) if encoder else chosen
    overrides = {name: amounts(f"--{name}", given, names) for name, given in resources.items()}
    reservations = Reservations(chosen, MemoryEstimates(corpus, ids), overrides)
    run = partial(train, corpus, output, sets=names, recipe=chosen, documents=ids)
    with ActorExecutor(reservations, address, cpus=workers) as executor:
        try:
            run(executor=executor, checkpoints=checkpoints)
        finally:
            if executor.costs:
                click.echo(cost_table(executor, reservations))


def with_translation(recipe: Recipe, preset: str | None) -> Recipe:
    """The recipe's detector, and a translation linker that keeps any settings of its own."""
    if recipe.detector is None:
        raise CrmtError(
            "this recipe tags ids directly, so it can take no linker. Give one with a detector, "
            "such as crf-nmt."
        )
    own: dict[str, Any] = {"name": "translation"}
    if isinstance(recipe.linker, TranslationSettings):
        own["preset"] = recipe.linker.preset
        defaults = TranslationSettings.model_validate(own).model_dump()
        own |= {name: value for name, value in recipe.linker if value != defaults[name]}
    linker = TranslationSettings.model_validate(own | ({"preset": preset} if preset else {}))
    return recipe.model_copy(update={"linker": linker})


def cost_table(executor: ActorExecutor, reservations: Reservations) -> str:
    rows = [
        ["", "", "", "Memory, GiB", "", "", "", "CPU"],
        ["Set", "CPUs", "GPUs", "estimate", "reserved", "peak", "Seconds", "seconds"],
    ]
    for name, seconds, cpu_seconds, peak in sorted(executor.costs, key=lambda c: -c.peak_memory):
        needs = executor.reserved[name]
        estimate = reservations.estimates.of(reservations.recipe, name)
        shares = [f"{each:g}" for each in (needs.cpus, needs.gpus)]
        memory = [f"{each / GIB:.2f}" for each in (estimate, needs.memory, peak)]
        rows.append([name, *shares, *memory, f"{seconds:.0f}", f"{cpu_seconds:.0f}"])
    return aligned(rows)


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
        found |= dict.fromkeys(names, amount * GIB if flag == "--memory" else amount)
    return found
