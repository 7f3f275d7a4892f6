"""What `crmt train --add` gains, beside training on the corrections alone or on everything.

    python benchmarks/corrections.py CRAFT [--set CL]

CRAFT's training articles are cut in three. In turn, one part is the first corpus, the next the
corrections, and the last is scored. The test articles are not read.
"""

import tempfile
from collections import defaultdict
from pathlib import Path

import click

import crmt
from crmt.corpora.corpus import open_corpus
from crmt.formats.writing import write_documents
from crmt.scoring.metric import Counts
from crmt.study.evaluation import evaluate_model
from crmt.training.corrections import add_documents
from crmt.training.train import train


@click.command(help=__doc__)
@click.argument("craft", type=click.Path(exists=True, path_type=Path))
@click.option("--set", "name", default="CL")
def main(craft: Path, name: str) -> None:
    corpus = open_corpus(craft)
    parts = [corpus.training_ids[start::3] for start in range(3)]
    results: dict[str, list[Counts]] = defaultdict(list)

    def score(case: str, model: Path, turn: int) -> None:
        [report] = evaluate_model(corpus, crmt.load(model), parts[turn % 3])
        results[case].append(report.total)

    for turn in range(3):
        first, corrected = parts[turn], parts[(turn + 1) % 3]
        with tempfile.TemporaryDirectory() as scratch:
            model, both, files = (Path(scratch, each) for each in ("model", "both", "corrected"))
            train(corpus, model, sets=[name], documents=first)
            score("the first corpus", model, turn + 2)
            # This turn's first corpus is the corrections of the turn before.
            score("the corrections alone", model, turn + 1)
            write_documents(corpus.documents(name, corrected), "bionlp", files, sets=[name])
            for each in corpus.documents(name, corrected):
                (files / f"{each.id}.txt").write_text(each.text, encoding="utf-8")
            add_documents(files, model, name)
            score("the first corpus, and --add", model, turn + 2)
            train(corpus, both, sets=[name], documents=[*first, *corrected])
            score("both, trained anew", both, turn + 2)
    click.echo("learned from\tprecision\trecall\tF1")
    for case, counts in results.items():
        total = sum(counts, Counts())
        click.echo(f"{case}\t{total.precision:.3f}\t{total.recall:.3f}\t{total.f1:.3f}")


if __name__ == "__main__":
    main()
