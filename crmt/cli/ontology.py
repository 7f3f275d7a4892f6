"""`crmt ontology`."""

import logging
from pathlib import Path
from typing import Any

import click

from crmt.cli.options import column_option, encoding_option, prefixes_option

logger = logging.getLogger(__name__)


@click.group("ontology")
def command() -> None:
    """Change a model's ontologies, without training."""


@command.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option(
    "--model", metavar="DIR", required=True, help="The model. It is made if it is absent."
)
@click.option("--set", "set_name", metavar="NAME", required=True, help="An existing or a new set.")
@encoding_option
@column_option
@prefixes_option
def add(file: Path, model: str, set_name: str, **reading: Any) -> None:
    """Put an OBO or OWL file, OBO Graph JSON, or a table of ids and names into a model.

    Under an existing set's name, it replaces that set's ontology and keeps what was learned.
    Under a new name, it adds a set that needs no annotated corpus.
    """
    from crmt.training.ontologies import add_ontology

    name, entry, is_new = add_ontology(file, model, set_name, **reading)
    change = "a new set with" if is_new else "its ontology now has"
    logger.info("%s: %s %s concepts", name, change, f"{entry.ontology.concepts:,}")
