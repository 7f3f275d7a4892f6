"""Whole folders, such as models, copied from and to S3."""

import shutil
from pathlib import Path

from crmt.errors import CrmtError
from crmt.storage.atomic import atomic_folder
from crmt.storage.cache import cache_folder
from crmt.storage.checksums import fingerprint
from crmt.storage.folder import File, Folder, is_remote, open_folder


def local_folder(location: str) -> Path:
    """A local path as it is, or a copy of an S3 folder that a node downloads once.

    The copy is shared: do not write to it.
    """
    if not is_remote(location):
        return Path(location)
    from filelock import FileLock

    remote = open_folder(location)
    files = remote.files()
    if not files:
        raise CrmtError(f"{remote}: no such folder, or it is empty. Check the bucket and the path.")
    home = cache_folder() / "s3" / fingerprint(remote.location)[:16]
    copy = home / _snapshot_name(remote, files)
    home.mkdir(parents=True, exist_ok=True)
    with FileLock(home.with_suffix(".lock")):
        if not copy.is_dir():
            _drop_old_copies(home)
            _download(remote, files, copy)
    return copy


def upload_folder(folder: Path, location: str, *, last: str) -> None:
    """Copy a folder's files to `location`. The file `last` goes last, to commit the others."""
    remote = open_folder(location)
    for file in sorted(open_folder(folder).files(), key=lambda file: file.name == last):
        remote.upload(file.name, folder / file.name)


def _snapshot_name(remote: Folder, files: list[File]) -> str:
    # S3 gives times to the second, so a manifest's content tells two quick uploads apart.
    manifests = [file for file in files if file.name.endswith(".json") and "/" not in file.name]
    return fingerprint(files, [remote.read(file.name).hex() for file in manifests])[:16]


def _drop_old_copies(home: Path) -> None:
    """Keep only the newest whole copy, which a running job may still be reading."""
    whole = [path for path in home.iterdir() if not path.name.startswith(".")]
    newest = max(whole, key=lambda path: path.stat().st_mtime, default=None)
    for path in home.iterdir():
        if path != newest:
            shutil.rmtree(path, ignore_errors=True)


def _download(remote: Folder, files: list[File], target: Path) -> None:
    with atomic_folder(target) as scratch:
        for file in files:
            path = scratch / file.name
            if not path.resolve().is_relative_to(scratch.resolve()):
                raise CrmtError(f"{remote.locate(file.name)}: the name leads out of its folder.")
            remote.download(file.name, path)
        if remote.files() != files:
            raise CrmtError(f"{remote}: it changed while it was being read. Try again.")
