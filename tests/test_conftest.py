"""The guards that `conftest.py` puts on a whole run."""

import os
import subprocess
import sys

from tests.ray_cluster import REPOSITORY

SKIPS = """
import pytest

def test_without_data(real_data): ...

@pytest.mark.skipif(True, reason="needs a program")
def test_without_a_program(): ...
"""
INTERRUPTS = """
import signal, subprocess

def test_a_child_can_be_interrupted():
    child = subprocess.Popen(["sleep", "5"])
    child.send_signal(signal.SIGINT)
    assert child.wait() == -signal.SIGINT
"""


def run_in_background(folder, **variables):
    command = [sys.executable, "-m", "pytest", "-q", "-p", "tests.conftest"]
    result = subprocess.run(
        ["sh", "-c", '"$@" & wait $!', "sh", *command, "--continue-on-collection-errors"],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": str(REPOSITORY), "CRMT_TEST_DATA": ""} | variables,
        capture_output=True,
        encoding="utf-8",
    )
    return result.returncode, result.stdout.splitlines()[-1].partition(" in ")[0]


def test_a_skip_fails_only_where_skips_are_forbidden(tmp_path):
    (tmp_path / "test_skips.py").write_text(SKIPS)
    (tmp_path / "test_module.py").write_text("import pytest; pytest.importorskip('absent')")
    assert run_in_background(tmp_path, CRMT_TEST_NO_SKIPS="") == (0, "3 skipped")
    assert run_in_background(tmp_path, CRMT_TEST_NO_SKIPS="1") == (1, "3 errors")


def test_sigint_reaches_the_children_of_a_run_in_the_background(tmp_path):
    (tmp_path / "test_interrupts.py").write_text(INTERRUPTS)
    assert run_in_background(tmp_path) == (0, "1 passed")
