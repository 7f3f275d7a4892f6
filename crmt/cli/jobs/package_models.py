"""`jobs/package_models.py`."""

from pathlib import Path

import click

from crmt.training.starter import make_frequencies, make_starter


@click.command()
@click.argument("kind", type=click.Choice(["starter", "frequencies"]))
@click.argument("source", type=click.Path(exists=True, path_type=Path))
@click.option("-o", "--output", type=click.Path(file_okay=False, path_type=Path), required=True)
def command(kind: str, source: Path, output: Path) -> None:
    """Make the starter from a whole model, or the word frequencies from a PubMed file."""
    (make_starter if kind == "starter" else make_frequencies)(source, output)
