"""Downloads that arrive whole or not at all, and archives that stay inside their folder."""

import gzip
import hashlib
import re
import shutil
import tarfile
import time
import zlib
from collections.abc import Callable
from http import HTTPStatus
from pathlib import Path, PurePosixPath
from typing import TypeVar

import requests
import urllib3

from crmt import __version__
from crmt.errors import CrmtError
from crmt.storage.atomic import atomic_file

Progress = Callable[[str, int, int | None], None]
"""Called with what is being done, the bytes done, and their total if it is known."""

RETRY_SECONDS: tuple[float, ...] = (1, 4)
TIMEOUT_SECONDS = 60
MAX_UNPACKED_BYTES = 32 << 30
_CHUNK_BYTES = 1 << 18
_Result = TypeVar("_Result")


class NotFoundError(CrmtError):
    """The server has no such file."""


class _PassingError(Exception):
    """A failure that another try may not meet."""


def no_progress(task: str, done: int, total: int | None) -> None:
    pass


def download_text(url: str) -> str:
    """A small file, such as a listing or a checksum."""

    def attempt() -> str:
        with _get(url) as response:
            return response.content.decode("utf-8", errors="replace")

    return _with_retries(attempt, url)


def download(
    url: str, target: Path, *, md5: str | None = None, progress: Progress = no_progress
) -> None:
    """Save a URL as `target`, which is untouched unless all of it arrives and matches `md5`."""

    def attempt() -> None:
        with _get(url) as response, atomic_file(target) as scratch:
            length = response.headers.get("Content-Length", "")
            total = int(length) if length.isdecimal() else None
            with scratch.open("wb") as file:
                # Some servers call a .gz file "encoded"; its checksum is that of the packed bytes.
                for chunk in response.raw.stream(_CHUNK_BYTES, decode_content=False):
                    file.write(chunk)
                    progress(f"Downloading {url.rpartition('/')[2]}", file.tell(), total)
            if total is not None and scratch.stat().st_size != total:
                raise _PassingError("the connection broke")
            if md5 and file_md5(scratch) != md5:
                raise _PassingError("it does not match its MD5 checksum")

    _with_retries(attempt, url)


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


def _get(url: str) -> requests.Response:
    headers = {"Accept-Encoding": "identity", "User-Agent": f"crmt/{__version__}"}
    response = requests.get(url, headers=headers, stream=True, timeout=TIMEOUT_SECONDS)
    if response.status_code == HTTPStatus.OK:
        return response
    response.close()
    answer = f"the server answered {response.status_code} {response.reason}"
    if response.status_code == HTTPStatus.TOO_MANY_REQUESTS or response.status_code >= 500:
        raise _PassingError(answer)
    kind = NotFoundError if response.status_code == HTTPStatus.NOT_FOUND else CrmtError
    raise kind(f"{url}: {answer}. Check the address, or name a mirror with --base-url.")


def _with_retries(attempt: Callable[[], _Result], url: str) -> _Result:
    for pause in (0, *RETRY_SECONDS):
        time.sleep(pause)
        try:
            return attempt()
        except _PassingError as error:
            reason = str(error)
        except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
            if isinstance(error, ValueError):
                raise CrmtError(f"{url}: this is not an http:// or https:// address.") from error
            reason = _describe(error)
    raise CrmtError(f"{url}: the download failed: {reason}. Check the network and try again.")


def _describe(error: Exception) -> str:
    if isinstance(error, requests.exceptions.SSLError):
        return "the server's certificate was not accepted (REQUESTS_CA_BUNDLE names your own)"
    if isinstance(error, requests.Timeout | urllib3.exceptions.TimeoutError):
        return f"there was no answer for {TIMEOUT_SECONDS} seconds"
    if isinstance(error, requests.ConnectionError):
        return "the server could not be reached"
    return "the connection broke"
