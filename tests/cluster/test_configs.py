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
