"""`crmt ingest`."""

import logging
from collections.abc import Generator
from contextlib import closing
from typing import TYPE_CHECKING, Any

import click

from crmt.cli.batch import PARTLY_FAILED
from crmt.cli.options import address_option, encoding_option
from crmt.cli.progress import progress_bar, show_summary
from crmt.cli.start_up import keep_pandas_from_arrow
from crmt.errors import CrmtError
from crmt.formats.reading import INPUT_FORMATS

if TYPE_CHECKING:
    from crmt.bulk.shard_writer import Job, Result

logger = logging.getLogger(__name__)

_WORTH_RAY_BYTES = 100 << 20
_TASK_MEMORY = 2**30


@click.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@click.option("-o", "--output", required=True, metavar="SHARDS", help="A folder or s3:// URI.")
@click.option(
    "--input-format", type=click.Choice(INPUT_FORMATS), help="Default: told from the content."
)
@encoding_option
@click.option("--id-column", metavar="NAME", help="The column or field with a document's id.")
@click.option("--text-column", metavar="NAMES", help="Those with its text, such as title,abstract.")
@click.option(
    "--keep-repeats",
    is_flag=True,
    help="Keep all the records that share an id, such as a table's sentences of one PMID.",
)
@click.option(
    "--prune", is_flag=True, help="Skip and delete PubMed's years before its newest baseline."
)
@click.option(
    "--workers",
    type=click.IntRange(min=1),
    metavar="N",
    help="CPUs of the private Ray. Default: all, and no Ray for under 100 MB or a single file.",
)
@address_option
def command(
    paths: tuple[str, ...],
    output: str,
    workers: int | None,
    address: str | None,
    prune: bool,
    **reading: Any,
) -> int:
    """Turn PubMed XML or other documents into Parquet shards for `crmt batch`.

    A PATH is a file, a folder or an s3:// URI. Run the same command again to resume, or after
    adding files. The exit status is 1 if some files could not be read.
    """
    from crmt.bulk.ingest import open_ingest
    from crmt.bulk.shards import ReadOptions

    keep_pandas_from_arrow()
    with open_ingest(paths, output, ReadOptions(**reading), prune=prune) as run:
        if run.jobs:
            total = sum(len(job.inputs) for job in run.jobs)
            with (
                progress_bar("Ingesting", total, "files") as advance,
                closing(_results(run.jobs, address, workers)) as results,
            ):
                for result in results:
                    run.record(result)
                    advance(len(result.job.inputs))
    return _summarise(run.report(), output)


def _results(
    jobs: list["Job"], address: str | None, workers: int | None
) -> Generator["Result", None, None]:
    from crmt.bulk.shard_writer import write_shard

    size = sum(each.file.size for job in jobs for each in job.inputs)
    parallel = workers > 1 if workers else size >= _WORTH_RAY_BYTES
    if not address and not (parallel and len(jobs) > 1):
        yield from map(write_shard, jobs)
        return
    from crmt.distributed.runtime import connect
    from crmt.distributed.scheduler import map_in_actors

    with connect(address, cpus=workers):
        named = {job.inputs[0].location: job for job in jobs}
        yield from map_in_actors(write_shard, named, memory=_TASK_MEMORY)


def _summarise(report: dict[str, Any], output: str) -> int:
    failures = [failure["reason"] for failure in report["failed_files"]]
    only_failures = 0 < len(failures) == report["files"]
    for message in failures[:-1] if only_failures else failures:
        logger.warning("%s", message)
    if only_failures:
        raise CrmtError(failures[-1])
    for name in report["damaged_shards"]:
        logger.warning(
            "%s/%s is damaged. Delete it, and ingest the files that it held if you have not.",
            *(output.rstrip("/"), name),
        )
    show_summary(
        {
            "Files": (
                f"{report['files_ingested']:,} ingested, {report['files_unchanged']:,} unchanged, "
                f"{len(failures):,} failed"
            ),
            "Records": (
                "{records:,} read: {documents:,} documents, {deletions:,} deletions, "
                "{repeats:,} replaced within their file".format_map(report)
            ),
            "Shards": output,
        }
    )
    return PARTLY_FAILED if failures or report["damaged_shards"] else 0
