"""The driver's side of `ingest`: which files are new or changed, and what became of them."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from typing import Any

from pydantic import TypeAdapter

from crmt.bulk.baselines import superseded
from crmt.bulk.files import (
    DAMAGE,
    checksum,
    decode_json,
    encode_json,
    in_threads,
    is_scratch,
    open_parquet,
    saved_at_end,
)
from crmt.bulk.inputs import Input, list_inputs
from crmt.bulk.output import MANIFEST
from crmt.bulk.shard_writer import Base, Job, Result
from crmt.bulk.shards import Provenance, ReadOptions, Source, parquet_files, read_provenance
from crmt.errors import CrmtError
from crmt.storage.folder import File, Folder, Location, open_folder
from crmt.storage.locks import Lease, exclusive

logger = logging.getLogger(__name__)

REPORT = "_report.json"
_MEMO = "_seen.json"
_SMALL_BYTES = 1 << 20
_FEW_FILES = 20
_BUNDLE_FILES = 5000
_BUNDLE_BYTES = 32 << 20


@dataclass
class _Memo:
    """Cached checksums, which spare the next run some reading. Only shards say what is done."""

    inputs: dict[str, tuple[str, str]] = field(default_factory=dict)
    """Stamp and SHA-256, by location."""
    shards: dict[str, str] = field(default_factory=dict)
    """The stamp that each had when it was known to be whole."""
    moved: dict[str, str] = field(default_factory=dict)
    """For an input found in a new place, the location under which it was ingested."""


class IngestRun:
    """Call `write_shard` on each of the `jobs`, anywhere, and `record` the results."""

    def __init__(
        self, inputs: list[Input], options: ReadOptions, lease: Lease, prune: bool
    ) -> None:
        self._inputs = inputs
        self._options = options
        self._lease = lease
        self._folder = lease.folder
        self._memo = _read_memo(self._folder)
        self._damaged: set[str] = set()
        self._shards = self._read_shards()
        self._sources: list[Source] = []
        self._failures: dict[str, str] = {}
        self._unknown: list[str] = []
        self._repeating: list[str] = []
        self._prune = prune
        if prune:
            old = superseded([*(each.location for each in inputs), *self._held(self._shards)])
            self._inputs = [each for each in inputs if each.location not in old]
        self.jobs = self._plan()

    def record(self, result: Result) -> None:
        self._failures |= result.failures
        self._unknown += result.unknown
        if not result.shard:
            return
        self._sources += result.sources
        self._repeating += result.repeating
        stamps = {each.location: each.file.stamp for each in result.job.inputs}
        for source in result.sources:
            self._memo.inputs[source.location] = (stamps[source.location], source.sha256)
        if file := self._folder.find(result.shard):
            self._memo.shards[file.name] = file.stamp
        self._damaged.discard(result.shard)
        if result.job.base:
            self._folder.delete(result.job.base.name)

    def finish(self) -> None:
        """Warn of skipped files and lost records. Prune if asked to, unless a file failed."""
        for location in self._unknown if len(self._unknown) < len(self._inputs) else ():
            logger.warning("skipped %s", self._failures.pop(location))
        if self._repeating:
            logger.warning(
                "%s has several records with one id, and only the last is kept (files like it: "
                "%d). To keep them all, add --keep-repeats, or name another --id-column.",
                *(min(self._repeating), len(self._repeating)),
            )
        if self._prune and not self._failures:
            shards = self._read_shards()
            old = superseded(self._held(shards))
            names = [n for n, p in shards.items() if all(s.location in old for s in p.sources)]
            list(in_threads(self._folder.delete, names))
            logger.info("shards deleted, as older than the newest baseline: %d", len(names))

    @staticmethod
    def _held(shards: dict[str, Provenance]) -> list[str]:
        return [source.location for each in shards.values() for source in each.sources]

    def report(self) -> dict[str, Any]:
        documents, deletions, repeats = (
            sum(getattr(source, name) for source in self._sources)
            for name in ("documents", "deletions", "repeats")
        )
        return {
            "files": len(self._inputs),
            "files_ingested": len(self._sources),
            "files_unchanged": len(self._inputs) - sum(len(job.inputs) for job in self.jobs),
            "records": documents + deletions + repeats,
            "documents": documents,
            "deletions": deletions,
            "repeats": repeats,
            "failed_files": [{"file": k, "reason": v} for k, v in sorted(self._failures.items())],
            "damaged_shards": sorted(self._damaged),
        }

    def save(self) -> None:
        self._folder.write(_MEMO, encode_json(asdict(self._memo)))
        self._folder.write(REPORT, encode_json(self.report(), indent=1))

    def _read_shards(self) -> dict[str, Provenance]:
        """The whole shards, once what a killed run left behind is removed."""
        files = [file for file in self._folder.files() if "/" not in file.name]
        parquets = parquet_files(files)
        found = zip(parquets, in_threads(self._read_shard, parquets), strict=True)
        shards = {file.name: provenance for file, provenance in found if provenance}
        replaced = {name for provenance in shards.values() for name in provenance.replaces}
        for file in files:
            if file.name in replaced or is_scratch(file):
                self._folder.delete(file.name)
                self._damaged.discard(file.name)
        return {name: provenance for name, provenance in shards.items() if name not in replaced}

    def _read_shard(self, file: File) -> Provenance | None:
        try:
            with open_parquet(self._folder, file.name) as parquet:
                provenance = read_provenance(parquet, self._folder.locate(file.name))
                if provenance and self._memo.shards.get(file.name) != file.stamp:
                    for _ in parquet.iter_batches(500):  # checks every page
                        pass
                    self._memo.shards[file.name] = file.stamp
                return provenance
        except DAMAGE:
            self._damaged.add(file.name)
            return None

    def _plan(self) -> list[Job]:
        """A file is done if a shard has its base name and its content, from whatever folder."""
        held = {s.location: (name, s) for name, p in self._shards.items() for s in p.sources}
        given = {each.location for each in self._inputs}
        names = {source.name for _, source in held.values()}
        contents = self._contents(names)
        changed: dict[str, dict[str, Input]] = defaultdict(dict)
        unknown = []
        for each in self._inputs:
            known_as = each.location
            if known_as not in held and self._memo.moved.get(known_as) not in given:
                known_as = self._memo.moved.get(known_as, known_as)
            if known_as not in held:
                unknown.append(each)
            elif held[known_as][1].content != contents[each.location]:
                changed[held.pop(known_as)[0]][known_as] = each
        homes = {source.content: location for location, (_, source) in held.items()}
        new = []
        for each in unknown:
            content = contents.get(each.location)
            if content in homes:
                self._memo.moved[each.location] = homes[content]
                continue
            new.append(each)
            if content:
                homes[content] = each.location
        _warn_of_namesakes(new, (pair for pair in held.values() if pair[1].location not in given))
        if not self._options.keep_repeats:
            _warn_of_shared_names(contents)
        retired = frozenset(changed).union(*(each.replaces for each in self._shards.values()))
        jobs = [Job(bundle, self._options, self._lease, retired) for bundle in self._bundles(new)]
        for shard, inputs in changed.items():
            locations = {each.location: known_as for known_as, each in inputs.items()}
            base = Base(shard, self._shards[shard], locations)
            jobs.append(Job(tuple(inputs.values()), self._options, self._lease, retired, base))
        return jobs

    def _contents(self, ingested: set[str]) -> dict[str, tuple[str, str, ReadOptions]]:
        """`Source.content` for the inputs that share a base name with any other file."""
        namesakes = defaultdict(list)
        for each in self._inputs:
            namesakes[_base_name(each.location)].append(each)
        doubtful = [e for n, all_ in namesakes.items() if n in ingested or all_[1:] for e in all_]
        return {
            each.location: (_base_name(each.location), sha256, self._options)
            for each, sha256 in zip(doubtful, in_threads(self._checksum, doubtful), strict=True)
        }

    def _checksum(self, each: Input) -> str:
        stamp, sha256 = self._memo.inputs.get(each.location, ("", ""))
        if stamp != each.file.stamp:
            try:
                sha256 = checksum(each.folder, each.file.name)
            except OSError:
                return each.location  # equals no checksum, so a job reports the fault
            self._memo.inputs[each.location] = (each.file.stamp, sha256)
        return sha256

    def _bundles(self, new: list[Input]) -> Iterator[tuple[Input, ...]]:
        """A file has a shard of its own, unless it is one of many small ones."""
        many = sum(each.file.size < _SMALL_BYTES for each in self._inputs) > _FEW_FILES
        bundle: list[Input] = []
        size = 0
        for each in new:
            if not many or each.file.size >= _SMALL_BYTES:
                yield (each,)
                continue
            bundle.append(each)
            size += each.file.size
            if len(bundle) == _BUNDLE_FILES or size >= _BUNDLE_BYTES:
                yield tuple(bundle)
                bundle, size = [], 0
        if bundle:
            yield tuple(bundle)


@contextmanager
def open_ingest(
    paths: Iterable[Location],
    output: Location,
    options: ReadOptions | None = None,
    *,
    prune: bool = False,
) -> Iterator[IngestRun]:
    """Lock `output` and find what is left to do. `prune` drops PubMed's superseded years."""
    folder = open_folder(output)
    inputs = list_inputs(paths, outside=folder)
    if folder.find(MANIFEST):
        raise CrmtError(f"{folder}: it has a {MANIFEST}, so it is not for shards. Choose another.")
    with exclusive(folder) as lease:
        run = IngestRun(inputs, options or ReadOptions(), lease, prune)
        with saved_at_end(run.save):
            yield run
            run.finish()


def _read_memo(folder: Folder) -> _Memo:
    try:
        content = decode_json(folder.read(_MEMO), folder.locate(_MEMO))
        return TypeAdapter(_Memo).validate_python(content)
    except (FileNotFoundError, ValueError):
        return _Memo()


def _base_name(location: str) -> str:
    return location.rpartition("/")[2]


def _warn_of_shared_names(contents: dict[str, tuple[str, str, ReadOptions]]) -> None:
    """A text file's id comes from its name, so one of such files would hide the others."""
    versions: dict[str, dict[str, str]] = defaultdict(dict)
    for location, (name, sha256, _) in contents.items():
        versions[name].setdefault(sha256, location)
    if shared := [list(each.values()) for each in versions.values() if len(each) > 1]:
        logger.warning(
            "%s and %s share a name but differ in content (names shared in this way: %d). All "
            "are ingested, but `crmt export` keeps one record per id, and a text file's id is its "
            "name. If they are different documents, rename them or add --keep-repeats.",
            *(*shared[0][:2], len(shared)),
        )


def _warn_of_namesakes(new: list[Input], earlier: Iterable[tuple[str, Source]]) -> None:
    """Only the user knows whether such a file adds to the earlier one or corrects it."""
    by_name = {source.name: (shard, source) for shard, source in earlier}
    for each in new:
        if _base_name(each.location) in by_name:
            shard, source = by_name[_base_name(each.location)]
            logger.warning(
                "%s has the name of %s, but other content, so both are kept. To drop the earlier "
                "one, delete its shard %s.",
                *(each.location, source.location, shard),
            )
            return
