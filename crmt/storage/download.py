"""Downloads that arrive whole or not at all, and archives that stay inside their folder."""

import gzip
import hashlib
import re
import shutil
import tarfile
import zlib
from collections.abc import Callable
from http import HTTPStatus
from pathlib import Path, PurePosixPath

import requests
import urllib3

from crmt import __version__
from crmt.errors import CrmtError
from crmt.storage.atomic import atomic_file

Progress = Callable[[str, int, int | None], None]
"""Called with what is being done, the bytes done, and their total if it is known."""

TRIES = 3
RETRY = urllib3.Retry(
    TRIES - 1, backoff_factor=2, status_forcelist=(429, 500, 502, 503, 504), raise_on_status=False
)
TIMEOUT_SECONDS = 60
MAX_UNPACKED_BYTES = 32 << 30
_CHUNK_BYTES = 1 << 18


class NotFoundError(CrmtError):
    """The server has no such file."""


def no_progress(task: str, done: int, total: int | None) -> None:
    pass


def download_text(url: str) -> str:
    """A small file, such as a listing or a checksum."""
    with _get(url, stream=False) as response:
        return response.content.decode("utf-8", errors="replace")


def download(
    url: str, target: Path, *, md5: str | None = None, progress: Progress = no_progress
) -> None:
    """Save a URL as `target`, which is untouched unless all of it arrives and matches `md5`."""
    with atomic_file(target) as scratch:
        for _ in range(TRIES):
            try:
                with _get(url) as response, scratch.open("wb") as file:
                    total = response.raw.length_remaining
                    # Some servers call a .gz file "encoded"; its checksum is of the packed bytes.
                    for chunk in response.raw.stream(_CHUNK_BYTES, decode_content=False):
                        file.write(chunk)
                        progress(f"Downloading {url.rpartition('/')[2]}", file.tell(), total)
                if not md5 or file_md5(scratch) == md5:
                    return
                reason = "it does not match its MD5 checksum"
            except urllib3.exceptions.HTTPError:
                reason = "the connection broke"
        raise _failure(url, reason)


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


def _get(url: str, *, stream: bool = True) -> requests.Response:
    headers = {"Accept-Encoding": "identity", "User-Agent": f"crmt/{__version__}"}
    session = requests.Session()
    for scheme in ("http://", "https://"):
        session.mount(scheme, requests.adapters.HTTPAdapter(max_retries=RETRY))
    try:
        response = session.get(url, headers=headers, stream=stream, timeout=TIMEOUT_SECONDS)
    except ValueError as error:
        raise CrmtError(f"{url}: this is not an http:// or https:// address.") from error
    except requests.exceptions.SSLError as error:
        reason = "the server's certificate was not accepted (REQUESTS_CA_BUNDLE names your own)"
        raise _failure(url, reason) from error
    except requests.RequestException as error:
        raise _failure(url, "the server could not be reached, or stopped answering") from error
    if response.status_code == HTTPStatus.OK:
        return response
    response.close()
    raise (NotFoundError if response.status_code == HTTPStatus.NOT_FOUND else CrmtError)(
        f"{url}: the server answered {response.status_code} {response.reason}. Check the address, "
        "try again later, or name a mirror with --base-url."
    )


def _failure(url: str, reason: str) -> CrmtError:
    return CrmtError(f"{url}: the download failed: {reason}. Check the network and try again.")
