"""`crmt ground`: names in, ranked concepts out."""

import logging
import sys
from collections.abc import Sequence
from itertools import tee
from pathlib import Path
from typing import IO, Any

import click

import crmt
from crmt.cli import options
from crmt.errors import CrmtError
from crmt.formats import name_lists, spreadsheet
from crmt.formats._io.targets import Inputs, as_text, binary_output
from crmt.formats.jsonl import to_json
from crmt.formats.reading import STANDARD_INPUT
from crmt.formats.writing import infer_format, write_table

logger = logging.getLogger(__name__)

_FORMATS = ("jsonl", *spreadsheet.FORMATS, "table")


@click.command()
@click.argument("file", required=False, type=click.Path(dir_okay=False, path_type=Path))
@click.option("--name", "names", multiple=True, metavar="TEXT", help="Ground this. Repeatable.")
@click.option("--column", metavar="NAME", help="The table's column that holds the names.")
@click.option("--context", metavar="TEXT", help="The text that all the names are from.")
@click.option("--context-column", metavar="NAME", help="The column with each name's own text.")
@options.model_option
@options.sets_option
@click.option(
    "--top",
    type=click.IntRange(1, 1000),
    metavar="N",
    help="The most candidates for a name. Default: 1 in a spreadsheet, else 5.",
)
@options.overrides_option
@options.map_option
@options.mappings_option
@click.option(
    "--format",
    "output_format",
    type=click.Choice(_FORMATS, case_sensitive=False),
    metavar="FORMAT",
    help=f"{', '.join(_FORMATS)}. "
    "Default: by the extension of -o; a table on a terminal; else jsonl.",
)
@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path, readable=False),
    metavar="PATH",
    help="The file to write. Default: standard output.",
)
@options.encoding_option
def command(
    file: Path | None,
    names: Sequence[str],
    column: str | None,
    context: str | None,
    context_column: str | None,
    model: str | None,
    top: int | None,
    output_format: str | None,
    output: Path | None,
    encoding: str | None,
    **loading: Any,
) -> None:
    """Find the concepts that names mean, misspelled or not.

    FILE has a name on each line, or is a CSV, TSV or Excel table; - is standard input. A table
    comes back with new columns beside its own.

    \b
    crmt ground --name astrocites --name "leukaemia, acute myeloid"
    crmt ground samples.xlsx --column Tissue --sets UBERON -o grounded.xlsx
    """
    from crmt.pipeline.grounding.grounder import grounding_record

    target = None if output == Path("-") else output
    output_format = output_format or _format_of(target)
    if file is None and not names:
        if sys.stdin is None or sys.stdin.isatty():
            raise CrmtError("there is nothing to ground. Name a file, or give --name.")
        file = STANDARD_INPUT
    inputs: list[Path | IO[Any]] = [sys.stdin if file == STANDARD_INPUT else file] if file else []
    inputs += filter(None, (loading["overrides"], loading["mappings"]))
    inputs += Path(model).rglob("*") if model else ()
    is_sheet = output_format in spreadsheet.FORMATS
    top = top or (1 if is_sheet else 5)
    with name_lists.open_names(file, names, column, context_column, encoding) as table:
        annotator = crmt.load(model, **loading)
        rows, for_names, for_contexts = tee(table.rows, 3)
        contexts = (row.context or context for row in for_contexts)
        found = annotator.ground_many((row.name for row in for_names), contexts, top=top)
        results = zip(rows, found, strict=True)
        if is_sheet:
            fields = ["concept", "label", "set", "score", *["mapped"] * bool(loading["map_to"])]
            header = name_lists.widened(table.header, fields, top)
            cells = (name_lists.beside(*each, fields, top, output_format) for each in results)
            write_table(header, cells, target, output_format, inputs=inputs)
            return
        records = (grounding_record(row.name, candidates) for row, candidates in results)
        with binary_output(target, Inputs(inputs)) as binary, as_text(binary) as text:
            if output_format == "table":
                from crmt.cli.mention_table import print_groundings  # rich is slow to import

                print_groundings(records, text)
            else:
                text.writelines(to_json(record) + "\n" for record in records)


def _format_of(target: Path | None) -> str:
    name = "table" if target is None and sys.stdout.isatty() else infer_format(target)
    if name not in _FORMATS:
        raise CrmtError(
            f"{target}: ground writes no {name}. Name a .tsv, .csv, .xlsx or .jsonl file."
        )
    return name
