"""Installs that lack something say what, and a GPU that cannot be used stops its worker."""

import subprocess
import sys

import pytest
from packaging.requirements import Requirement

from crmt import CrmtError
from crmt.distributed.resources import Needs
from crmt.executor import LOGICAL_GPUS
from tests.test_dependencies import PROJECT

WITHOUT_OPENMP = """
import ctypes
load = ctypes.cdll.LoadLibrary
def fail(name):
    if "lightgbm" in name:
        raise OSError("libgomp.so.1: cannot open shared object file")
    return load(name)
ctypes.cdll.LoadLibrary = fail
import crmt.components.ranker.boosting
"""


def test_a_missing_openmp_is_named():
    result = subprocess.run([sys.executable, "-c", WITHOUT_OPENMP], capture_output=True, text=True)
    assert "CrmtError" in result.stderr.splitlines()[-1]
    assert "apt install libgomp1" in result.stderr.splitlines()[-1]


@pytest.mark.parametrize(
    ("python", "platform", "included"),
    [
        ("3.11", "darwin", True),
        ("3.12", "linux", True),
        ("3.12", "darwin", False),
        ("3.13", "linux", False),
    ],
)
def test_neural_includes_opennmt_where_it_installs(python, platform, included):
    extra = map(Requirement, PROJECT["optional-dependencies"]["neural"])
    [marker] = [each.marker for each in extra if each.name == "OpenNMT-py"]
    assert marker.evaluate({"python_version": python, "sys_platform": platform}) is included


def test_a_worker_that_holds_a_gpu_which_torch_cannot_use_stops(monkeypatch):
    torch = pytest.importorskip("torch")
    from crmt.components.neural.devices import best_device

    def become_worker(gpus):
        for name, value in Needs(gpus=gpus).options()["runtime_env"]["env_vars"].items():
            monkeypatch.setenv(name, value)

    def no_kernel(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device")

    monkeypatch.setattr(torch, "ones", no_kernel)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    become_worker(0.5)
    with pytest.raises(CrmtError, match=r"cannot use the GPU.*no kernel image.*--gpus 0"):
        best_device()
    with monkeypatch.context() as patch:
        patch.setenv(LOGICAL_GPUS, "1")
        assert best_device().type == "cpu"
    become_worker(0)
    assert best_device().type == "cpu"
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    with pytest.raises(CrmtError, match="no kernel image"):
        best_device()
