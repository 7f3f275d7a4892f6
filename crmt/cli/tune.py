"""`crmt tune`."""

import math
from pathlib import Path
from typing import TYPE_CHECKING

import click

from crmt.cli.options import address_option, encoding_option, ontology_option, training_data
from crmt.errors import CrmtError

if TYPE_CHECKING:
    from crmt.ontology.vocabulary import Vocabulary


@click.command()
@click.argument("space_name", metavar="SPACE")
@click.argument(
    "corpus_path",
    metavar="[CORPUS]",
    required=False,
    envvar="CRMT_CORPUS",
    type=click.Path(path_type=Path),
)
@click.option(
    "-o",
    "--output",
    metavar="DIR",
    help="A folder or s3:// URI. Default: searches/SPACE in the cache.",
)
@click.option(
    "--sets",
    metavar="SETS",
    help="Names such as CL,SO_EXT, or core (CRAFT's default), extensions, general or all. "
    "For your own corpus, the name of its set.",
)
@click.option(
    "--documents",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="IDS_FILE",
    help="Use these documents. Default: CRAFT's 67 training articles, or all of your own.",
)
@ontology_option
@encoding_option
@click.option("--early-stopping", is_flag=True, help="Stop trials that fall behind (ASHA).")
@click.option(
    "--workers",
    type=click.IntRange(min=1),
    metavar="N",
    help="Trials to run at once, without a cluster. Default: as many as this machine holds.",
)
@address_option
def command(
    space_name: str,
    corpus_path: Path | None,
    output: str | None,
    sets: str | None,
    documents: Path | None,
    ontology: "Vocabulary | None",
    encoding: str | None,
    early_stopping: bool,
    workers: int | None,
    address: str | None,
) -> None:
    """Search for a recipe's best settings, set by set. Run it again to resume.

    SPACE is crf, bilstm, fast or a YAML file. CORPUS is by default the one that CRMT_CORPUS
    names, or else the CRAFT that `crmt fetch craft` keeps in the cache.

    \b
      crmt tune crf CRAFT -o search --sets CL
      crmt train CRAFT -o model --sets CL --recipe search/CL/best.yaml
    """
    from crmt.distributed.tune import ray_runner
    from crmt.storage.cache import cache_folder
    from crmt.storage.folder import open_folder
    from crmt.study.tuning.report import BEST, describe
    from crmt.study.tuning.search import search
    from crmt.study.tuning.space import read_space

    space = read_space(space_name)
    if early_stopping:
        stopping = space.early_stopping.model_copy(update={"enabled": True})
        space = space.model_copy(update={"early_stopping": stopping})
    corpus, names, ids = training_data(
        corpus_path or _cached_craft(), sets, documents, ontology, encoding
    )
    folder = open_folder(output or cache_folder() / "searches" / Path(space_name).stem)
    cpus = workers and math.ceil(workers * space.resources.cpus)
    with ray_runner(space, address, cpus=cpus) as runner:
        winners = search(space, corpus, folder, runner, sets=names, documents=ids)

    for name, (best, estimate) in winners.items():
        if best:
            score = f"{space.metric} {best.scores[space.metric]:.4f}"
            if estimate and estimate.scores:
                score += f" (estimate {estimate.scores[space.metric]:.4f})"
            click.echo(
                f"{name}\t{score}\t{describe(best.values)}\t{folder.locate(f'{name}/{BEST}')}"
            )
    if failed := [name for name in names if not winners[name].best]:
        raise CrmtError(
            f"every trial of {', '.join(failed)} failed, for the reasons in "
            f"{folder.locate(f'{failed[0]}/trials.csv')}. The same command tries them again."
        )


def _cached_craft() -> Path:
    from crmt.storage.cache import cache_folder
    from crmt.storage.sources import CRAFT_VERSION

    path = cache_folder() / f"craft-{CRAFT_VERSION}"
    if not path.is_dir():
        raise CrmtError(
            f"no corpus is named, and there is none at {path}. Give CORPUS, set CRMT_CORPUS, or "
            "run `crmt fetch craft`."
        )
    return path
