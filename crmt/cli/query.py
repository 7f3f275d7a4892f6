"""`crmt query`."""

import logging
from typing import Any

import click
from click.core import ParameterSource

from crmt.cli.view_options import by_option, filter_options, open_view, roll_up_option
from crmt.formats._io.source import split_name

logger = logging.getLogger(__name__)

_FOR_PAIRS = ("within", "by", "roll_up", "association", "evidence", "min_documents", "top")


def _two_sets(_: click.Context, __: object, value: str | None) -> list[str] | None:
    names = None if value is None else [name.strip() for name in value.split(",")]
    if names is not None and (len(names) != 2 or not all(names)):
        raise click.BadParameter(f"{value!r} is not two sets, like DISEASE,CL.")
    return names


@click.command()
@click.argument("out")
@click.option(
    "-o",
    "--output",
    metavar="PATH",
    help="A .tsv, .csv, .xlsx or .parquet file, or such an s3:// URI. Default: standard output.",
)
@click.option("--pairs", callback=_two_sets, metavar="A,B", help="Two sets, or one set twice.")
@click.option(
    "--within",
    type=click.Choice(["sentence", "document"], case_sensitive=False),
    default="sentence",
    show_default=True,
)
@by_option
@roll_up_option
@click.option(
    "--association", is_flag=True, help="Add each concept's documents, and the pair's NPMI."
)
@click.option(
    "--evidence",
    type=click.IntRange(0),
    default=0,
    metavar="N",
    help="Add the sentences of up to N documents.",
)
@click.option(
    "--min-documents", type=click.IntRange(1), default=1, metavar="N", help="Leave out rarer pairs."
)
@click.option("--top", type=click.IntRange(1), metavar="N", help="Only the N commonest rows.")
@filter_options
def command(out: str, output: str | None, pairs: list[str] | None, **options: Any) -> None:
    """Count pairs of concepts in the current result of `crmt batch`, or list documents.

    With --pairs, a row is a concept of each set and the documents that mention them together.
    Without, a row is a document that --all-of or --concept finds.
    """
    from crmt.bulk.export import destination, write_rows

    if split_name((output or "").rpartition("/")[2])[1] not in (
        "",
        ".tsv",
        ".txt",
        ".csv",
        ".xlsx",
        ".parquet",
    ):
        raise click.UsageError(f"{output}: a query writes a .tsv, .csv, .xlsx or .parquet file.")
    choices = {name: options.pop(name) for name in _FOR_PAIRS}
    if not pairs:
        source = click.get_current_context().get_parameter_source
        if given := [name for name in choices if source(name) != ParameterSource.DEFAULT]:
            raise click.UsageError(f"--{given[0].replace('_', '-')} needs --pairs.")
        if not (options["all_of"] or options["concepts"]):
            raise click.UsageError("Ask something: --pairs A,B, or --all-of IDS.")
    view = open_view(out, **options)
    with destination(view, None if output == "-" else output) as path:
        count = write_rows(view.pairs(*pairs, **choices) if pairs else view.document_table(), path)
    logger.info("%s written: %s", "rows" if pairs else "documents", f"{count:,}")
