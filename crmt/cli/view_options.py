"""The options of the commands that read a batch output's current view."""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from crmt.cli.options import min_scores_option, overrides_option

if TYPE_CHECKING:
    from crmt.bulk.view import CurrentView


def _years(_: click.Context, __: object, value: str | None) -> tuple[int | None, int | None]:
    if value is None:
        return None, None
    match = re.fullmatch(r"(\d{4})?(\s*(?:-|–|:|\.\.)\s*)?(\d{4})?", value.strip())
    if match and (match[1] or match[3]) and (match[2] or not match[3]):
        first, last = (int(year) if year else None for year in (match[1], match[3]))
        if not (first and last and first > last):
            return first, last if match[2] else first
    raise click.BadParameter(f"{value!r} is not like 2020, 2015-2020, 2015- or -2020.")


def _words(_: click.Context, __: object, values: tuple[str, ...]) -> list[str]:
    return [word for value in values for word in value.split(",") if word.strip() or not value]


by_option = click.option(
    "--by", type=click.Choice(["year"], case_sensitive=False), help="Count each year apart."
)
roll_up_option = click.option(
    "--roll-up",
    multiple=True,
    callback=_words,
    metavar="[SET=]LEVEL|IDS",
    help="Count concepts as their ancestors at this level (a root's is 0), or as these concepts. "
    "Repeat, or use commas.",
)
_FILTERS = [
    overrides_option,
    min_scores_option,
    click.option(
        "--year",
        "years",
        callback=_years,
        metavar="YEARS",
        help="Keep documents of 2020, 2015-2020, 2015- or -2020.",
    ),
    click.option(
        "--concept",
        "concepts",
        multiple=True,
        callback=_words,
        metavar="IDS",
        help="Keep these concepts' mentions, and the documents that have them. Repeat, or use "
        "commas.",
    ),
    click.option(
        "--all-of",
        multiple=True,
        callback=_words,
        metavar="IDS",
        help="Keep the documents that mention all of these concepts.",
    ),
    click.option(
        "--descendants",
        is_flag=True,
        help="Also the concepts below those of --concept and --all-of.",
    ),
    click.option(
        "--retracted/--no-retracted",
        default=True,
        help="Keep (the default) or leave out the papers that PubMed marks as retracted.",
    ),
    click.option(
        "--negated/--no-negated",
        default=True,
        help="Keep (the default) or leave out the mentions that `batch --negation` marked.",
    ),
    click.option("--shards", metavar="SHARDS", help="Where the shards are, if they have moved."),
    click.option(
        "--allow-incomplete", is_flag=True, help="Leave out unfinished shards, and go on."
    ),
]


def filter_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """The options that `open_view` takes."""
    for option in reversed(_FILTERS):
        command = option(command)
    return command


def open_view(out: str, **filters: Any) -> "CurrentView":
    from crmt.bulk.view import CurrentView

    if filters["descendants"] and not (filters["concepts"] or filters["all_of"]):
        raise click.UsageError("--descendants needs a --concept or --all-of.")
    return CurrentView(out, **filters)
