"""`crmt batch`."""

import logging
from typing import Any

import click

from crmt.cli.options import (
    address_option,
    gpus_option,
    min_scores_option,
    negation_option,
    overrides_option,
    sets_option,
)
from crmt.cli.progress import progress_bar, show_summary

logger = logging.getLogger(__name__)

PARTLY_FAILED = 1
_SHOWN_FAILURES = 10


@click.command()
@click.argument("shards")
@click.option("-o", "--output", required=True, metavar="OUT", help="A folder or s3:// URI.")
@click.option(
    "--model",
    required=True,
    envvar="CRMT_MODEL",
    metavar="DIR|starter",
    help="A model folder or s3:// URI, or starter for the small model inside the package.",
)
@sets_option
@min_scores_option
@overrides_option
@negation_option
@click.option(
    "--workers",
    type=click.IntRange(min=1),
    metavar="N",
    help="Default: one for each CPU; for a neural model, as many as memory and GPUs allow.",
)
@gpus_option
@address_option
@click.option("--id-column", metavar="NAME", help="The id column of your own Parquet files.")
@click.option("--text-column", metavar="NAMES", help="Their text columns, such as title,abstract.")
@click.option(
    "--prune",
    is_flag=True,
    help="Delete the results of shards that SHARDS now lacks, and of PubMed's years before its "
    "newest baseline.",
)
def command(
    workers: int | None,
    gpus: float | None,
    address: str | None,
    id_column: str | None,
    text_column: str | None,
    **choices: Any,
) -> int:
    """Annotate Parquet shards on Ray.

    SHARDS is what `crmt ingest` wrote, or your own Parquet files. Run the same command again to
    resume, or after ingesting more. The exit status is 1 if a document or a shard failed.
    """
    from crmt.bulk.output import REPORT
    from crmt.bulk.run import open_run
    from crmt.formats._io.columns import ColumnChoice

    with open_run(columns=ColumnChoice(id_column, text_column), **choices) as run:
        if run.pending:
            from crmt.distributed.batch import annotate_pending

            with progress_bar("Annotating", run.pending_documents, "documents") as advance:
                placement: dict[str, Any] = {"address": address, "workers": workers, "gpus": gpus}
                annotate_pending(run, **placement, on_outcome=lambda done: advance(done.documents))
    report = run.report()
    _summarise(report, run.assignment.lease.folder.locate(REPORT))
    return 0 if report["status"] == "complete" else PARTLY_FAILED


def _summarise(report: dict[str, Any], location: str) -> None:
    for failure in report["failed_shards"]:
        logger.warning("%s/%s: %s", report["input"], failure["shard"], failure["reason"])
    for failure in report["failed_documents"][:_SHOWN_FAILURES]:
        logger.warning("%(shard)s, row %(row)d (id %(doc_id)s): %(reason)s", failure)
    run = report["run"]
    if run["documents"]:
        this_run = (
            f"{run['documents']:,} documents in {run['seconds']:,.0f} s, "
            f"{run['steady_documents_per_second']:,.0f} a second once started, "
            f"workers: {len(run['workers'])}"
        )
    else:
        this_run = "nothing new"
    if run["documents_taken_over"]:
        this_run += f"; {run['documents_taken_over']:,} documents keep their mentions"
    complete = sum(shard["complete"] for shard in report["shards"])
    lines = {
        "This run": this_run,
        "Shards": f"{complete:,} of {len(report['shards']):,} complete",
        "Documents": (
            "{documents_in:,} in: {documents_annotated:,} annotated, {documents_failed:,} failed, "
            "{documents_unfinished:,} unfinished".format_map(report)
        ),
        "Deletions": f"{report['deletions']:,}",
        "Mentions": f"{report['mentions']:,}",
        "Report": location,
    }
    show_summary(lines)
