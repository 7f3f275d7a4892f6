"""A real autoscaler, whose nodes are processes here, in namespaces with no route out."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
import requests
import yaml
from ray.autoscaler._private.kuberay.node_provider import KubernetesHttpApiClient

from crmt.distributed import autoscaler
from tests.ray_cluster import REPOSITORY

HEAD = "f" * 51 + "00000"
STORE = {"object_store_memory": 100_000_000}
CONFIG = {
    "cluster_name": "test",
    "max_workers": 2,
    # By its module, since Ray's wheel lacks the defaults file of the type `fake_multinode`.
    "provider": {
        "type": "external",
        "module": "ray.autoscaler._private.fake_multi_node.node_provider.FakeMultiNodeProvider",
        "head_node_id": HEAD,
        "use_node_id_as_ip": True,
        "disable_node_updaters": True,
        "disable_launch_config_check": True,
        "launch_multiple": True,
    },
    "head_node_type": "ray.head.default",
    "available_node_types": {
        "ray.head.default": {"resources": {"CPU": 0}, "node_config": {}, "max_workers": 0},
        "gpu": {"resources": {"CPU": 1, "GPU": 1} | STORE, "node_config": {}, "max_workers": 2},
        "unused": {"resources": {"CPU": 64} | STORE, "node_config": {}, "max_workers": 0},
    },
    "auth": {},
    "file_mounts": {},
    "cluster_synced_files": [],
    **{f"{kind}setup_commands": [] for kind in ("", "head_", "worker_")},
    **{f"{kind}_start_ray_commands": [] for kind in ("head", "worker")},
}
# Two calls that each wait for the other can end only if the cluster grows to two GPU nodes.
DRIVER = """
import json, time, ray
from functools import partial
from pathlib import Path
from crmt.distributed.resources import Needs, has_room
from crmt.distributed.runtime import connect
from crmt.distributed.scheduler import Call, Scheduler, results_of
from crmt.distributed.shares import spread

def meet(folder, name):
    (folder / name).touch()
    for _ in range(3000):
        if len(list(folder.glob("call-*"))) == 2:
            return ray.get_runtime_context().get_node_id()
        time.sleep(0.1)

with connect("auto"), Scheduler() as scheduler:
    needs = spread(2, 0, None)[1]
    calls = [Call(partial(meet, Path.home(), name), name, needs) for name in ("call-1", "call-2")]
    seen = {"gpus": needs.gpus, "room": [has_room(Needs(gpus=1)), has_room(Needs(cpus=64))]}
    scheduler.submit(calls)
    print(json.dumps(seen | {"nodes": list(results_of(calls))}))
"""
START = """
ip link set lo up
ray start --head --num-cpus=0 --object-store-memory=100000000 --include-dashboard=false \
    --autoscaling-config=~/ray_bootstrap_config.yaml >&2
exec timeout 300 "$0" -c "$1"
"""
# When the driver ends, so does every process in its namespace.
ISOLATED = ["unshare", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]


def test_work_that_needs_gpus_grows_a_cluster_that_has_none(tmp_path):
    if subprocess.run(
        ["sh", "-c", '"$@" ip link', "sh", *ISOLATED], capture_output=True
    ).returncode:
        pytest.skip("needs iproute2, and the right to make namespaces")
    (tmp_path / "ray_bootstrap_config.yaml").write_text(json.dumps(CONFIG))
    variables = {
        "HOME": str(tmp_path),
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "RAY_AUTH_MODE": "disabled",
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:0",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "AUTOSCALER_UPDATE_INTERVAL_S": "1",
        "RAY_FAKE_CLUSTER": "1",
        # As `ray up` starts a head.
        "RAY_enable_autoscaler_v2": "1",
        "RAY_CLOUD_INSTANCE_ID": HEAD,
        "RAY_OVERRIDE_NODE_ID_FOR_TESTING": HEAD,
    }
    with tempfile.TemporaryDirectory(dir="/tmp") as short:
        result = subprocess.run(
            [*ISOLATED, "sh", "-ec", START, sys.executable, DRIVER],
            env=os.environ | variables | {"RAY_TMPDIR": short},
            capture_output=True,
            encoding="utf-8",
            timeout=400,
        )
        logs = Path(short).glob("ray/session_2*/logs/monitor.*")
        assert result.returncode == 0, result.stderr + "".join(log.read_text() for log in logs)
    seen = json.loads(result.stdout)
    assert (seen["gpus"], seen["room"]) == (1, [True, False])
    assert len(set(seen["nodes"]) - {None}) == 2


@pytest.mark.parametrize(
    ("status", "enabled", "gpus"), [(200, True, [0, 0, 1]), (200, False, []), (403, True, [])]
)
def test_a_kuberay_head_reads_its_own_resource(tmp_path, monkeypatch, status, enabled, gpus):
    def get(client, path):
        assert (client._namespace, path) == ("lab", "rayclusters/crmt")
        response = requests.Response()
        response.status_code = status
        response.raise_for_status()
        resource = yaml.safe_load((REPOSITORY / "cluster" / "kuberay.yaml").read_bytes())
        resource["metadata"]["namespace"] = "lab"
        resource["spec"]["enableInTreeAutoscaling"] = enabled
        return resource

    (tmp_path / "namespace").write_text("lab")
    monkeypatch.setattr(autoscaler, "NAMESPACE_FILE", tmp_path / "namespace")
    monkeypatch.setattr(KubernetesHttpApiClient, "get", get)
    monkeypatch.setenv("RAY_CLUSTER_NAME", "crmt")
    types = autoscaler.types_in(autoscaler.read_config("127.0.0.1:0"))
    assert [each.get("GPU", 0) for each in types] == gpus
