"""A stored set as a recogniser."""

from collections.abc import Callable
from pathlib import Path

from crmt.components.stored import StoredPart
from crmt.components.transformer.readings import Head
from crmt.model.legacy import implied_records
from crmt.model.manifest import OntologyPart, Part, SetEntry
from crmt.ontology.index import Index
from crmt.pipeline.recogniser import Recogniser

Locator = Callable[[Part], Path]
"""Gives a part's folder, with its files checked."""


def load_index(locate: Locator, part: OntologyPart) -> Index:
    return Index.load(locate(part), is_partial=part.trained_concepts_only)


def load_set(locate: Locator, entry: SetEntry, head: Head | None = None) -> Recogniser:
    implied = implied_records(entry.learned.part_version)
    part = StoredPart(locate(entry.learned), load_index(locate, entry.ontology), head, implied)
    return Recogniser.load(part, entry.learned.recipe)
