"""What overrides and negation add to the CPU time of annotation.

    python benchmarks/overrides.py FILE --model MODEL

The rules are made from the model's own mentions in FILE, the rarest wordings first, so that every
one applies somewhere. Half link a wording to another concept, and half block one.
"""

import time
from collections import Counter
from pathlib import Path
from statistics import median

import click

import crmt
from crmt.formats.reading import read_documents
from crmt.stages.override_file import Rule
from crmt.stages.wordings import Wordings


@click.command(help=__doc__)
@click.argument("file", type=click.Path(exists=True, path_type=Path))
@click.option("--model")
@click.option("--sets")
@click.option("--rules", "count", default=10_000)
@click.option("--rounds", default=3)
def main(file: Path, model: str | None, sets: str | None, count: int, rounds: int) -> None:
    texts = [document.text for document in read_documents(file)]
    plain = crmt.load(model, sets=sets)
    rows = plain.annotate_table(texts).select(["text", "set", "concept"]).to_pylist()
    uses = Counter(row["text"] for row in rows)
    rows = sorted({row["text"]: row for row in rows}.values(), key=lambda row: uses[row["text"]])
    rows = [rows[n] for n in sorted(set(Wordings([row["text"] for row in rows]).numbers))][:count]
    rules = [
        Rule("link", row["text"], rows[n - 1]["concept"], rows[n - 1]["set"], "", n)
        if n % 2
        else Rule("block", row["text"], "", "", "", n)
        for n, row in enumerate(rows)
    ]
    started = time.process_time()
    annotators = {"plain": plain, "overrides": crmt.load(model, sets=sets, overrides=rules)}
    click.echo(
        f"loading the model with {len(rules):,} rules: {time.process_time() - started:.1f} s"
    )
    annotators["negation"] = crmt.load(model, sets=sets, negation=True)
    seconds: dict[str, list[float]] = {name: [0.0] * rounds for name in annotators}
    for annotator in annotators.values():
        annotator.annotate_table(texts[:10])
    for turn in range(rounds):
        # They take turns at going first, on a part of the texts, so that all meet the same load.
        for part, start in enumerate(range(0, len(texts), 1000)):
            names = list(annotators)
            for name in names[part % 3 :] + names[: part % 3]:
                started = time.process_time()
                annotators[name].annotate_table(texts[start : start + 1000])
                seconds[name][turn] += time.process_time() - started
    for name, own in seconds.items():
        ratios = [a / b - 1 for a, b in zip(own, seconds["plain"], strict=True)]
        click.echo(f"{name}: {median(own):.1f} s, " + ", ".join(f"{each:+.1%}" for each in ratios))


if __name__ == "__main__":
    main()
