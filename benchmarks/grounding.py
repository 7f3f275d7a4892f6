"""The accuracy and the speed of `ground`, on the mentions of NCBI Disease and BC5CDR.

    python benchmarks/grounding.py DATA --model MODEL [--split test]

DATA is a folder as `crmt fetch general` leaves it. A mention counts if the vocabulary has one of
its ids, and is right if the first candidate is any of them.
"""

import re
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import click

import crmt

_FILES = {
    "NCBI Disease": ("ncbi-disease", "NCBIdevelopset_corpus.txt", "NCBItestset_corpus.txt"),
    "BC5CDR": ("bc5cdr", "CDR_DevelopmentSet.PubTator.txt", "CDR_TestSet.PubTator.txt"),
}
_TESTS = (("NCBI Disease", "DISEASE"), ("BC5CDR", "DISEASE"), ("BC5CDR", "CHEMICAL"))


class Example(NamedTuple):
    name: str
    context: str
    ids: set[str]


def examples(path: Path, annotator: crmt.Annotator) -> Iterator[Example]:
    for record in re.split(r"\n\s*\n", path.read_text(encoding="utf-8").strip()):
        title, abstract, *lines = record.splitlines()
        context = " ".join(line.split("|", 2)[2] for line in (title, abstract))
        for cells in (line.split("\t") for line in lines):
            if len(cells) > 5 and (cells[4] == "Chemical") == ("CHEMICAL" in annotator.sets):
                given = (each.strip() for each in re.split(r"[|+]", cells[5]))
                known = (
                    annotator.concept(each if ":" in each else f"MESH:{each}") for each in given
                )
                if ids := {concept.id for concept in known if concept}:
                    yield Example(cells[3], context, ids)


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.option("--model", required=True)
@click.option("--split", type=click.Choice(["dev", "test"]), default="dev")
def main(data: Path, model: str, split: str) -> None:
    click.echo("corpus\tset\tcontext\tmentions\tright\tno answer\tdistinct inputs a CPU second")
    for corpus, name in _TESTS:
        folder, *files = _FILES[corpus]
        annotator = crmt.load(model, sets=name)
        own = list(examples(data / "corpora" / folder / files[split == "test"], annotator))
        annotator.ground("a mispelt name, so that the word list is ready")
        for has_context in (True, False):
            inputs = [(each.name, each.context if has_context else None) for each in own]
            names, contexts = zip(*(distinct := list(dict.fromkeys(inputs))), strict=True)
            started = time.process_time()
            found = dict(zip(distinct, annotator.ground_many(names, contexts), strict=True))
            rate = len(distinct) / (time.process_time() - started)
            firsts = [found[each][0].concept if found[each] else None for each in inputs]
            right = sum(first in each.ids for first, each in zip(firsts, own, strict=True))
            shares = f"{right / len(own):.3f}\t{firsts.count(None) / len(own):.3f}"
            click.echo(f"{corpus}\t{name}\t{has_context}\t{len(own)}\t{shares}\t{rate:.0f}")


if __name__ == "__main__":
    main()
