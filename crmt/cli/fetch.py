"""`crmt fetch`: download a corpus, PubMed or an ontology."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click
import rich.console
import rich.progress

from crmt.storage.cache import cache_folder
from crmt.storage.download import Progress
from crmt.storage.sources import fetch_craft, fetch_ontology, fetch_pubmed

base_url_option = click.option("--base-url", metavar="URL", help="Download from this mirror.")


@click.command("fetch")
@click.argument("name")
@click.option(
    "-o",
    "--output",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Keep the download under DIR. Default: the cache, which CRMT_CACHE moves.",
)
@base_url_option
@click.option("--refresh", is_flag=True, help="Replace a kept ontology with its latest release.")
def command(name: str, output: Path | None, base_url: str | None, refresh: bool) -> None:
    """Download NAME, and print where it is.

    \b
    craft    the CRAFT 4.0.1 corpus: crmt train "$(crmt fetch craft)" -o model
    general  the corpora and vocabularies of the general sets, to retrain them
    pubmed   PubMed's baseline and updates (tens of GB); run it again for new files
    doid     or any other OBO Foundry ontology, by its id
    """
    with download_bar() as progress:
        if name.lower() == "craft":
            path = fetch_craft(output or cache_folder(), base_url=base_url, progress=progress)
        elif name.lower() == "general":
            from crmt.corpora.downloads import fetch_general

            folder = output or cache_folder()
            path = fetch_general(folder, base_url=base_url, refresh=refresh, progress=progress)
        elif name.lower() == "pubmed":
            path = fetch_pubmed(output or cache_folder(), base_url=base_url, progress=progress)
        else:
            folder = output or cache_folder() / "ontologies"
            path = fetch_ontology(
                name, folder, base_url=base_url, refresh=refresh, progress=progress
            )
    click.echo(path.absolute())


@contextmanager
def download_bar() -> Iterator[Progress]:
    """A bar on a terminal; in a log, a line for each task."""
    console = rich.console.Console(stderr=True)
    bar = rich.progress.Progress(
        rich.progress.TextColumn("{task.description}", markup=False),
        rich.progress.BarColumn(),
        rich.progress.DownloadColumn(),
        rich.progress.TransferSpeedColumn(),
        console=console,
        transient=True,
        disable=not console.is_terminal,
    )
    line = bar.add_task("", total=None)

    def show(task: str, done: int, total: int | None) -> None:
        if bar.tasks[0].description != task:
            bar.reset(line, description=task)
            bar.tasks[0].total = total
            if not console.is_terminal:
                click.echo(f"crmt: {task}", err=True)
        bar.update(line, completed=done)

    with bar:
        yield show
