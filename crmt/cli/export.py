"""`crmt export`."""

import logging
from pathlib import Path
from typing import Any

import click

from crmt.cli.options import map_option, mappings_option, sets_option
from crmt.cli.view_options import by_option, filter_options, open_view, roll_up_option
from crmt.formats.writing import FORMATS, infer_format

logger = logging.getLogger(__name__)

_UNITS = {"mentions": "mentions", "counts": "concepts"}


@click.command()
@click.argument("out")
@click.option(
    "--format",
    type=click.Choice([*FORMATS, *_UNITS]),
    help="As for annotate; or mentions (Parquet, a row per mention); or counts (a row per "
    "concept, or a chart if .png, .svg or .pdf). Default: by the output's extension, else jsonl.",
)
@click.option("-o", "--output", metavar="PATH", help="Or an s3:// URI. Default: standard output.")
@sets_option
@map_option
@mappings_option
@by_option
@roll_up_option
@filter_options
def command(
    out: str,
    format: str | None,
    output: str | None,
    by: str | None,
    roll_up: list[str],
    **filters: Any,
) -> None:
    """Write the current result of `crmt batch`, without replaced and deleted records."""
    from crmt.bulk.chart import SUFFIXES
    from crmt.bulk.export import export

    output = None if output == "-" else output
    path = Path(output) if output else None
    if not format:
        is_counts = by or roll_up or (path and path.suffix.lower() in SUFFIXES)
        format = "counts" if is_counts else infer_format(path)
    if (by or roll_up) and format != "counts":
        raise click.UsageError("--by and --roll-up need --format counts.")
    count = export(open_view(out, **filters), format, output, by=by, roll_up=roll_up)
    logger.info("%s written: %s", "rows" if by else _UNITS.get(format, "documents"), f"{count:,}")
