"""The driver's side of `batch`: what is left to do, and the record of what has been done."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from crmt.bulk.files import (
    encode_json,
    in_threads,
    is_scratch,
    saved_at_end,
    write_parquet,
)
from crmt.bulk.output import (
    MANIFEST,
    OWN_NAMES,
    PIECE_FILE,
    REPORT,
    Entry,
    Manifest,
    Model,
    Tally,
    committed_tally,
    concept_file,
    read_manifest,
    shard_prefix,
)
from crmt.bulk.report import RunFigures, build_report
from crmt.bulk.shards import Shard, list_shards, survey
from crmt.bulk.worker import Assignment, Outcome, Piece
from crmt.errors import CrmtError
from crmt.formats._io.columns import ColumnChoice
from crmt.pipeline.annotator import Annotator, load
from crmt.sets import SetChoice
from crmt.storage.folder import File, Folder, Location, open_folder
from crmt.storage.locks import LEASES, Lease, exclusive

logger = logging.getLogger(__name__)


class BatchRun:
    """Hand `pending` pieces to workers with the `assignment`, and `record` their outcomes."""

    def __init__(self, manifest: Manifest, lease: Lease) -> None:
        self._manifest = manifest
        self._lease = lease
        self._figures = RunFigures()
        self._pending: set[Piece] = set()
        shards = tuple(entry.shard for entry in manifest.entries)
        self.assignment = Assignment(open_folder(manifest.shards), shards, manifest.model, lease)

    @property
    def pending(self) -> list[Piece]:
        return sorted(self._pending)

    @property
    def pending_documents(self) -> int:
        entries = (self._manifest.entries[place] for place in {p.shard for p in self._pending})
        return sum(e.shard.documents - e.tally.annotated - e.tally.failed for e in entries)

    def record(self, outcome: Outcome) -> None:
        if outcome.piece not in self._pending:
            return
        self._pending.remove(outcome.piece)
        self._figures.add(outcome)
        entry = self._manifest.entries[outcome.piece.shard]
        if isinstance(outcome.result, Tally):
            entry.tally += outcome.result
        else:
            entry.error = outcome.result

    def report(self) -> dict[str, Any]:
        return build_report(self._manifest, self._figures)

    def save(self) -> None:
        self._lease.confirm()
        self._manifest.save(self._lease.folder)
        self._lease.folder.write(REPORT, encode_json(self.report(), indent=1))

    def resume(self) -> None:
        """Find the pieces already committed, and remove files that belong to none."""
        out, model = self._lease.folder, self._manifest.model
        stored: dict[str, dict[str, File]] = defaultdict(dict)
        leftovers = []
        for file in out.files():
            if piece := PIECE_FILE.fullmatch(file.name):
                stored[piece["prefix"]][file.name] = file
            elif is_scratch(file) and file.name.lstrip(".").startswith(OWN_NAMES):
                leftovers.append(file.name)
        for place, entry in enumerate(self._manifest.entries):
            prefix = shard_prefix(entry.shard, model)
            files = stored.pop(prefix, {})
            size = sum(file.size for file in files.values())
            if not entry.error and not (entry.complete and size == entry.tally.stored_bytes):
                self._recount(place, prefix, files)
        self.save()
        leftovers += [name for files in stored.values() for name in files]
        list(in_threads(out.delete, leftovers))

    def _recount(self, place: int, prefix: str, files: dict[str, File]) -> None:
        entry, out = self._manifest.entries[place], self._lease.folder
        numbers = range(entry.shard.pieces)
        tallies = in_threads(lambda number: committed_tally(out, prefix, number, files), numbers)
        entry.tally = Tally()
        for number, tally in enumerate(tallies):
            if tally:
                entry.tally += tally
            else:
                self._pending.add(Piece(place, number))


@contextmanager
def open_run(
    shards: Location,
    output: Location,
    model: str,
    *,
    sets: SetChoice = None,
    min_score: float | None = None,
    columns: ColumnChoice | None = None,
    prune: bool = False,
) -> Iterator[BatchRun]:
    """Lock `output` and find what is left to do. A mistake is raised before anything changes."""
    out = open_folder(output)
    folder, files = list_shards(shards)
    files = [file for file in files if not folder.locate(file.name).startswith(out.locate(""))]
    if not files:
        raise CrmtError(f"{out}: the shards lie inside it. Choose another output folder.")
    annotator = load(model, sets=sets, min_score=min_score)
    location = model if model == "starter" else open_folder(model).location
    chosen = Model(location, annotator.fingerprint, annotator.sets, min_score)
    earlier = _earlier_run(out, chosen, folder)
    # A stamp says nothing about a file of the same name in another folder.
    known = {e.shard.name: e.shard for e in earlier.entries if earlier.shards == folder.location}
    found, faults = survey(folder, files, columns or ColumnChoice(), known)
    if not found:
        name, fault = next(iter(faults.items()))
        raise CrmtError(f"{folder.locate(name)}: {fault}")
    with exclusive(out) as lease:
        entries = _merge(_earlier_run(out, chosen, folder), found, faults, folder, out, prune=prune)
        run = BatchRun(Manifest(chosen, folder.location, entries), lease)
        run.resume()
        _store_concepts(annotator, out)
        del annotator
        with saved_at_end(run.save):
            yield run


def _earlier_run(out: Folder, model: Model, shards: Folder) -> Manifest:
    manifest = read_manifest(out)
    if manifest is None:
        for file in out.files():
            ours = file.name.startswith((f"{LEASES}/", ".")) or file.name == MANIFEST
            if not ours and (file.name == REPORT or "/" in file.name):
                raise CrmtError(
                    f"{out}: it holds {file.name}, but no {MANIFEST} from `crmt batch`. "
                    "Choose a new or empty folder."
                )
        return Manifest(model, shards.location, [])
    if manifest.model.fingerprint != model.fingerprint:
        raise CrmtError(
            f"{out}: it holds the results of another model, or of other --sets or --min-score "
            f"({manifest.model.location} as it was then, with {','.join(manifest.model.sets)}). "
            "Use the same, or choose another output folder."
        )
    return manifest


def _merge(
    earlier: Manifest,
    found: list[Shard],
    faults: dict[str, str],
    folder: Folder,
    out: Folder,
    *,
    prune: bool,
) -> list[Entry]:
    """An entry for each shard that there is now, with what is known of it from earlier runs."""
    replaced = {name for shard in found for name in shard.replaces}
    before = {entry.shard.name: entry for entry in earlier.entries}
    # In another folder, only its content shows that a file is the same shard.
    moved = earlier.shards != folder.location
    checksums = {shard.name: shard.sha256 for shard in found}
    gone = {
        name: before.pop(name)
        for name, entry in list(before.items())
        if moved and checksums.get(name) != entry.shard.sha256
    }
    entries = []
    for shard in found:
        old = before.pop(shard.name, None)
        if old and old.shard.columns and shard.columns and old.shard.columns != shard.columns:
            raise CrmtError(
                f"{out}: its results come from the columns {old.shard.columns.id} and "
                f"{', '.join(old.shard.columns.text)}. Name the same, or choose another folder."
            )
        if old and old.shard.sha256 == shard.sha256:
            entries.append(Entry(replace(old.shard, stamp=shard.stamp), old.tally))
        else:
            entries.append(Entry(shard))
    for name, fault in faults.items():
        # Its earlier results stay, in case the file is restored.
        entries.append(replace(before.pop(name, Entry(Shard(name))), error=fault))
    gone |= before
    lost = [n for n, e in gone.items() if n.rpartition("/")[2] not in replaced and e.tally.pieces]
    if lost and not prune:
        others = f" and {len(lost) - 1} more" if len(lost) > 1 else ""
        fault = f"{folder} lacks"
        if moved:
            fault = f"came from {earlier.shards}, and which {fault} or has with other content"
        raise CrmtError(
            f"{out}: it holds the results of {lost[0]}{others}, which {fault}. Restore "
            "the shards, choose another output folder, or add --prune to delete those results."
        )
    if lost:
        logger.info("deleting the results of %d shards that are gone", len(lost))
    current = (entry for entry in entries if entry.shard.name.rpartition("/")[2] not in replaced)
    return sorted(current, key=lambda entry: entry.shard.name)


def _store_concepts(annotator: Annotator, out: Folder) -> None:
    """`export` has no model, and needs the hierarchy to find descendants."""
    for set_name in annotator.sets:
        if not out.find(concept_file(set_name)):
            write_parquet(out, concept_file(set_name), annotator.concept_table(set_name))
