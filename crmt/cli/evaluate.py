"""`crmt evaluate`: score a model, a recipe or another system's predictions."""

import json
import logging
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import click

import crmt
from crmt.cli.options import (
    encoding_option,
    min_scores_option,
    ontology_option,
    overrides_option,
    refuse_other_options,
)
from crmt.corpora.collection import Collection
from crmt.corpora.corpus import Corpus, open_corpus, read_ids
from crmt.errors import CrmtError
from crmt.scoring.linking import LinkingReport
from crmt.scoring.mistakes import is_mistakes_file, write_mistakes
from crmt.scoring.predictions import set_folders
from crmt.scoring.report import SetReport
from crmt.scoring.tables import details_table, linking_table, official_tsv, summary_table
from crmt.sets import choose_sets
from crmt.storage.atomic import atomic_file
from crmt.study import general
from crmt.study.evaluation import (
    evaluate_files,
    evaluate_linking,
    evaluate_model,
    evaluate_recipe,
)

if TYPE_CHECKING:
    from crmt.ontology.vocabulary import Vocabulary

logger = logging.getLogger(__name__)

_PATH = click.Path(path_type=Path)
_COLLECTION_OPTIONS = (
    *("model", "folds", "recipe", "sets", "documents", "split", "encoding", "as_json"),
    *("min_score", "overrides"),
)


@click.command("evaluate")
@click.argument("corpus_path", metavar="CORPUS", type=_PATH)
@click.option("--model", metavar="DIR", help="Score this model: a folder, s3:// URI or starter.")
@click.option("--predictions", type=_PATH, metavar="DIR", help="Score DIR/<SET>/<id>.bionlp.")
@click.option(
    "--cross-validate",
    "folds",
    type=click.IntRange(min=2),
    metavar="K",
    help="Score a recipe by training it on K folds of the training documents.",
)
@click.option("--recipe", metavar="NAME|FILE", help="The recipe to cross-validate. Default: fast.")
@click.option(
    "--sets",
    metavar="SETS",
    help="Names such as CL,SO_EXT, or core, extensions or all. Default: those of the model or the "
    "predictions; core when cross-validating.",
)
@click.option(
    "--documents",
    type=_PATH,
    metavar="IDS_FILE",
    help="Score these documents, one id a line. Default: CRAFT's 30 test articles (its 67 training "
    "articles when cross-validating), or all of your own corpus.",
)
@click.option(
    "--split",
    type=click.Choice(["test", "dev"]),
    help="Of corpora that have splits, such as the general ones. Default: test.",
)
@ontology_option
@min_scores_option
@overrides_option
@click.option(
    "--official",
    is_flag=True,
    help="Use the shared task's rules, which drop unknown ids and skip documents without a file.",
)
@click.option("--details", is_flag=True, help="Add a table on spans, unseen concepts and scores.")
@click.option("--linking", is_flag=True, help="Score only the model's linkers, on the gold spans.")
@click.option("--json", "as_json", is_flag=True, help="Print every figure as JSON.")
@click.option(
    "--tsv",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Write the official scorer's per-document table as DIR/<set>_results.tsv.",
)
@click.option(
    "--errors",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE",
    help="Write every error with its context, as TSV.",
)
@encoding_option
def command(
    corpus_path: Path,
    model: str | None,
    predictions: Path | None,
    folds: int | None,
    recipe: str | None,
    sets: str | None,
    documents: Path | None,
    split: Literal["test", "dev"] | None,
    ontology: "Vocabulary | None",
    encoding: str | None,
    min_score: float | dict[str, float] | None,
    overrides: Path | None,
    official: bool,
    details: bool,
    linking: bool,
    as_json: bool,
    tsv: Path | None,
    errors: Path | None,
) -> None:
    """Score against CORPUS: CRAFT, the general corpora, a YAML list of corpora, or your own."""
    if model is None and predictions is None and folds is None:
        model = os.environ.get("CRMT_MODEL") or None
    if sum(source is not None for source in (model, predictions, folds)) != 1:
        raise CrmtError(
            "say what to score with one of --model, --predictions and --cross-validate."
        )
    if recipe is not None and folds is None:
        raise CrmtError("--recipe goes with --cross-validate. A model has its recipe already.")
    if min_score is not None and model is None:
        raise CrmtError("--min-score goes with --model. Leave it out, or score a model.")
    if overrides is not None and (model is None or linking):
        raise CrmtError("--overrides goes with --model, and not with --linking.")
    if linking and (model is None or min_score is not None or official or details or tsv or errors):
        raise CrmtError(
            "--linking needs --model, and takes none of --min-score, --official, --details, --tsv "
            "and --errors."
        )
    if errors and errors.exists() and not is_mistakes_file(errors):
        raise CrmtError(f"{errors}: this file is not an earlier list of errors. Name a new file.")
    corpus = open_corpus(corpus_path, ontology=ontology, set_name=sets, encoding=encoding)
    names = choose_sets(sets, corpus.sets, owner="the corpus") if sets is not None else None
    default_ids = corpus.training_ids if folds else corpus.test_ids
    ids = read_ids(documents) if documents else default_ids

    if isinstance(corpus, Collection):
        refuse_other_options("several corpora", _COLLECTION_OPTIONS)
    elif split:
        raise CrmtError("--split is for corpora with splits. Use --documents instead.")
    annotator = None
    if model is not None:
        shared = _shared_sets(model, sets, corpus)
        annotator = crmt.load(model, sets=shared, min_score=min_score, overrides=overrides)

    if isinstance(corpus, Collection):
        if annotator:
            rows = general.evaluate(corpus, annotator, split or "test", ids if documents else None)
        else:
            assert folds is not None
            chosen = names or corpus.sets
            rows = [general.cross_validate(corpus, s, ids, recipe or "fast", folds) for s in chosen]
        click.echo(general.as_json(rows) if as_json else general.as_table(rows))
        return
    if annotator:
        if linking:
            linked = evaluate_linking(corpus, annotator, ids)
            click.echo(_json(linked) if as_json else linking_table(linked))
            return
        reports = evaluate_model(corpus, annotator, ids, official=official)
    elif predictions is not None:
        folders = _prediction_folders(predictions, sets, corpus)
        reports = [
            evaluate_files(corpus, *item, ids, official=official) for item in folders.items()
        ]
    else:
        assert folds is not None
        if folds > len(ids):
            raise CrmtError(f"{len(ids)} documents cannot make {folds} folds. Ask for fewer.")
        reports = []
        for name in names or corpus.default_sets:
            logger.info("cross-validating %s on %d documents", name, len(ids))
            reports.append(
                evaluate_recipe(
                    corpus, name, ids, recipe=recipe or "fast", folds=folds, official=official
                )
            )
    _print(reports, as_json=as_json, details=details)
    _save(reports, tsv, errors)


def _shared_sets(model: str, sets: str | None, corpus: Corpus) -> tuple[str, ...]:
    # Scoring predictions should not wait for the model's libraries to load.
    from crmt.model.folder import locate
    from crmt.model.manifest import read_manifest

    available = list(read_manifest(locate(model)).sets)
    model_sets = choose_sets(sets, available, owner=f"the model {model}")
    if shared := tuple(name for name in model_sets if name in corpus.sets):
        return shared
    raise CrmtError(
        f"the model's sets ({', '.join(model_sets)}) are not in the corpus, which has "
        f"{', '.join(corpus.sets)}. Use a corpus that has one of them."
    )


def _prediction_folders(predictions: Path, sets: str | None, corpus: Corpus) -> dict[str, Path]:
    folders = set_folders(predictions, corpus.sets)
    return {
        name: folders[name] for name in choose_sets(sets, list(folders), owner=str(predictions))
    }


def _json(reports: Sequence[SetReport | LinkingReport]) -> str:
    return json.dumps({report.name: report.to_dict() for report in reports}, indent=2)


def _print(reports: Sequence[SetReport], *, as_json: bool, details: bool) -> None:
    if as_json:
        click.echo(_json(reports))
        return
    click.echo(summary_table(reports))
    if details:
        click.echo(f"\n{details_table(reports)}")


def _save(reports: Sequence[SetReport], tsv: Path | None, errors: Path | None) -> None:
    if tsv:
        for report in reports:
            with atomic_file(tsv / f"{report.name.lower()}_results.tsv") as path:
                path.write_text(official_tsv(report), encoding="utf-8", newline="")
    if errors:
        with atomic_file(errors) as path, path.open("w", encoding="utf-8", newline="") as file:
            write_mistakes(reports, file)
