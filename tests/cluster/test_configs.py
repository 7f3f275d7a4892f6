import os
import re
import shutil
import subprocess

import pytest
import yaml
from ray.autoscaler._private.kuberay.autoscaling_config import (
    _derive_autoscaling_config_from_ray_cr,
)
from ray.autoscaler._private.util import prepare_config, validate_config

from tests.ray_cluster import REPOSITORY

FOLDER = REPOSITORY / "cluster"


def read(name):
    return yaml.safe_load((FOLDER / name).read_text(encoding="utf-8"))


def test_the_autoscaler_config_meets_rays_schema():
    config = prepare_config(read("autoscaler.yaml"))  # As `ray up` does.
    validate_config(config)
    assert set(config["available_node_types"]) == {"head", "cpu", "high-memory", "gpu"}
    with pytest.raises(Exception, match="max_worker"):
        validate_config(config | {"max_worker": 1})


def test_rays_autoscaler_finds_the_node_types_in_the_kuberay_manifest():
    manifest = read("kuberay.yaml")
    manifest["metadata"]["namespace"] = "default"  # Kubernetes fills it in.
    types = _derive_autoscaling_config_from_ray_cr(manifest)["available_node_types"]
    offers = {name: node_type["resources"] for name, node_type in types.items()}
    assert offers["headgroup"]["CPU"] == 0
    assert offers["high-memory"]["memory"] == 4 * offers["cpu"]["memory"]
    assert [name for name, offer in offers.items() if offer.get("GPU")] == ["gpu"]


def test_the_slurm_script_passes_shellcheck():
    if not shutil.which("shellcheck"):
        pytest.skip("needs shellcheck")
    result = subprocess.run(["shellcheck", FOLDER / "slurm.sh"], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout


def test_the_head_may_pass_the_role_that_the_workers_take():
    resources = {
        name: each["Properties"] for name, each in read("aws-roles.yaml")["Resources"].items()
    }
    roles = {
        p["InstanceProfileName"]: p["Roles"][0]["Ref"] for p in resources.values() if "Roles" in p
    }
    nodes = {
        n: t["node_config"] for n, t in read("autoscaler.yaml")["available_node_types"].items()
    }
    taken = {name: roles[node["IamInstanceProfile"]["Name"]] for name, node in nodes.items()}
    [policy] = resources[taken.pop("head")]["Policies"]
    rules = [r for r in policy["PolicyDocument"]["Statement"] if r["Action"] == "iam:PassRole"]
    assert {rule["Resource"]["Fn::GetAtt"][0] for rule in rules} == set(taken.values())
    assert all("ImageId" in node for node in nodes.values())


# Stand-ins that record how each node would start, and let the script go on when both have.
PROGRAMS = {
    "ray": 'echo "$@" >> nodes',
    "scontrol": "echo first; echo second",
    "srun": 'while [ "$1" != bash ]; do shift; done; exec "$@"',
    "python": '[ "$1" != - ] || until [ "$(cat nodes | wc -l)" -ge "$2" ]; do sleep 0.05; done',
}


@pytest.mark.parametrize(
    ("granted", "mebibytes"),
    [({"SLURM_MEM_PER_NODE": "1000"}, 800), ({"SLURM_MEM_PER_CPU": "500"}, 1600), ({}, None)],
)
def test_slurm_nodes_offer_the_memory_that_was_granted(tmp_path, granted, mebibytes):
    for name, body in PROGRAMS.items():
        (tmp_path / name).write_text(f"#!/bin/bash\n{body}\n")
        (tmp_path / name).chmod(0o755)
    job = {
        "SLURM_JOB_ID": str(os.getpid()),
        "SLURM_JOB_NODELIST": "both",
        "SLURMD_NODENAME": "first",
    }
    variables = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "SLURM_CPUS_ON_NODE": "4"}
    command = ["bash", FOLDER / "slurm.sh", "true"]
    subprocess.run(command, cwd=tmp_path, env=variables | job | granted, check=True, timeout=60)
    offered = re.findall(r" --memory=(\d+)", (tmp_path / "nodes").read_text())
    assert offered == ([str(mebibytes << 20)] * 2 if mebibytes else [])
