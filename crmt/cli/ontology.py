"""`crmt ontology`."""

import logging
from pathlib import Path
from typing import Any

import click

from crmt.cli.options import column_option, encoding_option, prefixes_option

logger = logging.getLogger(__name__)


def _subtrees(
    _: click.Context, __: click.Parameter, values: tuple[str, ...]
) -> tuple[str, ...] | None:
    ids = tuple(" ".join(values).replace(",", " ").split())
    if values and not ids:
        raise click.BadParameter("it is empty. Give a class's id, or all.")
    return () if "all" in map(str.lower, ids) else ids or None


@click.group("ontology")
def command() -> None:
    """Change a model's ontologies, without training."""


@command.command()
@click.argument(
    "files", nargs=-1, required=True, type=click.Path(exists=True, dir_okay=False, path_type=Path)
)
@click.option(
    "--model", metavar="DIR", required=True, help="The model. It is made if it is absent."
)
@click.option("--set", "set_name", metavar="NAME", required=True, help="An existing or a new set.")
@click.option("--extend", is_flag=True, help="Add to the set's ontology, and keep all that it has.")
@click.option(
    "--learn-from",
    metavar="PATH",
    multiple=True,
    type=click.Path(exists=True, path_type=Path),
    help="Unlabelled documents, whose abbreviations it learns. Repeat it for several paths.",
)
@encoding_option
@column_option
@prefixes_option
@click.option(
    "--subtree",
    "subtrees",
    metavar="IDS",
    multiple=True,
    callback=_subtrees,
    help="Use only these classes and those below them, such as HP:0000118, or all. "
    "Default: the set's.",
)
def add(files: tuple[Path, ...], model: str, set_name: str, **reading: Any) -> None:
    """Put an ontology or a vocabulary into a model. Several FILES make one.

    A file is OBO, OWL, OBO Graph JSON, a table of ids and names, one of CTD's tables, gene_info,
    HGNC's complete set, or NCBI's taxdump.

    Under an existing set's name, it replaces that set's ontology and keeps what was learned.
    Under a new name, it adds a set that needs no annotated corpus.
    """
    from crmt.training.ontologies import add_ontology

    name, entry, is_new = add_ontology(files, model, set_name, **reading)
    change = "a new set with" if is_new else "its ontology now has"
    logger.info("%s: %s %s concepts", name, change, f"{entry.ontology.concepts:,}")


@command.command()
@click.option("--model", metavar="DIR", required=True, help="The model.")
@click.option("--set", "set_name", metavar="NAME", required=True, help="One of its sets.")
def restore(model: str, set_name: str) -> None:
    """Undo the last `ontology add` to a set. Run it again to redo it."""
    from crmt.training.ontologies import restore_ontology

    name, entry = restore_ontology(model, set_name)
    logger.info("%s: its ontology now has %s concepts", name, f"{entry.ontology.concepts:,}")
