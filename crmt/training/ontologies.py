"""Putting an ontology into a model, without training."""

import logging
from dataclasses import replace
from pathlib import Path

from crmt.errors import CrmtError
from crmt.model.folder import GENERAL_FILTER, locate, repack, updating
from crmt.model.manifest import LearnedPart, SetEntry
from crmt.ontology.selection import Selection
from crmt.ontology.vocabulary import Vocabulary
from crmt.sets import new_set_name
from crmt.training.parts import pack_ontology, stored_selection

logger = logging.getLogger(__name__)

FILTER_RECORD = "part.json"


def add_ontology(
    path: Path,
    model: str | Path,
    set_name: str,
    encoding: str | None = None,
    *,
    columns: tuple[tuple[str, str], ...] = (),
    prefixes: tuple[str, ...] = (),
) -> tuple[str, SetEntry, bool]:
    """Replace a set's ontology, or add a set that has no corpus.

    Returns the set's name as the model spells it, its entry, and whether it is new.
    """
    with updating(model) as update:
        name = update.spelling_of(new_set_name(set_name, flag="--set"))
        old = update.current.sets.get(name)
        selection = stored_selection(locate(model), old.ontology) if old else Selection()
        selection = replace(selection, prefixes=prefixes or selection.prefixes)
        index, release = Vocabulary((path,), selection, encoding, columns).index()
        if not len(index.traits):
            raise CrmtError(
                f"{path}: it has no current class"
                + (f" of the set {name} ({', '.join(selection.prefixes)})" if old else "")
                + ". Check the file, or give --set a new name."
            )
        part, indexed = pack_ontology(name, index, release, selection)
        if old:
            entry = SetEntry(learned=old.learned, ontology=part, encoder=old.encoder)
            update.put(name, entry, indexed)
            if old.learned.recipe.learns_ids:
                logger.warning(
                    "%s has a recipe that learns its ids, so it needs retraining for new terms. "
                    "Run `crmt train` with --ontology %s --sets %s.",
                    *(name, path, name),
                )
        else:
            learned = LearnedPart.model_validate_json((GENERAL_FILTER / FILTER_RECORD).read_bytes())
            entry = SetEntry(learned=learned, ontology=part)
            update.put(name, entry, indexed, repack(GENERAL_FILTER, learned))
    return name, update.sets[name], old is None
