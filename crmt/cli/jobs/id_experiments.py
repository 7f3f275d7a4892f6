"""Run the id experiments of Boguslav et al.: token, type, shuffled, random and alphabetical ids.

Each trains a network to spell one set's ids, in a Ray actor of its own, and is scored on the
corpus's test documents. The table is printed, and written to TABLE with tabs between its columns.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

import click

from crmt.baselines.boguslav.translation.experiments import SCHEMES, Outcome, run_experiment
from crmt.baselines.boguslav.translation.settings import TranslationSettings
from crmt.cli.options import address_option, checkpoints_option, gpus_option, training_data
from crmt.components.context import TrainingContext
from crmt.components.neural.extra import require_neural
from crmt.errors import CrmtError
from crmt.recipes.recipe import Recipe
from crmt.scoring.tables import aligned
from crmt.storage.atomic import atomic_file
from crmt.training.estimates import MemoryEstimates

_COUNT = click.IntRange(1)


@click.command(help=__doc__)
@click.argument("corpus_path", metavar="CRAFT", type=click.Path(path_type=Path))
@click.option(
    "-o",
    "--output",
    metavar="TABLE",
    type=click.Path(dir_okay=False, path_type=Path),
    required=True,
    help="It is rewritten as each experiment ends.",
)
@click.option("--sets", metavar="SETS", help="As for `crmt train`. Default: core.")
@click.option(
    "--preset", type=click.Choice(["compact", "paper"]), default="compact", show_default=True
)
@click.option("--steps", type=_COUNT, metavar="N", help="Default: the preset's.")
@click.option("--batch-size", type=_COUNT, metavar="N", help="Default: the preset's.")
@checkpoints_option
@click.option("--workers", type=_COUNT, metavar="N", help="CPUs of the private Ray. 1 starts none.")
@gpus_option
@address_option
def command(
    corpus_path: Path,
    output: Path,
    sets: str | None,
    checkpoints: Path | None,
    workers: int | None,
    gpus: float | None,
    address: str | None,
    **given: object,
) -> None:
    require_neural("this job")
    corpus, names, ids = training_data(corpus_path, sets)
    if not corpus.test_ids:
        raise CrmtError(f"{corpus_path}: it has no test articles. Fetch the whole of CRAFT.")
    # Every pair is as likely, or else tokens and types would hardly differ.
    settings = TranslationSettings.model_validate(
        {"name": "translation", "target": "id", "mention_share": None}
        | {name: value for name, value in given.items() if value}
    )
    context = TrainingContext(checkpoints=checkpoints and checkpoints.resolve())
    tasks = {
        (name, scheme): partial(run_experiment, corpus, name, scheme, settings, context)
        for name in names
        for scheme in SCHEMES
    }
    if workers == 1 and not address:
        outcomes: Iterator[Outcome] = (task() for task in tasks.values())
    else:
        recipe = Recipe.model_validate({"detector": {"name": "lookup"}, "linker": settings})
        memory = partial(MemoryEstimates(corpus, ids).of, recipe)
        outcomes = on_ray(tasks, memory, address, workers, gpus)
    done: dict[tuple[str, str], Outcome] = {}
    for outcome in outcomes:
        done[outcome.set, outcome.scheme] = outcome
        rows = write_table(output, [done[key] for key in tasks if key in done])
    click.echo(aligned(rows))


def on_ray(
    tasks: Mapping[tuple[str, str], Callable[[], Outcome]],
    memory: Callable[[str], int],
    address: str | None,
    cpus: int | None,
    gpus: float | None,
) -> Iterator[Outcome]:
    from crmt.distributed.resources import reservable_memory
    from crmt.distributed.runtime import connect
    from crmt.distributed.scheduler import Call, Scheduler, results_of
    from crmt.distributed.shares import spread

    with connect(address, cpus=cpus), Scheduler() as scheduler:
        sizes = {name: reservable_memory(memory(name), name) for name, _ in tasks}
        _, each = spread(len(tasks), min(sizes.values()), gpus)
        calls = [
            Call(task, f"{name} {scheme}", replace(each, memory=sizes[name]), sizes[name])
            for (name, scheme), task in tasks.items()
        ]
        scheduler.submit(calls)
        yield from results_of(calls)


def write_table(path: Path, outcomes: list[Outcome]) -> list[list[str]]:
    rows = [list(Outcome._fields)]
    rows += [[f"{x:.4f}" if isinstance(x, float) else str(x) for x in each] for each in outcomes]
    with atomic_file(path) as scratch:
        scratch.write_text("".join("\t".join(row) + "\n" for row in rows), encoding="utf-8")
    return rows
