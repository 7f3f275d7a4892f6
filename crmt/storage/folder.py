"""A folder on a local disk or in S3, whose files appear whole or not at all."""

import atexit
import os
import shutil
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from crmt.errors import CrmtError
from crmt.storage.atomic import atomic_file

S3_SCHEME = "s3://"
Location = str | os.PathLike[str]
S3_RETRIES = 10
"""The waits between them double from 50 ms, so throttling may last about 25 s."""
_COPY_BYTES = 1 << 23


class StorageError(CrmtError):
    """The disk or the server failed, through no fault of the data."""


class File(NamedTuple):
    name: str
    """Its path from the folder, with forward slashes."""
    size: int
    modified: float
    stamp: str
    """Changes when the file is written."""


@dataclass(frozen=True)
class Folder(ABC):
    location: str
    """An absolute path or a URI, so that it means the same to every process."""

    def __str__(self) -> str:
        return self.location

    def locate(self, name: str) -> str:
        return f"{self.location.rstrip('/')}/{name}"

    def read(self, name: str) -> bytes:
        with self.open(name) as file:
            content: bytes = file.read()
        return content

    def download(self, name: str, target: Path) -> None:
        target.parent.mkdir(parents=True, exist_ok=True)
        with self.open(name) as source, target.open("wb") as copy:
            shutil.copyfileobj(source, copy, _COPY_BYTES)

    def upload(self, name: str, source: Path) -> None:
        with self.writing(name) as path:
            shutil.copyfile(source, path)

    @abstractmethod
    def files(self, under: str = "") -> list[File]:
        """The files at any depth, by name. A folder that does not exist has none."""

    @abstractmethod
    def find(self, name: str) -> File | None: ...

    @abstractmethod
    def open(self, name: str) -> AbstractContextManager[Any]:
        """A binary file that can seek."""

    @abstractmethod
    def local_file(self, name: str) -> AbstractContextManager[Path]:
        """The file, or a temporary copy with the same base name."""

    @abstractmethod
    def write(self, name: str, content: Any) -> None:
        """Create or replace a file with bytes or another buffer, atomically."""

    @abstractmethod
    def writing(self, name: str) -> AbstractContextManager[Path]:
        """A local path to write, which becomes the file if the block succeeds."""

    @abstractmethod
    def delete(self, name: str) -> None:
        """Remove a file, if it is there."""


def is_remote(location: Location) -> bool:
    return os.fspath(location).startswith(S3_SCHEME)


def open_folder(location: Location) -> Folder:
    """The folder at a path or an `s3://` URI. It need not exist."""
    text = os.fspath(location)
    if is_remote(text):
        if not text.removeprefix(S3_SCHEME).partition("/")[0]:
            raise CrmtError(f"{text}: no bucket is named. Write s3://BUCKET/FOLDER.")
        return S3Folder(text.rstrip("/"))
    if "://" in text:
        raise CrmtError(f"{text}: only local paths and s3:// URIs are supported.")
    return LocalFolder(Path(text).resolve().as_posix())


def split_location(location: Location) -> tuple[Folder, str]:
    """The folder that holds a file, and the file's name."""
    folder = open_folder(location)
    if isinstance(folder, LocalFolder):
        path = Path(location)
        return open_folder(path.parent), path.name
    bucket, _, key = folder.location.removeprefix(S3_SCHEME).partition("/")
    parent, _, name = key.rpartition("/")
    return open_folder(f"{S3_SCHEME}{bucket}/{parent}"), name


class LocalFolder(Folder):
    def files(self, under: str = "") -> list[File]:
        found = (
            self.find(Path(parent, name).relative_to(self.location).as_posix())
            for parent, _, names in os.walk(self.locate(under), followlinks=True)
            for name in names
        )
        return sorted(file for file in found if file)

    def find(self, name: str) -> File | None:
        path = Path(self.location, name)
        try:
            status = path.stat()
        except (FileNotFoundError, NotADirectoryError):
            return None
        if not path.is_file():
            return None
        # Copying tools can preserve the modification time, but not the change time.
        stamp = f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"
        return File(name, status.st_size, status.st_mtime, stamp)

    def open(self, name: str) -> AbstractContextManager[Any]:
        return Path(self.location, name).open("rb")

    def local_file(self, name: str) -> AbstractContextManager[Path]:
        return nullcontext(Path(self.location, name))

    def write(self, name: str, content: Any) -> None:
        with self.writing(name) as path:
            path.write_bytes(content)

    @contextmanager
    def writing(self, name: str) -> Iterator[Path]:
        # Sweeping would list the folder for each file. Those who write here sweep once a run.
        target = Path(self.location, name)
        with explain_write_errors(self.locate(name)), atomic_file(target, sweep=False) as new:
            yield new

    def delete(self, name: str) -> None:
        Path(self.location, name).unlink(missing_ok=True)


@contextmanager
def temporary_path(name: str) -> Iterator[Path]:
    """An unused path with the base name of `name`, in a folder that goes when the block ends."""
    with tempfile.TemporaryDirectory(prefix="crmt-") as scratch:
        yield Path(scratch, name.rpartition("/")[2])


@contextmanager
def explain_write_errors(location: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else str(error)
        raise StorageError(
            f"{location}: cannot write: {reason}. "
            "Check the path, its permissions and the free space, then run the command again."
        ) from error


class S3Folder(Folder):
    def files(self, under: str = "") -> list[File]:
        from pyarrow.fs import FileSelector

        selector = FileSelector(self._key(under), allow_not_found=True, recursive=True)
        with self._service(under) as s3:
            return sorted(self._file(info) for info in s3.get_file_info(selector) if info.is_file)

    def find(self, name: str) -> File | None:
        with self._service(name) as s3:
            info = s3.get_file_info(self._key(name))
        return self._file(info) if info.is_file else None

    @contextmanager
    def open(self, name: str) -> Iterator[Any]:
        with self._service(name) as s3:
            file = s3.open_input_file(self._key(name))
        try:
            with file:
                yield file
        except OSError as error:
            # The server's failure must not pass for damage to the file, which is an OSError too.
            if "AWS Error" not in str(error):
                raise
            raise self._failure(name, error) from error

    @contextmanager
    def local_file(self, name: str) -> Iterator[Path]:
        with temporary_path(name) as path:
            self.download(name, path)
            yield path

    def write(self, name: str, content: Any) -> None:
        # In one call: closing the stream publishes it, even after an exception between two writes.
        with self._service(name) as s3, s3.open_output_stream(self._key(name), None) as stream:
            stream.write(content)

    @contextmanager
    def writing(self, name: str) -> Iterator[Path]:
        with temporary_path(name) as path:
            with explain_write_errors(str(path)):
                yield path
            self.upload(name, path)

    def upload(self, name: str, source: Path) -> None:
        import pyarrow as pa

        with pa.memory_map(str(source)) as mapped:
            self.write(name, mapped.read_buffer())

    def delete(self, name: str) -> None:
        with suppress(FileNotFoundError), self._service(name) as s3:
            s3.delete_file(self._key(name))

    def _key(self, name: str) -> str:
        return self.locate(name).removeprefix(S3_SCHEME).rstrip("/")

    def _file(self, info: Any) -> File:
        name = info.path.removeprefix(f"{self._key('')}/")
        # Some servers list milliseconds, but one file's headers never have them.
        seconds = info.mtime_ns // 10**9
        return File(name, info.size, seconds, f"{info.size}:{seconds * 10**9}")

    @contextmanager
    def _service(self, name: str) -> Iterator[Any]:
        setting = os.environ.get
        try:
            yield _s3(
                self._key("").partition("/")[0],
                setting("AWS_ENDPOINT_URL_S3") or setting("AWS_ENDPOINT_URL"),
                setting("AWS_REGION") or setting("AWS_DEFAULT_REGION"),
            )
        except FileNotFoundError:
            raise
        except OSError as error:
            raise self._failure(name, error) from error

    def _failure(self, name: str, error: OSError) -> StorageError:
        return StorageError(
            f"{self.locate(name).rstrip('/')}: {str(error).rstrip('. ')}. "
            "If the server was busy, run the command again. Otherwise check the bucket, your AWS "
            "credentials, AWS_REGION and AWS_ENDPOINT_URL."
        )


@cache
def _s3(bucket: str, endpoint: str | None, region: str | None) -> Any:
    from pyarrow import fs

    # A client that outlives pyarrow's own exit handler can crash the exit. This one runs first.
    atexit.register(_s3.cache_clear)
    if not region:
        region = "us-east-1" if endpoint else fs.resolve_s3_region(bucket)
    return fs.S3FileSystem(
        region=region,
        endpoint_override=endpoint,
        connect_timeout=10,
        request_timeout=60,
        retry_strategy=fs.AwsDefaultS3RetryStrategy(max_attempts=S3_RETRIES),
    )
