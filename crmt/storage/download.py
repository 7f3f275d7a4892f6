"""Downloads that resume and appear only when whole, and archives that stay inside their folder."""

import gzip
import hashlib
import json
import logging
import os
import re
import shutil
import tarfile
import tempfile
import zlib
from collections.abc import Callable
from http import HTTPStatus
from pathlib import Path, PurePosixPath

import requests
import urllib3

from crmt import __version__
from crmt.errors import CrmtError

logger = logging.getLogger(__name__)

Progress = Callable[[str, int, int | None], None]
"""Called with what is being done, the bytes done, and their total if it is known."""

TRIES = 3
MAX_WAIT_SECONDS = 600
TIMEOUT_SECONDS = 60
MAX_UNPACKED_BYTES = 32 << 30
_ABOUT_RANGES = (HTTPStatus.PARTIAL_CONTENT, HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE)
_CHUNK_BYTES = 1 << 18


class NotFoundError(CrmtError):
    """The server has no such file."""


class _Retry(urllib3.Retry):
    """Says why it waits when the server sends `Retry-After`, and does not wait for hours."""

    def parse_retry_after(self, retry_after: str) -> float:
        try:
            seconds = min(super().parse_retry_after(retry_after), MAX_WAIT_SECONDS)
        except urllib3.exceptions.InvalidHeader:
            return 0
        logger.info("the server is busy, so waiting %.0f seconds", seconds)
        return seconds


RETRY = _Retry(
    total=5,
    connect=TRIES - 1,
    read=TRIES - 1,
    other=0,
    backoff_factor=1,
    status_forcelist=(429, 500, 502, 503, 504),
    raise_on_status=False,
)


def no_progress(task: str, done: int, total: int | None) -> None:
    pass


def download_text(url: str) -> str:
    """A small file, such as a listing or a checksum."""
    with tempfile.TemporaryDirectory() as folder:
        download(url, path := Path(folder, "text"))
        return path.read_text(encoding="utf-8", errors="replace")


def download(
    url: str, target: Path, *, md5: str | None = None, progress: Progress = no_progress
) -> None:
    """Save a URL as `target`, which is untouched unless all of it arrives and matches `md5`.

    What arrives before a failure stays hidden beside `target`, and a later call goes on from there.
    Two processes must not download to one target at once.
    """
    target.parent.mkdir(parents=True, exist_ok=True)
    part = _Part(target)
    failures = furthest = 0
    while failures < TRIES:
        try:
            _receive(url, part, progress)
        except urllib3.exceptions.HTTPError:
            reason = "the connection broke"
            # A try that gets further than any before it is no failure.
            failures += not 0 < furthest < part.size
            furthest = max(furthest, part.size)
            continue
        if not md5 or file_md5(part.path) == md5:
            part.path.replace(target)
            part.discard()
            return
        part.discard()
        reason, failures = "it does not match its MD5 checksum", failures + 1
    raise _failure(url, reason)


class _Part:
    """The bytes of an unfinished download, and a note of the file that they are the start of."""

    def __init__(self, target: Path) -> None:
        self.path = target.with_name(f".{target.name}.part")
        self.note = target.with_name(f".{target.name}.part-of")

    @property
    def size(self) -> int:
        return self.path.stat().st_size if self.path.exists() and self.note.exists() else 0

    def discard(self) -> None:
        self.path.unlink(missing_ok=True)
        self.note.unlink(missing_ok=True)


def _receive(url: str, part: _Part, progress: Progress) -> None:
    """Complete the part, or start it afresh if the file has changed or cannot be resumed."""
    with _get(url, start := part.size) as response:
        if response.status_code == HTTPStatus.OK:
            start = 0
        left = response.raw.length_remaining
        total = None if left is None else start + left
        stamps = map(response.headers.get, ("ETag", "Last-Modified"))
        version = json.dumps([url, total, *stamps]).encode()
        if start and not (
            response.headers.get("Content-Range", "").startswith(f"bytes {start}-")
            and part.note.read_bytes() == version
        ):
            part.discard()
            return _receive(url, part, progress)
        with part.path.open("ab" if start else "wb") as file:
            part.note.write_bytes(version)
            # Some servers call a .gz file "encoded"; its checksum is that of the packed bytes.
            while chunk := response.raw.read1(_CHUNK_BYTES, decode_content=False):
                file.write(chunk)
                progress(f"Downloading {url.rpartition('/')[2]}", file.tell(), total)
            if total is not None and file.tell() != total:
                raise urllib3.exceptions.ProtocolError
            file.flush()
            os.fsync(file.fileno())
    return None


def file_md5(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False)).hexdigest()


def unpack_release(
    archive: Path, folder: Path, *, source: str, progress: Progress = no_progress
) -> None:
    """Unpack the plain files under a .tar.gz's top folder. Links and devices are left out."""
    size, unpacked = archive.stat().st_size, 0
    try:
        with (
            archive.open("rb") as file,
            gzip.open(file) as stream,
            tarfile.open(fileobj=stream, mode="r|") as tar,
        ):
            for member in tar:
                name = PurePosixPath(member.name)
                if name.is_absolute() or ".." in name.parts or re.search(r"\\|:", member.name):
                    raise tarfile.TarError(f"{member.name!r} could lead out of its folder")
                if (unpacked := unpacked + member.size) > MAX_UNPACKED_BYTES:
                    raise tarfile.TarError(f"it holds over {MAX_UNPACKED_BYTES >> 30} GiB")
                if member.isfile() and len(name.parts) > 1 and (data := tar.extractfile(member)):
                    path = folder.joinpath(*name.parts[1:])
                    path.parent.mkdir(parents=True, exist_ok=True)
                    with path.open("wb") as copy:
                        shutil.copyfileobj(data, copy)
                progress("Unpacking", file.tell(), size)
            # gzip checks its CRC only at the very end, which tar stops short of.
            while stream.read(_CHUNK_BYTES):
                pass
    except (tarfile.TarError, gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise CrmtError(
            f"{source}: the archive cannot be used ({error}). Nothing was kept; try again."
        ) from error


def _get(url: str, start: int) -> requests.Response:
    """The answer to a request for the file from byte `start` on."""
    headers = {"Accept-Encoding": "identity", "User-Agent": f"crmt/{__version__}"}
    headers |= {"Range": f"bytes={start}-"} if start else {}
    session = requests.Session()
    for scheme in ("http://", "https://"):
        session.mount(scheme, requests.adapters.HTTPAdapter(max_retries=RETRY))
    try:
        response = session.get(url, headers=headers, stream=True, timeout=TIMEOUT_SECONDS)
    except ValueError as error:
        raise CrmtError(f"{url}: this is not an http:// or https:// address.") from error
    except requests.exceptions.SSLError as error:
        reason = "the server's certificate was not accepted (REQUESTS_CA_BUNDLE names your own)"
        raise _failure(url, reason) from error
    except requests.RequestException as error:
        raise _failure(url, "the server could not be reached, or stopped answering") from error
    if response.status_code == HTTPStatus.OK or (start and response.status_code in _ABOUT_RANGES):
        return response
    response.close()
    raise (NotFoundError if response.status_code == HTTPStatus.NOT_FOUND else CrmtError)(
        f"{url}: the server answered {response.status_code} {response.reason}. Check the address, "
        "try again later, or name a mirror with --base-url."
    )


def _failure(url: str, reason: str) -> CrmtError:
    return CrmtError(f"{url}: the download failed: {reason}. Check the network and try again.")
