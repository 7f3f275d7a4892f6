"""Every use of Ray's private API. Check these first with a new release: `scripts/test-ray`."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from typing import Any

import requests
from ray._private import ray_constants, services, state, utils, worker
from ray._private.accelerators import NvidiaGPUAcceleratorManager
from ray._private.authentication_test_utils import reset_auth_token_state
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

HEAD_RESOURCE = "node:__internal_head__"


def reread_environment() -> None:
    """Ray reads its token and whether to stay on loopback once, perhaps long before we connect."""
    setting = os.environ.get("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER")
    default = not ray_constants.IS_WINDOWS_OR_OSX
    ray_constants.ENABLE_RAY_CLUSTER = setting.lower() in ("1", "true") if setting else default
    reset_auth_token_state()


def automatic_address() -> str:
    """The HOST:PORT that "auto" stands for. Raises `ConnectionError` if there is no cluster."""
    return str(services.get_ray_address_from_environment("auto", None))


@contextmanager
def silent_worker_deaths() -> Iterator[None]:
    """Ray would print each on standard output, which is for data."""
    before, worker._worker_logs_enabled = worker._worker_logs_enabled, False
    try:
        yield
    finally:
        worker._worker_logs_enabled = before


def preferring(node: str) -> NodeAffinitySchedulingStrategy:
    """Schedules on this node, or on any other if it is busy or gone."""
    return NodeAffinitySchedulingStrategy(node, soft=True, _spill_on_unavailable=True)


def free_cpus() -> dict[str, float]:
    """The CPUs that nothing has reserved, by node id."""
    free = state.available_resources_per_node()  # type: ignore[no-untyped-call]
    return {node: resources.get("CPU", 0) for node, resources in free.items()}


def kuberay_config(name: str, namespace: str) -> dict[str, Any]:
    """On a KubeRay head: the configuration that its autoscaler derives; empty if it has none."""
    from ray.autoscaler._private.kuberay import autoscaling_config, node_provider

    try:
        resource = node_provider.KubernetesHttpApiClient(namespace).get(f"rayclusters/{name}")
    except requests.HTTPError as error:
        # The operator lets a head read its own resource only if it has an autoscaler.
        if error.response.status_code == HTTPStatus.FORBIDDEN:
            return {}
        raise
    if not resource["spec"].get("enableInTreeAutoscaling"):
        return {}
    return autoscaling_config._derive_autoscaling_config_from_ray_cr(resource)


def usable_cpus() -> int:
    """This machine's CPUs, within the limits of a container, Slurm or `taskset`."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(int(utils.get_num_cpus()), allowed or 1)


def usable_gpus() -> int:
    """This machine's NVIDIA GPUs, without those that CUDA_VISIBLE_DEVICES hides."""
    visible = NvidiaGPUAcceleratorManager.get_current_process_visible_accelerator_ids()
    present = NvidiaGPUAcceleratorManager.get_current_node_num_accelerators()
    return present if visible is None else min(present, len(visible))
