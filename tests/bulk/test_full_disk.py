"""A disk that fills up: a small tmpfs where one may be mounted, else a limit on file size."""

import random
import shutil
import subprocess
import sys
from contextlib import contextmanager

import pytest

from crmt.storage.folder import StorageError
from tests.bulk_helpers import LIVER, NEURONS, article, batch, ingest, rows, tables, write_pubmed

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")


@pytest.fixture
def disk(tmp_path):
    folder = tmp_path / "disk"
    folder.mkdir()
    command = ["mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", folder]
    mounted = subprocess.run(command, capture_output=True).returncode == 0
    yield folder
    if mounted:
        subprocess.run(["umount", "--lazy", folder], check=True)


@contextmanager
def nearly_full(disk, room):
    import resource

    if disk.is_mount():
        (disk / "filler").write_bytes(bytes(shutil.disk_usage(disk).free - room))
        yield
        (disk / "filler").unlink()
        return
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room // 2, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.fixture
def inputs(tmp_path):
    """A small file, then one whose long random ids make large output."""
    numbers = random.Random(0)
    write_pubmed(tmp_path / "in" / "1.xml", article(1, LIVER))
    records = (article(numbers.getrandbits(1600), NEURONS) for _ in range(1500))
    return write_pubmed(tmp_path / "in" / "2.xml", *records).parent


def test_ingest_resumes(inputs, disk, tmp_path):
    with nearly_full(disk, 100_000), pytest.raises(StorageError, match="free space"):
        ingest(inputs, to=disk / "shards")
    assert rows(disk / "shards", "id") == [{"id": "1"}]
    assert ingest(inputs, to=disk / "shards")["files_ingested"] == 1
    ingest(inputs, to=tmp_path / "undisturbed")
    assert rows(disk / "shards") == rows(tmp_path / "undisturbed")


@pytest.mark.parametrize("room", [0, 8192, 200_000, 500_000])
def test_batch_resumes(inputs, disk, tmp_path, room):
    shards = tmp_path / "shards"
    ingest(inputs, to=shards)
    batch(shards, tmp_path / "undisturbed", sets="CL")
    with nearly_full(disk, room), pytest.raises(StorageError, match="free space"):
        batch(shards, disk / "out", sets="CL")
    assert batch(shards, disk / "out", sets="CL")["status"] == "complete"
    assert tables(disk / "out") == tables(tmp_path / "undisturbed")
