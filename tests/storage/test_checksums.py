import os

import pytest

from crmt.storage import checksums
from crmt.storage.checksums import has_sha256, sha256_of


@pytest.fixture
def reads(monkeypatch):
    """The files that are hashed."""
    paths = []
    monkeypatch.setattr(checksums, "sha256_of", lambda path: paths.append(path) or sha256_of(path))
    return paths


@pytest.fixture
def file(tmp_path):
    (path := tmp_path / "large").write_bytes(bytes(2 << 20))
    return path


def test_a_settled_file_is_read_once_until_it_changes(file, reads, monkeypatch):
    monkeypatch.setattr(checksums, "_COARSEST_TICK_SECONDS", -1)
    checksum, before = sha256_of(file), file.stat()
    assert [has_sha256(file, checksum), has_sha256(file, checksum)] == [True, True]
    assert reads == [file]
    assert not has_sha256(file, "0" * 64)
    # Damage that keeps the size and the time of modification.
    while file.stat().st_ctime_ns == before.st_ctime_ns:
        file.write_bytes(b"x" * before.st_size)
        os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert not has_sha256(file, checksum)


def test_a_fresh_file_is_read_every_time(file, reads, monkeypatch):
    monkeypatch.setattr(checksums, "_COARSEST_TICK_SECONDS", 3600)
    assert [has_sha256(file, sha256_of(file)) for _ in range(2)] == [True, True]
    assert reads == [file, file]


def test_a_cache_that_cannot_be_written_stops_nothing(file, monkeypatch):
    monkeypatch.setattr(checksums, "_COARSEST_TICK_SECONDS", -1)
    monkeypatch.setenv("CRMT_CACHE", str(file))
    assert has_sha256(file, sha256_of(file))
