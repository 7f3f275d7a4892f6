"""Changing a model's vocabularies, without training."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from crmt.components.stored import StoredPart
from crmt.errors import CrmtError
from crmt.formats.reading import read_documents
from crmt.model.folder import GENERAL_FILTER, ModelUpdate, checked_part, repack, updating
from crmt.model.legacy import implied_records
from crmt.model.manifest import LearnedPart, OntologyPart, SetEntry
from crmt.ontology.changes import extended
from crmt.ontology.index import Index
from crmt.ontology.selection import Selection, main_prefixes
from crmt.ontology.vocabulary import Release, Vocabulary
from crmt.pipeline.loading import load_index
from crmt.pipeline.recogniser import Recogniser
from crmt.sets import new_set_name
from crmt.storage.checksums import fingerprint
from crmt.training.parts import pack_ontology, stored_selection
from crmt.training.self_teaching import teach

logger = logging.getLogger(__name__)

FILTER_RECORD = "part.json"


def add_ontology(
    paths: Path | Sequence[Path],
    model: str | Path,
    set_name: str,
    encoding: str | None = None,
    *,
    columns: tuple[tuple[str, str], ...] = (),
    prefixes: tuple[str, ...] = (),
    subtrees: tuple[str, ...] | None = None,
    extend: bool = False,
    learn_from: Sequence[Path] = (),
) -> tuple[str, SetEntry, bool]:
    """Replace or extend a set's ontology, or add a set that has no corpus.

    Returns the set's name as the model spells it, its entry, and whether it is new.
    """
    files = (paths,) if isinstance(paths, Path) else tuple(paths)
    with updating(model) as update:
        name = update.spelling_of(new_set_name(set_name, flag="--set"))
        old = update.entry(name)
        if extend and not old:
            raise CrmtError(f"{model} has no set {name} to extend. Leave --extend out to add it.")
        selection = Selection(adaptive=True)
        if old:
            selection = stored_selection(update.folder_of, old.ontology)
        selection = replace(selection, prefixes=prefixes or selection.prefixes)
        if subtrees is not None and not extend:
            selection = replace(selection, subtrees=subtrees)
        vocabulary = Vocabulary(files, selection, encoding, columns)
        if old and extend:
            index, release = _extend(update, old.ontology, vocabulary, subtrees or ())
        else:
            index, release = vocabulary.index()
        if not len(index.traits):
            raise CrmtError(
                f"{files[0]}: it has no current class"
                + (f" of the set {name} ({', '.join(selection.prefixes)})" if old else "")
                + ". Check the file, or give --set a new name."
            )
        learned = old.learned if old else packaged_filter()
        if learn_from:
            folder = update.folder_of(learned) if old else checked_part(GENERAL_FILTER, learned)
            index = _taught(name, learned, folder, index, learn_from)
        part, indexed = pack_ontology(name, index, release, selection)
        if old:
            _warn_of_effects(name, update, old, index)
            # Running the same command twice must not lose the earlier ontology.
            replaced = old.replaced if part.folder == old.ontology.folder else old.ontology
            update.put(name, _with_ontology(old, part, replaced), indexed)
        else:
            entry = SetEntry(learned=learned, ontology=part)
            update.put(name, entry, indexed, repack(GENERAL_FILTER, learned))
    return name, update.sets[name], old is None


def packaged_filter() -> LearnedPart:
    return LearnedPart.model_validate_json((GENERAL_FILTER / FILTER_RECORD).read_bytes())


def _taught(
    name: str, learned: LearnedPart, folder: Path, index: Index, paths: Sequence[Path]
) -> Index:
    if learned.recipe.is_neural:
        raise CrmtError(f"{name} has a neural recipe, which --learn-from does not run.")
    part = StoredPart(folder, index, implied=implied_records(learned.part_version))
    texts = (document.text for path in paths for document in read_documents(path))
    taught, added, dropped = teach(Recogniser.load(part, learned.recipe), texts)
    logger.info("%s: the texts add %d names, and give %d another meaning", name, added, dropped)
    return replace(taught, is_partial=index.is_partial)


def restore_ontology(model: str | Path, set_name: str) -> tuple[str, SetEntry]:
    """Swap a set's ontology with the one that it replaced."""
    with updating(model) as update:
        name, old = update.spelling_of(set_name), update.entry(set_name)
        if not old:
            sets = ", ".join(update.current.sets) or "none"
            raise CrmtError(f"{model} has no set {set_name!r}. Its sets: {sets}.")
        if not old.replaced:
            raise CrmtError(f"{name} has no earlier ontology: `ontology add` has not changed it.")
        update.folder_of(old.replaced)
        update.put(name, _with_ontology(old, old.replaced, old.ontology))
    return name, update.sets[name]


def _with_ontology(entry: SetEntry, part: OntologyPart, replaced: OntologyPart | None) -> SetEntry:
    return entry.model_copy(update={"ontology": part, "replaced": replaced, "fingerprint": ""})


def _extend(
    update: ModelUpdate, part: OntologyPart, more: Vocabulary, subtrees: tuple[str, ...]
) -> tuple[Index, Release]:
    """Whoever adds a class means it, whatever its prefix. Its parents may be the set's own."""
    index, whole = load_index(update.folder_of, part), more.read()
    prefixes = (*more.selection.prefixes, *main_prefixes(whole))
    own = Selection(prefixes, more.selection.namespace, subtrees=subtrees).apply(whole)
    for term in list(own.terms.values()):
        known = [each for each in whole.terms[term.id].parents if index.number_of(each) >= 0]
        own.terms[term.id] = replace(term, parents=tuple(dict.fromkeys([*term.parents, *known])))
    both = replace(extended(index, Index.build(own, more.selection)), is_partial=index.is_partial)
    return both, Release(part.version, fingerprint(part.checksum, whole.checksum))


def _warn_of_effects(name: str, update: ModelUpdate, old: SetEntry, index: Index) -> None:
    # A damaged ontology is one reason to replace it.
    with suppress(CrmtError):
        before = load_index(update.folder_of, old.ontology).traits["key"]
        lost = np.count_nonzero(~np.isin(before, index.ids.entries["key"]))
        if 2 * lost > len(before):
            logger.warning(
                "%s loses %s of its %s concepts. `crmt ontology restore` brings them back, and "
                "--extend adds a file to them.",
                *(name, f"{lost:,}", f"{len(before):,}"),
            )
    if old.learned.recipe.learns_ids:
        logger.warning(
            "%s has a recipe that learns its ids, so it needs retraining for new terms. "
            "Run `crmt train` with --ontology and --sets %s.",
            *(name, name),
        )
