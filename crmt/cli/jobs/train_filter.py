"""`jobs/train_filter.py`."""

from pathlib import Path
from statistics import mean

import click

from crmt.corpora.corpus import open_corpus
from crmt.study.no_corpus import LOOKUPS, FilterStudy


@click.command()
@click.argument("craft", type=click.Path(path_type=Path))
@click.option("-o", "--output", type=click.Path(path_type=Path), required=True)
def command(craft: Path, output: Path) -> None:
    """Rebuild the filter for ontologies that have no corpus, and measure it on CRAFT."""
    study, rows = FilterStudy(open_corpus(craft)), []
    _show("Left out", *(f"Lookup, {variant}" for variant in LOOKUPS), "Filter")
    for name, scores in study.scores():
        rows.append(scores)
        _show(name, *(f"{each:.3f}" for each in scores))
    _show("mean", *(f"{mean(column):.3f}" for column in zip(*rows, strict=True)))
    study.save(output)


def _show(*cells: str) -> None:
    click.echo(f"| {' | '.join(cells)} |")
