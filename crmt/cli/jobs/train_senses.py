"""`jobs/train_senses.py`."""

from functools import partial
from pathlib import Path

import click
from sklearn.metrics import roc_auc_score

from crmt.corpora.collection import read_collection
from crmt.corpora.corpus import open_corpus
from crmt.corpora.description import GENERAL
from crmt.model.folder import checked_part
from crmt.model.manifest import read_manifest
from crmt.pipeline.loading import load_set
from crmt.sets import CORE
from crmt.training import senses
from crmt.training.starter import even_records

_PATH = click.Path(exists=True, path_type=Path)
_LEAST_KEPT = 0.6


@click.command()
@click.argument("craft", type=_PATH)
@click.argument("pubmed", type=_PATH)
@click.argument("labels", type=_PATH)
@click.option("--general", type=_PATH, required=True, help="The folder of `crmt fetch general`.")
@click.option("--model", type=_PATH, required=True, help="A `fast` model of the labelled sets.")
@click.option("-o", "--output", type=click.Path(file_okay=False, path_type=Path), required=True)
def command(
    craft: Path, pubmed: Path, labels: Path, general: Path, model: Path, output: Path
) -> None:
    """Rebuild the check for everyday senses, and cross-validate it."""
    articles, corpora = open_corpus(craft), read_collection(GENERAL, general)
    abstracts, labelled = even_records(pubmed), senses.read_labels(labels)
    entries, locate = read_manifest(model).sets, partial(checked_part, model)
    recognisers = {name: load_set(locate, entries[name]) for name in sorted(labelled)}
    # The development splits stay free to measure what the check costs.
    ids = corpora.ids_of("train", without=("dev", "test"))
    gold = {name: corpora.documents(name, ids) for name in corpora.sets}
    gold |= {name: articles.documents(name, articles.training_ids) for name in CORE}
    check = senses.untrained_check(abstracts, gold[CORE[0]])
    examples = senses.sense_examples(check, recognisers, abstracts, labelled, gold)
    output.mkdir(parents=True, exist_ok=True)
    senses.fit_senses(check, examples).save(output)

    rightness, is_gold = senses.held_out_probabilities(check, examples), examples.documents < 0
    right, kept = examples.labels[~is_gold], rightness[~is_gold] >= _LEAST_KEPT
    click.echo(
        f"{len(right):,} labelled mentions, {right.mean():.1%} right; "
        f"area under the ROC curve {roc_auc_score(right, rightness[~is_gold]):.3f}.\n"
        f"From a probability of {_LEAST_KEPT}: {right[kept].mean():.1%} are right, "
        f"{right[kept].sum() / right.sum():.1%} of the right ones stay, and "
        f"{(rightness[is_gold] >= _LEAST_KEPT).mean():.1%} of the corpora's own."
    )
