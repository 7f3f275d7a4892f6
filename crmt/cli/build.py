"""`crmt build`."""

import logging
from pathlib import Path

import click

from crmt.cli.fetch import base_url_option, download_bar
from crmt.cli.options import model_output_option
from crmt.errors import CrmtError
from crmt.storage.cache import cache_folder

logger = logging.getLogger(__name__)


@click.command()
@model_output_option
@click.option(
    "--sets", metavar="SETS", help="Names such as CL,DISEASE, or core or general. Default: both."
)
@click.option(
    "--data",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    metavar="DIR",
    help="Download nothing: use DIR/vocabularies, and the ontologies of a CRAFT folder in DIR.",
)
@click.option(
    "--species",
    multiple=True,
    metavar="NAME",
    help="Add the genes of a species, such as 'Sus scrofa'. Give it once for each.",
)
@base_url_option
@click.option("--refresh", is_flag=True, help="Download the vocabularies again, for new releases.")
def command(
    output: str,
    sets: str | None,
    data: Path | None,
    species: tuple[str, ...],
    base_url: str | None,
    refresh: bool,
) -> None:
    """Make the whole model: download the vocabularies, and index them. Nothing is trained.

    It lists the files before it downloads them. Run it again to resume.
    """
    from crmt.training.build import build, downloaded_files, files_in, packaged_sets

    chosen = packaged_sets(sets)
    if data and (species or base_url or refresh):
        raise CrmtError(
            "--data downloads nothing, so it takes none of --species, --base-url and --refresh. "
            "Every *.gene_info.gz in DIR/vocabularies is used."
        )
    if data:
        files = files_in(data, chosen)
    else:
        with download_bar() as progress:
            files = downloaded_files(
                cache_folder() / "general",
                chosen,
                species,
                base_url=base_url,
                refresh=refresh,
                progress=progress,
            )
    build(output, files)
    logger.info("the model is in %s. Name it with --model, or in CRMT_MODEL", output)
