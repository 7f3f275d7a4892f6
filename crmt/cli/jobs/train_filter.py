"""`jobs/train_filter.py`."""

from pathlib import Path
from statistics import mean

import click

from crmt.corpora.collection import read_collection
from crmt.corpora.corpus import open_corpus
from crmt.corpora.description import GENERAL, Split
from crmt.study.no_corpus import LOOKUPS, FilterStudy
from crmt.training.starter import even_records

_PATH = click.Path(exists=True, path_type=Path)


@click.command()
@click.argument("craft", type=click.Path(path_type=Path))
@click.option("-o", "--output", type=click.Path(path_type=Path), required=True)
@click.option("--general", type=_PATH, help="The folder of `crmt fetch general`.")
@click.option("--pubmed", type=_PATH, help="A file whose even PMIDs are text for --learn-from.")
@click.option("--split", type=click.Choice(["dev", "test"]), default="dev", show_default=True)
def command(
    craft: Path, output: Path, general: Path | None, pubmed: Path | None, split: Split
) -> None:
    """Rebuild the filter for ontologies that have no corpus, and measure it."""
    corpora = read_collection(GENERAL, general) if general else None
    study, rows = FilterStudy(open_corpus(craft), corpora), []
    study.save(output)
    if corpora:
        texts = [each.text for each in even_records(pubmed)] if pubmed else []
        _show(f"Corpus, {split}", "Filter", "With --learn-from")
        for name, scores in study.general_scores(corpora, split, texts):
            _show(name, *(f"{each:.3f}" for each in scores))
    _show("Left out", *(f"Lookup, {variant}" for variant in LOOKUPS), "Filter")
    for name, scores in study.scores():
        rows.append(scores)
        _show(name, *(f"{each:.3f}" for each in scores))
    _show("mean", *(f"{mean(column):.3f}" for column in zip(*rows, strict=True)))


def _show(*cells: str) -> None:
    click.echo(f"| {' | '.join(cells)} |")
