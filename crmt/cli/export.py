"""`crmt export`."""

import logging
import re
from pathlib import Path
from typing import Any

import click

from crmt.cli.options import sets_option
from crmt.formats.writing import FORMATS, infer_format

logger = logging.getLogger(__name__)

_UNITS = {"mentions": "mentions", "counts": "concepts"}


def _parse_years(_: click.Context, __: object, value: str | None) -> tuple[int | None, int | None]:
    if value is None:
        return None, None
    match = re.fullmatch(r"(\d{4})?(\s*(?:-|–|:|\.\.)\s*)?(\d{4})?", value.strip())
    if match and (match[1] or match[3]) and (match[2] or not match[3]):
        first, last = (int(year) if year else None for year in (match[1], match[3]))
        if not (first and last and first > last):
            return first, last if match[2] else first
    raise click.BadParameter(f"{value!r} is not like 2020, 2015-2020, 2015- or -2020.")


@click.command()
@click.argument("out")
@click.option(
    "--format",
    type=click.Choice([*FORMATS, *_UNITS]),
    help="As for annotate; or mentions (Parquet, a row per mention); or counts (a row per "
    "concept). Default: by the output's extension, else jsonl.",
)
@click.option("-o", "--output", metavar="PATH", help="Or an s3:// URI. Default: standard output.")
@sets_option
@click.option(
    "--min-score",
    type=click.FloatRange(0, 1),
    metavar="P",
    help="Keep mentions whose score is at least P.",
)
@click.option(
    "--year",
    "years",
    callback=_parse_years,
    metavar="YEARS",
    help="Keep documents of 2020, 2015-2020, 2015- or -2020.",
)
@click.option(
    "--concept",
    "concepts",
    multiple=True,
    callback=lambda _, __, values: [each for value in values for each in value.split(",")],
    metavar="IDS",
    help="Keep these concepts' mentions, and the documents that have them. Repeat, or use commas.",
)
@click.option("--descendants", is_flag=True, help="Also the concepts below each --concept.")
@click.option("--shards", metavar="SHARDS", help="Where the shards are, if they have moved.")
@click.option("--allow-incomplete", is_flag=True, help="Leave out unfinished shards, and go on.")
def command(out: str, format: str | None, output: str | None, **filters: Any) -> None:
    """Write the current result of `crmt batch`, without replaced and deleted records."""
    from crmt.bulk.export import export
    from crmt.bulk.view import CurrentView

    if filters["descendants"] and not filters["concepts"]:
        raise click.UsageError("--descendants needs a --concept.")
    output = None if output == "-" else output
    format = format or infer_format(Path(output) if output else None)
    count = export(CurrentView(out, **filters), format, output)
    logger.info("%s written: %s", _UNITS.get(format, "documents"), f"{count:,}")
