"""A whole model without training: the packaged learned parts, joined to whole vocabularies."""

import logging
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from crmt.corpora.collection import vocabulary_files
from crmt.corpora.craft import Craft, is_craft
from crmt.corpora.description import GENERAL, read_description
from crmt.corpora.downloads import fetch_all, vocabulary_downloads
from crmt.errors import CrmtError
from crmt.model.folder import STARTER, checked_part, repack, updating
from crmt.model.manifest import SetEntry, read_manifest
from crmt.ontology.vocabulary import Vocabulary
from crmt.sets import SetChoice, SetRules, choose_sets, in_reading_order, rules_of
from crmt.storage.checksums import fingerprint
from crmt.storage.download import Progress, no_progress
from crmt.training.parts import pack_ontology, stored_selection

logger = logging.getLogger(__name__)

Files = dict[str, tuple[Path, ...]]
"""Each set's vocabulary."""

_BUILT = "built-"


def packaged_sets(sets: SetChoice) -> dict[str, SetRules]:
    """The chosen sets and those that they read."""
    entries = read_manifest(STARTER).sets
    names = choose_sets(sets, list(entries), owner="the package")
    reads = {name: entry.learned.reads for name, entry in entries.items()}
    general = read_description(GENERAL).sets
    return {name: general.get(name) or rules_of(name) for name in in_reading_order(names, reads)}


def files_in(data: Path, sets: dict[str, SetRules]) -> Files:
    """From `vocabularies/` in a folder. CRAFT's own serve its sets, if the folder holds CRAFT."""
    crafts = (Craft(each) for each in (data, *sorted(data.iterdir())) if is_craft(each))
    craft, files, faults = next(crafts, None), {}, []
    for name, rules in sets.items():
        try:
            if craft and name in craft.sets:
                files[name] = craft.vocabulary(name).files
            else:
                files[name] = vocabulary_files(name, rules, data)
        except CrmtError as error:
            faults.append(f"\n  {error}")
    if faults:
        raise CrmtError(
            f"{data} lacks vocabularies. Add them, choose other --sets, or leave --data out to "
            f"download them.{''.join(faults)}"
        )
    return files


def downloaded_files(
    folder: Path,
    sets: dict[str, SetRules],
    species: Sequence[str],
    *,
    base_url: str | None = None,
    refresh: bool = False,
    progress: Progress = no_progress,
) -> Files:
    own = {name: vocabulary_downloads(rules.vocabulary, species) for name, rules in sets.items()}
    every = dict.fromkeys(each for downloads in own.values() for each in downloads)
    fetch_all(list(every), folder, base_url, refresh, progress)
    return {name: tuple(sorted(p for d in own[name] for p in d.targets(folder))) for name in own}


def build(model: str | Path, files: Files) -> None:
    """Each set goes in as soon as it is indexed, so that a second run goes on from there."""
    packaged = read_manifest(STARTER).sets
    with updating(model) as update:
        for name in files:
            if (old := update.entry(name)) and not old.fingerprint.startswith(_BUILT):
                raise CrmtError(
                    f"{model}: its set {name} was trained or changed since any `crmt build`, and "
                    "would be lost. Choose a new folder, or other --sets."
                )
    for number, (name, paths) in enumerate(files.items(), start=1):
        learned = packaged[name].learned
        selection = stored_selection(partial(checked_part, STARTER), packaged[name].ontology)
        vocabulary = Vocabulary(paths, selection)
        stamp = _BUILT + fingerprint(learned.files, vocabulary.checksum)
        with updating(model) as update:
            if update.holds(name, stamp):
                logger.info("%s is up to date already (%d of %d)", name, number, len(files))
                continue
            logger.info("indexing %s (%d of %d)", name, number, len(files))
            part, indexed = pack_ontology(name, *vocabulary.index(), selection)
            if not part.concepts:
                raise CrmtError(f"{paths[0]}: it has no concept of {name}. Get the file again.")
            entry = SetEntry(learned=learned, ontology=part, fingerprint=stamp)
            update.put(name, entry, indexed, repack(STARTER, learned))
            del indexed
