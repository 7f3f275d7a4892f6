"""The model folder: parts that never change, and a manifest that is swapped in last."""

import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from crmt.errors import CrmtError
from crmt.model.manifest import (
    MANIFEST,
    Manifest,
    Part,
    SetEntry,
    damaged,
    read_manifest,
    write_manifest,
)
from crmt.sets import CORE, EXTENSIONS
from crmt.storage.atomic import atomic_folder
from crmt.storage.checksums import has_sha256
from crmt.storage.folder import is_remote, open_folder
from crmt.storage.locks import LEASES, exclusive
from crmt.storage.remote import local_folder, upload_folder

_Part = TypeVar("_Part", bound=Part)

PARTS = "parts"
_STAGING = ".crmt-staging-"
# What an otherwise empty folder may hold.
_IGNORED = (".", LEASES, "lost+found")
STARTER = Path(__file__).parent.parent / "data" / "starter"
GENERAL_FILTER = Path(__file__).parent.parent / "data" / "general_filter"


class Packed(NamedTuple):
    """A part's files in memory, so that a worker needs no access to the model folder."""

    folder: str
    contents: dict[str, bytes]
    checksums: dict[str, str]

    def record(self, kind: type[_Part], **fields: Any) -> _Part:
        """Its entry in the manifest."""
        return kind(folder=self.folder, files=self.checksums, part_version=kind.NEWEST, **fields)

    def write(self, parts: Path) -> None:
        (parts / self.folder).mkdir(parents=True, exist_ok=True)
        try:
            for name, content in self.contents.items():
                (parts / self.folder / name).write_bytes(content)
        except OSError:
            # The room is needed to put the finished sets in.
            shutil.rmtree(parts / self.folder, ignore_errors=True)
            raise


def pack(name: str, save: Callable[[Path], None]) -> Packed:
    with tempfile.TemporaryDirectory() as scratch:
        save(Path(scratch))
        contents = {path.name: path.read_bytes() for path in sorted(Path(scratch).iterdir())}
    checksums = {file: hashlib.sha256(content).hexdigest() for file, content in contents.items()}
    digest = hashlib.sha256(json.dumps(checksums).encode()).hexdigest()
    return Packed(f"{name}-{digest[:12]}", contents, checksums)


def repack(model: Path, part: Part) -> Packed:
    folder = checked_part(model, part)
    return Packed(
        part.folder, {name: (folder / name).read_bytes() for name in part.files}, part.files
    )


def checked_part(model: Path, part: Part) -> Path:
    """The part's folder, once every file is whole. Compiled code would trust a damaged one."""
    folder = model / PARTS / part.folder
    for name, checksum in part.files.items():
        path = folder / name
        if not path.is_file():
            raise damaged(path, "this file is missing")
        if not has_sha256(path, checksum):
            raise damaged(path, "this file is not as it was written")
    return folder


class ModelUpdate:
    """New sets on their way into a model. Nothing shows there until all have come."""

    def __init__(self, staging: Path, current: Manifest, location: str | Path) -> None:
        self.current = current
        self._location = location
        self.sets: dict[str, SetEntry] = {}
        self._staging = staging

    def spelling_of(self, name: str) -> str:
        """Names that differ only in letter case are one set."""
        return next((known for known in self.current.sets if known.lower() == name.lower()), name)

    def entry(self, name: str) -> SetEntry | None:
        """The set as the model will have it."""
        return (self.current.sets | self.sets).get(self.spelling_of(name))

    def folder_of(self, part: Part) -> Path:
        """The checked folder of a part, whether it is new or was there before."""
        is_new = (self._staging / PARTS / part.folder).is_dir()
        return checked_part(self._staging if is_new else locate(self._location), part)

    def holds(self, name: str, fingerprint: str) -> bool:
        """Whether the model has the set as it would be trained now and, if it is local, whole."""
        entry = self.current.sets.get(self.spelling_of(name))
        if entry is None or entry.fingerprint != fingerprint:
            return False
        try:
            return is_remote(str(self._location)) or all(map(self.folder_of, entry.parts))
        except CrmtError:
            return False

    def put(self, name: str, entry: SetEntry, *parts: Packed) -> None:
        for part in parts:
            if not (self._staging / PARTS / part.folder).exists():
                part.write(self._staging / PARTS)
        # Last, so that a set whose files did not fit on the disk stays out of the model.
        self.sets[self.spelling_of(name)] = entry


@contextmanager
def updating(location: str | Path) -> Iterator[ModelUpdate]:
    """Add sets to the model at a path or s3:// URI, or start one there. Other sets are kept."""
    if location == "starter":
        raise CrmtError("the starter model cannot be changed. Name a folder, such as ./my-model.")
    if is_remote(str(location)):
        with _updating_remote(str(location)) as update:
            yield update
        return
    model = Path(location).resolve()
    current = _manifest_if_any(model)
    # Staging where the model will be shows, before the training, whether it can be written.
    model.parent.mkdir(parents=True, exist_ok=True)
    home = model if model.is_dir() else model.parent
    with tempfile.TemporaryDirectory(prefix=_STAGING, dir=home) as scratch:
        update = ModelUpdate(Path(scratch), current, model)
        yield update
        if update.sets:
            _commit(Path(scratch), model, update.sets)


def _manifest_if_any(model: Path) -> Manifest:
    if (model / MANIFEST).exists():
        return read_manifest(model)
    names = [path.name for path in model.iterdir()] if model.is_dir() else []
    if model.is_file() or not all(name.startswith(_IGNORED) for name in names):
        raise CrmtError(f"{model}: this exists and is not a model. Choose a new or empty folder.")
    return Manifest()


def _commit(staging: Path, model: Path, sets: Mapping[str, SetEntry]) -> None:
    if not model.exists():
        with atomic_folder(model) as scratch:
            (staging / PARTS).rename(scratch / PARTS)
            write_manifest(scratch, _with_sets(Manifest(), sets))
        return
    # A folder that exists is filled in place: it may be a mount point, or the working directory.
    with exclusive(open_folder(model)):
        manifest = _with_sets(_manifest_if_any(model), sets)
        for part in _parts_of(Manifest(sets=dict(sets))):
            if (staging / PARTS / part.folder).is_dir():
                _install(staging, model, part)
        write_manifest(model, manifest)
        used = {part.folder for part in _parts_of(manifest)}
        for folder in (model / PARTS).iterdir():
            if folder.name not in used:
                shutil.rmtree(folder, ignore_errors=True)
    with suppress(OSError):
        (model / LEASES).rmdir()


def _install(staging: Path, model: Path, part: Part) -> None:
    with suppress(CrmtError):
        checked_part(model, part)
        return
    target = model / PARTS / part.folder
    shutil.rmtree(target, ignore_errors=True)
    with atomic_folder(target) as scratch:
        for name in part.files:
            (staging / PARTS / part.folder / name).rename(scratch / name)


@contextmanager
def _updating_remote(location: str) -> Iterator[ModelUpdate]:
    remote = open_folder(location)
    with exclusive(remote), tempfile.TemporaryDirectory() as scratch:
        if remote.find(MANIFEST):
            Path(scratch, MANIFEST).write_bytes(remote.read(MANIFEST))
        elif any(not file.name.startswith((LEASES, PARTS)) for file in remote.files()):
            raise CrmtError(f"{remote}: this exists and is not a model. Choose a new folder.")
        update = ModelUpdate(Path(scratch), _manifest_if_any(Path(scratch)), location)
        yield update
        if update.sets:
            write_manifest(Path(scratch), _with_sets(update.current, update.sets))
            upload_folder(Path(scratch), location, last=MANIFEST)


def _with_sets(manifest: Manifest, sets: Mapping[str, SetEntry]) -> Manifest:
    merged = {**manifest.sets, **sets}
    standard = [name for name in CORE + EXTENSIONS if name in merged]
    names = standard + sorted(set(merged) - set(standard))
    return Manifest(sets={name: merged[name] for name in names})


def _parts_of(manifest: Manifest) -> list[Part]:
    return [
        part for entry in manifest.sets.values() for part in (*entry.parts, entry.replaced) if part
    ]


def locate(location: str | Path | None) -> Path:
    """The local folder of a model. "starter" is the one inside the package, and the default
    unless CRMT_MODEL names another."""
    if location is None:
        location = os.environ.get("CRMT_MODEL") or "starter"
    return STARTER if location == "starter" else local_folder(str(location))
