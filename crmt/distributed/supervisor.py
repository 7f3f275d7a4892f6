"""The process that owns a local cluster.

It starts the nodes, answers with one line of JSON, and waits. On SIGTERM, or when its standard
input closes because its parent has died, it ends every process below it and removes its folder.
"""

import ctypes
import json
import os
import shutil
import signal
import site
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from unittest import mock

import psutil

_PR_SET_CHILD_SUBREAPER = 36


def main() -> None:
    request = json.loads(sys.argv[1])
    folder = Path(request["folder"])
    # Only the answer may reach the parent's pipe, whatever Ray prints.
    answer = os.fdopen(os.dup(sys.stdout.fileno()), "w", encoding="utf-8")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    if sys.platform == "linux":
        # Adopt the workers of a node that dies, so that they can still be found at the end.
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    try:
        started = _start(folder, request["nodes"], dashboard=request["dashboard"])
        signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # Ray has replaced it.
        if sys.platform != "win32":
            # Leave no zombies: workers outlive a dead raylet until it is reaped.
            signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        print(json.dumps(started), file=answer, flush=True)
        sys.stdin.read()
    except Exception as error:
        print(" ".join(str(error).split()) or repr(error), file=sys.stderr, flush=True)
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        _kill_descendants()
        shutil.rmtree(folder, ignore_errors=True)
        os._exit(0)  # Ray's exit hooks would wait for the processes that are gone.


def _start(folder: Path, specs: list[dict[str, Any]], *, dashboard: bool) -> dict[str, Any]:
    os.environ["RAY_TMPDIR"] = str(folder)
    from ray.cluster_utils import Cluster

    cluster = Cluster()
    with _private_home(folder / "home"):
        nodes = [
            cluster.add_node(
                num_cpus=spec["cpus"],
                num_gpus=spec["gpus"],
                memory=spec["memory"],
                object_store_memory=spec["object_store_memory"],
                include_dashboard=dashboard,
                # Any free ports, so that clusters can run side by side.
                dashboard_port=0,
                dashboard_agent_listen_port=0,
                no_monitor=True,
            )
            for spec in _with_detected_resources(specs)
        ]
    if dashboard and not cluster.webui_url:
        raise RuntimeError("its dashboard, which takes jobs, did not come up")
    return {
        "address": cluster.address,
        "dashboard": f"http://{cluster.webui_url}" if dashboard else None,
        "nodes": [
            {"id": node.node_id, "pid": node.all_processes["raylet"][0].process.pid}
            for node in nodes
        ],
    }


def _with_detected_resources(specs: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    # Left alone, `Cluster` gives each node one CPU and no GPU.
    from ray._private.accelerators import NvidiaGPUAcceleratorManager
    from ray._private.utils import get_num_cpus

    for spec in specs:
        if spec["cpus"] is None:
            spec["cpus"] = min(get_num_cpus(), _allowed_cpus())
        if spec["gpus"] is None:
            manager = NvidiaGPUAcceleratorManager
            visible = manager.get_current_process_visible_accelerator_ids()
            present = manager.get_current_node_num_accelerators()
            spec["gpus"] = present if visible is None else min(present, len(visible))
        yield spec


def _allowed_cpus() -> int:
    """Slurm and `taskset` confine a process to fewer cores than the machine has."""
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@contextmanager
def _private_home(home: Path) -> Iterator[None]:
    """Give Ray's services a home of their own. Raylets, and so workers, keep the user's."""
    from ray._private import services

    # Without this file, the dashboard asks the clouds' metadata addresses where it is running.
    home.mkdir()
    (home / "ray_bootstrap_config.yaml").write_text("{}\n", encoding="utf-8")
    users_environment = dict(os.environ)
    start_raylet = services.start_raylet

    def start_raylet_at_home(*arguments: Any, **options: Any) -> Any:
        with mock.patch.dict(os.environ, users_environment, clear=True):
            return start_raylet(*arguments, **options)

    private = {"HOME": str(home), "USERPROFILE": str(home), "PYTHONUSERBASE": site.getuserbase()}
    with (
        mock.patch.dict(os.environ, private),
        mock.patch.object(services, "start_raylet", start_raylet_at_home),
    ):
        yield


def _kill_descendants() -> None:
    # More than once, since a raylet may start a worker between the listing and the kill.
    for _ in range(5):
        processes = psutil.Process().children(recursive=True)
        if not processes:
            return
        for process in processes:
            with suppress(psutil.Error):
                process.kill()
        psutil.wait_procs(processes, timeout=5)


if __name__ == "__main__":
    main()
