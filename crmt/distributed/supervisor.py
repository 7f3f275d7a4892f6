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
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from crmt.executor import LOGICAL_GPUS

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

    from crmt.distributed.internals import usable_cpus, usable_gpus

    users_home = _move_home(folder / "home")
    cluster, gpus = Cluster(), usable_gpus()
    nodes = [
        cluster.add_node(
            num_cpus=usable_cpus() if spec["cpus"] is None else spec["cpus"],
            num_gpus=gpus if spec["gpus"] is None else spec["gpus"],
            memory=spec["memory"],
            object_store_memory=spec["object_store_memory"],
            # For the raylet, and so for workers.
            env_vars=users_home | ({LOGICAL_GPUS: "1"} if (spec["gpus"] or 0) > gpus else {}),
            include_dashboard=dashboard,
            # Any free ports, so that clusters can run side by side.
            dashboard_port=0,
            dashboard_agent_listen_port=0,
            no_monitor=True,
        )
        for spec in specs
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


def _move_home(home: Path) -> dict[str, str]:
    """Give Ray's services a home of their own, and return the variables that undo this."""
    # Without this file, the dashboard asks the clouds' metadata addresses where it is running.
    home.mkdir()
    (home / "ray_bootstrap_config.yaml").write_text("{}\n", encoding="utf-8")
    variable, users = "USERPROFILE" if os.name == "nt" else "HOME", os.path.expanduser("~")  # noqa: PTH111
    os.environ.update({"PYTHONUSERBASE": site.getuserbase(), variable: str(home)})
    return {variable: users}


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
