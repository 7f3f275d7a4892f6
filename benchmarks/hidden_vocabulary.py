"""Do the general sets' learned parts hold up under a larger vocabulary than they were trained on?

Trains without the development splits and with a third of each vocabulary hidden, gives each set
its whole vocabulary, and scores it on the development splits.
"""

from dataclasses import dataclass, replace
from pathlib import Path

import click

from crmt.corpora.collection import Collection, read_collection
from crmt.corpora.description import GENERAL
from crmt.jit.hashing import key_of
from crmt.ontology.terms import Ontology
from crmt.ontology.vocabulary import Vocabulary
from crmt.pipeline.annotator import load
from crmt.study.general import as_table, evaluate
from crmt.training.ontologies import add_ontology
from crmt.training.train import train


@dataclass(frozen=True)
class TwoThirds(Vocabulary):
    def concepts(self) -> Ontology:
        whole = super().concepts()
        return replace(whole, terms={id: t for id, t in whole.terms.items() if key_of(id) % 3})


@dataclass(frozen=True)
class Hiding(Collection):
    def vocabulary(self, set_name: str) -> Vocabulary:
        return TwoThirds(**vars(super().vocabulary(set_name)))


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.option("-o", "--output", type=click.Path(path_type=Path), required=True)
def main(data: Path, output: Path) -> None:
    corpora = read_collection(GENERAL, data)
    sets = [name for name in corpora.sets if name != "PHENOTYPE"]  # It has no development split.
    hiding = Hiding(corpora.description, corpora.folder, corpora.texts)
    train(hiding, output, sets=sets, documents=corpora.ids_of("train", without=("dev", "test")))
    for name in sets:
        add_ontology(corpora.vocabulary(name).files, output, name)
    click.echo(as_table(evaluate(corpora, load(output), "dev")))


if __name__ == "__main__":
    main()
