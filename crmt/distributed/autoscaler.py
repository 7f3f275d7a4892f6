"""The types of node that a cluster's autoscaler may add. Use inside `connect`.

Ray does not tell a driver. So the head is asked for the configuration that its autoscaler reads: a
file under `ray up`, and the RayCluster resource under KubeRay.
"""

import logging
import os
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

import psutil
import ray
import yaml

from crmt.distributed.internals import HEAD_RESOURCE, kuberay_config
from crmt.distributed.runtime import is_private

logger = logging.getLogger(__name__)

NAMESPACE_FILE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")
_HEAD_SECONDS = 120


def node_types() -> list[dict[str, float]]:
    """The resources that each type states."""
    context = ray.get_runtime_context()
    return [] if is_private() else _node_types(context.gcs_address, context.get_job_id())


@lru_cache(1)
def _node_types(address: str, _job: str) -> list[dict[str, float]]:
    nodes = [node for node in ray.nodes() if node["Alive"]]  # type: ignore[no-untyped-call]
    here = ray.get_runtime_context().get_node_id()
    try:
        if any(node["NodeID"] == here and HEAD_RESOURCE in node["Resources"] for node in nodes):
            config = read_config(address)
        else:
            on_head = ray.remote(num_cpus=0, resources={HEAD_RESOURCE: 0.001})(read_config)
            config = ray.get(on_head.remote(address), timeout=_HEAD_SECONDS)
    except (OSError, ray.exceptions.RayError) as error:
        reason = str(error).strip().splitlines()[-1]
        logger.warning("cannot ask the autoscaler (%s), so only the present nodes count", reason)
        return []
    return types_in(config)


def types_in(config: dict[str, Any]) -> list[dict[str, float]]:
    most = config.get("max_workers", 1)
    return [
        node_type.get("resources", {})
        for name, node_type in config.get("available_node_types", {}).items()
        if most and node_type.get("max_workers", 0 if name == config["head_node_type"] else most)
    ]


def read_config(address: str) -> dict[str, Any]:
    """On the head: its autoscaler's configuration, which is empty if there is none."""
    port = address.rpartition(":")[2]
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            flags = dict(word.partition("=")[::2] for word in process.cmdline())
            file = flags.get("--autoscaling-config")
            if file and flags.get("--gcs-address", "").endswith(f":{port}"):
                return dict(
                    yaml.safe_load(Path(process.cwd(), Path(file).expanduser()).read_bytes())
                )
    if (name := os.environ.get("RAY_CLUSTER_NAME")) and NAMESPACE_FILE.exists():
        return kuberay_config(name, NAMESPACE_FILE.read_text(encoding="utf-8").strip())
    return {}
