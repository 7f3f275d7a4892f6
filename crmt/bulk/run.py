"""The driver's side of `batch`: what is left to do, and the record of what has been done."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from crmt.bulk.baselines import superseded
from crmt.bulk.files import (
    DAMAGE,
    encode_json,
    in_threads,
    is_scratch,
    read_whole,
    saved_at_end,
    write_parquet,
)
from crmt.bulk.output import (
    MANIFEST,
    OWN_NAMES,
    PIECE_FILE,
    REPORT,
    TABLES,
    Entry,
    Manifest,
    Model,
    Tally,
    committed_tally,
    concept_file,
    files_stamp,
    piece_file,
    read_manifest,
    shard_prefix,
)
from crmt.bulk.report import RunFigures, build_report
from crmt.bulk.revision import is_revisable
from crmt.bulk.shards import Shard, list_shards, survey
from crmt.bulk.worker import Assignment, Outcome, Piece
from crmt.errors import CrmtError
from crmt.formats._io.columns import ColumnChoice
from crmt.pipeline.annotator import Annotator, load
from crmt.sets import SetChoice
from crmt.stages.override_file import read_rules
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
        self.assignment = Assignment(
            open_folder(manifest.shards), shards, manifest.model, lease, manifest.earlier
        )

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
        # What this run wrote need not be read again, unless something else touches it.
        if unstamped := [e for e in self._manifest.entries if e.complete and not e.stamp]:
            stored = _pieces_by_prefix(self._lease.folder.files())
            for entry in unstamped:
                entry.stamp = files_stamp(stored[self._prefix(entry)].values())
        if all(entry.complete for entry in self._manifest.entries):
            self._manifest.earlier = None
        self._manifest.save(self._lease.folder)
        self._lease.folder.write(REPORT, encode_json(self.report(), indent=1))

    def resume(self) -> None:
        """Find the pieces already committed, and remove files that belong to none."""
        out = self._lease.folder
        files = out.files()
        stored = _pieces_by_prefix(files)
        for place, entry in enumerate(self._manifest.entries):
            own = stored.pop(self._prefix(entry), {})
            if not (entry.error or (entry.complete and entry.stamp == files_stamp(own.values()))):
                self._recount(place, own)
        leftovers = {name for own in stored.values() for name in own} - self._to_be_revised()
        leftovers |= {
            f.name for f in files if is_scratch(f) and f.name.lstrip(".").startswith(OWN_NAMES)
        }
        self.save()
        list(in_threads(out.delete, leftovers))

    def _to_be_revised(self) -> set[str]:
        """The files that an earlier model wrote for the pending pieces."""
        if not (earlier := self._manifest.earlier):
            return set()
        prefixes = [shard_prefix(entry.shard, earlier) for entry in self._manifest.entries]
        return {piece_file(t, prefixes[p.shard], p.number) for p in self._pending for t in TABLES}

    def _prefix(self, entry: Entry) -> str:
        return shard_prefix(entry.shard, self._manifest.model)

    def _recount(self, place: int, files: dict[str, File]) -> None:
        entry, out = self._manifest.entries[place], self._lease.folder
        prefix, numbers = self._prefix(entry), range(entry.shard.pieces)
        tallies = in_threads(lambda number: committed_tally(out, prefix, number, files), numbers)
        entry.tally, entry.stamp = Tally(), ""
        for number, tally in enumerate(tallies):
            if tally:
                entry.tally += tally
            else:
                self._pending.add(Piece(place, number))


def _pieces_by_prefix(files: list[File]) -> dict[str, dict[str, File]]:
    stored: dict[str, dict[str, File]] = defaultdict(dict)
    for file in files:
        if piece := PIECE_FILE.fullmatch(file.name):
            stored[piece["prefix"]][file.name] = file
    return stored


@contextmanager
def open_run(
    shards: Location,
    output: Location,
    model: str,
    *,
    sets: SetChoice = None,
    min_score: float | dict[str, float] | None = None,
    overrides: Path | None = None,
    negation: bool = False,
    columns: ColumnChoice | None = None,
    prune: bool = False,
) -> Iterator[BatchRun]:
    """Lock `output` and find what is left to do. A mistake is raised before anything changes."""
    out = open_folder(output)
    folder, files = list_shards(shards)
    files = [file for file in files if not folder.locate(file.name).startswith(out.locate(""))]
    if not files:
        raise CrmtError(f"{out}: the shards lie inside it. Choose another output folder.")
    rules = read_rules(overrides) if overrides else ()
    annotator = load(model, sets=sets, min_score=min_score, overrides=rules, negation=negation)
    location = model if model == "starter" else open_folder(model).location
    chosen = Model(location, annotator.fingerprint, annotator.sets, min_score, rules, negation)
    earlier = _earlier_run(out, chosen, folder)
    if earlier.model.overrides and not overrides:
        raise CrmtError(
            f"{out}: it was made with --overrides {earlier.model.overrides[0].file}. Give that "
            "again or, to drop its rules, a file with only a header."
        )
    is_changed = earlier.model.fingerprint != chosen.fingerprint
    revised = earlier.model if is_changed and is_revisable(earlier.model, chosen, out) else None
    # A stamp says nothing about a file of the same name in another folder.
    known = {e.shard.name: e.shard for e in earlier.entries if earlier.shards == folder.location}
    found, faults = survey(folder, files, columns or ColumnChoice(), known)
    if not found:
        name, fault = next(iter(faults.items()))
        raise CrmtError(f"{folder.locate(name)}: {fault}")
    with exclusive(out) as lease:
        latest = _earlier_run(out, chosen, folder)
        if latest.model.fingerprint not in (earlier.model.fingerprint, chosen.fingerprint):
            raise CrmtError(f"{out}: another run has just changed it. Run the command again.")
        entries = _merge(latest, found, faults, folder, out, prune=prune)
        if is_changed:
            # The new manifest lists nothing as done, and files are named for their model.
            entries = [Entry(entry.shard, error=entry.error) for entry in entries]
        entries = _without_old_years(entries, prune=prune)
        manifest = Manifest(
            chosen, folder.location, entries, revised if is_changed else latest.earlier
        )
        run = BatchRun(manifest, lease)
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
            entries.append(
                replace(
                    old,
                    shard=replace(old.shard, stamp=shard.stamp, sources=shard.sources),
                    error=None,
                )
            )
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


def _without_old_years(entries: list[Entry], *, prune: bool) -> list[Entry]:
    """No view shows PubMed's superseded years, so they are kept only if done, and until `prune`."""
    old = superseded(name for entry in entries if not entry.error for name in entry.shard.sources)
    kept = [
        e
        for e in entries
        if not old.issuperset(e.shard.sources or [""]) or (e.complete and not prune)
    ]
    if left_out := len(entries) - len(kept):
        logger.info("shards left out, as older than the newest baseline: %d", left_out)
    return kept


def _store_concepts(annotator: Annotator, out: Folder) -> None:
    """`export` has no model, and needs the hierarchy to find descendants."""
    for set_name in annotator.sets:
        name, footer = concept_file(set_name), {"model": annotator.fingerprint}
        with suppress(*DAMAGE):
            if read_whole(out, name)[1] == footer:
                continue
        write_parquet(out, name, annotator.concept_table(set_name), footer=footer)
