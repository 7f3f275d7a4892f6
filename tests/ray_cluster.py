"""The cluster that `cluster/local.py` starts, for tests.

    with running_cluster(nodes=2) as cluster:
        cluster.submit("jobs/annotate_pubmed.py", shards, "-o", out, "--model", "starter")
        run_crmt("batch", ..., "--address", cluster.address, env=cluster.environment)
        cluster.nodes[1].kill()

It takes a while to start, so share one between tests with a module-scoped fixture.
"""

import os
import re
import shlex
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import psutil

REPOSITORY = Path(__file__).resolve().parent.parent


@dataclass(frozen=True)
class Node:
    id: str  # as `ray.get_runtime_context().get_node_id()` gives it
    raylet: psutil.Process

    def processes(self):
        """The raylet, and the workers and agents that it runs now."""
        return [self.raylet, *self.raylet.children(recursive=True)]

    def kill(self):
        """End the whole node at once, as a power cut would."""
        processes = self.processes()
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        assert not survivors(processes)


@dataclass(frozen=True)
class Cluster:
    address: str
    environment: dict  # the whole environment, for `ray job submit` and for `--address`
    nodes: list  # the head comes first: drivers and submitted jobs run there

    def submit(self, script, *arguments, status=0):
        """Run `ray job submit SCRIPT -- ARGUMENTS` from the repository's root, to its end."""
        ray = Path(sys.executable).with_name("ray")
        result = subprocess.run(
            [ray, "job", "submit", script, *(["--", *map(str, arguments)] if arguments else [])],
            cwd=REPOSITORY,
            env=self.environment,
            capture_output=True,
            encoding="utf-8",
        )
        assert result.returncode == status, result.stdout + result.stderr
        return result

    def exported(self):
        """A context in which this process can itself `connect(cluster.address)`."""
        return mock.patch.dict(os.environ, self.environment)


@contextmanager
def running_cluster(*, nodes=2, cpus=1, memory=4, gpus=0):
    """Start the cluster, and check at the end that it stopped cleanly. `memory` is GiB a node."""
    flags = [f"--nodes={nodes}", f"--cpus={cpus}", f"--memory={memory}", f"--gpus={gpus}"]
    command = [sys.executable, REPOSITORY / "cluster" / "local.py", *flags]
    with subprocess.Popen(command, stdout=subprocess.PIPE, encoding="utf-8") as launcher:
        try:
            printed = ""
            while not (source := re.search("^source (.+)\n", printed, re.MULTILINE)):
                line = launcher.stdout.readline()
                assert line, "the cluster did not start"
                printed += line
            script = Path(shlex.split(source[1])[0])
            words = shlex.split(script.read_text(encoding="utf-8"))
            exports = dict(word.split("=", 1) for word in words if word != "export")
            yield Cluster(
                address=exports["RAY_ADDRESS"],
                environment=dict(os.environ) | exports,
                nodes=[
                    Node(node_id, psutil.Process(int(pid)))
                    for node_id, pid in re.findall(r"node +(\w+) \(process (\d+)\)", printed)
                ],
            )
            processes = psutil.Process(launcher.pid).children(recursive=True)
        finally:
            launcher.terminate()
    assert launcher.returncode == 0
    assert not survivors(processes)
    assert not script.parent.exists()


def survivors(processes, patience=30):
    """Those of `processes` that still run after `patience` seconds. A zombie does not run."""
    for _ in range(patience * 5):
        processes = [process for process in processes if _runs(process)]
        if not processes:
            break
        time.sleep(0.2)
    return processes


def _runs(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
