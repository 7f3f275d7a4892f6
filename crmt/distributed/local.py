"""A Ray cluster on this machine that stays on loopback and leaves nothing behind."""

import json
import os
import secrets
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

from crmt.errors import CrmtError

# Ray's sockets lie some 70 characters below our folder, and a socket's path may have 103.
_LONGEST_TEMP_PARENT = 16


@dataclass(frozen=True)
class NodeSpec:
    """What a node offers. With None, Ray detects what the machine has. Memory is in bytes."""

    cpus: int | None = None
    gpus: int | None = None
    memory: int | None = None
    object_store_memory: int = 256 * 2**20


@dataclass(frozen=True)
class Node:
    id: str
    pid: int
    """The node's raylet. Its workers and agents descend from that process."""


@dataclass(frozen=True)
class LocalCluster:
    address: str
    dashboard: str | None
    """The URL of the dashboard and the jobs API, if they were asked for."""
    nodes: tuple[Node, ...]
    """The head comes first."""
    environment: dict[str, str]
    """What a client needs in order to join. It holds the cluster's token."""
    folder: Path


@contextmanager
def local_cluster(nodes: Sequence[NodeSpec], *, dashboard: bool = False) -> Iterator[LocalCluster]:
    """Run a cluster for the length of the block.

    A supervisor process owns it, and clears it away even if this process is killed.
    """
    environment = {
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": secrets.token_hex(32),
        # Otherwise Ray takes the address of the interface that routes to a public DNS server.
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "RAY_USAGE_STATS_ENABLED": "0",
        # Ray reports once that reporting is off. Nothing can listen on port 0.
        "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:0",
    }
    folder = Path(tempfile.mkdtemp(prefix="crmt-", dir=_temp_parent()))
    request = {"folder": str(folder), "nodes": list(map(asdict, nodes)), "dashboard": dashboard}
    try:
        with _supervisor(json.dumps(request), environment, folder / "supervisor.log") as answer:
            started = json.loads(answer)
            yield LocalCluster(
                address=started["address"],
                dashboard=started["dashboard"],
                nodes=tuple(Node(**node) for node in started["nodes"]),
                environment=environment | {"RAY_ADDRESS": started["address"]},
                folder=folder,
            )
    finally:
        shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def _supervisor(request: str, environment: dict[str, str], log: Path) -> Iterator[bytes]:
    inherited = {name: value for name, value in os.environ.items() if name != "RAY_ADDRESS"}
    with (
        log.open("w+", encoding="utf-8", errors="replace") as errors,
        subprocess.Popen(
            [sys.executable, "-m", "crmt.distributed.supervisor", request],
            env=inherited | environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=errors,
            # Ctrl-C must reach only this process, which then stops things in order.
            start_new_session=True,
        ) as process,
    ):
        try:
            assert process.stdout is not None
            answer = process.stdout.readline()
            if not answer:
                errors.seek(0)
                reason = errors.read().strip().rpartition("\n")[2] or "it was killed"
                raise CrmtError(f"Ray did not start on this machine: {reason}")
            yield answer
        finally:
            process.terminate()
            process.wait()


def _temp_parent() -> str:
    parent = os.environ.get("RAY_TMPDIR") or tempfile.gettempdir()
    if os.name == "posix" and len(os.fsencode(parent)) > _LONGEST_TEMP_PARENT:
        return "/tmp"
    Path(parent).mkdir(parents=True, exist_ok=True)
    return parent
