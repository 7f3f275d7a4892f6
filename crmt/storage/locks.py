"""One writer at a time in a folder, on any file system and in S3.

A writer leaves a lease file, then looks for the leases of others. Of two that start together, at
least one sees the other. This needs no locking from the file system and no conditional writes.
"""

import json
import logging
import os
import random
import socket
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

from crmt.errors import CrmtError
from crmt.storage.folder import File, Folder, StorageError

logger = logging.getLogger(__name__)

LEASES = "_locks"
RENEW_SECONDS = 5.0
EXPIRY_SECONDS = 60.0
_ATTEMPTS = 3


@dataclass(frozen=True)
class Lease:
    """The right to write to `folder`. Workers carry it, and confirm it before they commit."""

    folder: Folder
    name: str

    def confirm(self) -> None:
        if not self.folder.find(self.name):
            raise StorageError(
                f"{self.folder}: {socket.gethostname()} does not see this run's lock. Either "
                "another run has taken over, or the folder is not shared by every node: use a "
                "shared file system or s3://."
            )


@contextmanager
def exclusive(folder: Folder) -> Iterator[Lease]:
    """Be the folder's only writer for the length of the block, or raise `CrmtError`."""
    lease = Lease(folder, f"{LEASES}/{uuid.uuid4().hex}.json")
    released = threading.Event()
    renewer = threading.Thread(target=_keep_renewing, args=(lease, released), daemon=True)
    try:
        _acquire(lease)
        renewer.start()
        yield lease
    finally:
        released.set()
        if renewer.is_alive():
            renewer.join()
        with suppress(StorageError, OSError):
            folder.delete(lease.name)


def _acquire(lease: Lease) -> None:
    for attempt in range(_ATTEMPTS):
        _sign(lease)
        others = (file for file in lease.folder.files(LEASES) if file.name != lease.name)
        rival = next(filter(None, (_live_holder(file, lease) for file in others)), None)
        if rival is None:
            return
        # The rival may be only starting, and be stepping back just as we do.
        lease.folder.delete(lease.name)
        time.sleep(random.uniform(0, 0.3 * (attempt + 1)))
    raise CrmtError(
        f"{lease.folder}: another run is writing here ({rival}). "
        "Wait for it to end, or choose another folder."
    )


def _live_holder(other: File, own: Lease) -> str | None:
    """Who holds the lease `other`, in words. One whose holder is gone is removed."""
    if not other.name.endswith(".json"):
        return None
    try:
        holder = json.loads(own.folder.read(other.name))
        who = f"process {holder['pid']} on {holder['host']}"
        alive = _runs(holder) if holder["machine"] == _machine() else None
    except FileNotFoundError:
        return None
    except (ValueError, KeyError, TypeError):
        who, alive = "an unknown process", None
    if alive is None:
        alive = _is_renewed(other, own, who)
    if not alive:
        own.folder.delete(other.name)
    return who if alive else None


def _runs(holder: dict[str, Any]) -> bool | None:
    """Whether a process of this machine runs. None if another may have taken its id."""
    try:
        process = psutil.Process(holder["pid"])
        if process.status() == psutil.STATUS_ZOMBIE:
            return False
        return True if abs(process.create_time() - holder["started"]) < 1 else None
    except psutil.NoSuchProcess:
        return False
    except psutil.AccessDenied:
        return None


def _is_renewed(other: File, own: Lease, who: str) -> bool:
    """Watch a lease until it is renewed or expires. Both times come from the storage's clock."""
    signed = own.folder.find(own.name)
    age = max(0.0, signed.modified - other.modified) if signed else 0.0
    deadline = time.monotonic() + EXPIRY_SECONDS - age
    if age < EXPIRY_SECONDS:
        logger.info("waiting up to %.0f s to see if %s still runs", EXPIRY_SECONDS - age, who)
    while time.monotonic() < deadline:
        time.sleep(RENEW_SECONDS / 5)
        _sign(own)
        now = own.folder.find(other.name)
        if now is None or now.stamp != other.stamp:
            return now is not None
    return False


def _keep_renewing(lease: Lease, released: threading.Event) -> None:
    while not released.wait(RENEW_SECONDS):
        with suppress(StorageError, OSError):
            lease.confirm()
            _sign(lease)


def _sign(lease: Lease) -> None:
    holder = {
        "host": socket.gethostname(),
        "machine": _machine(),
        "pid": os.getpid(),
        "started": psutil.Process().create_time(),
    }
    lease.folder.write(lease.name, json.dumps(holder).encode())


def _machine() -> str:
    """Equal only where process ids mean the same. Containers can share a host name."""
    parts = [socket.gethostname()]
    with suppress(OSError):
        parts.append(Path("/proc/sys/kernel/random/boot_id").read_text(encoding="ascii").strip())
        parts.append(str(Path("/proc/self/ns/pid").readlink()))
    return " ".join(parts)
