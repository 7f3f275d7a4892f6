"""No fault of the compile cache stops a run, and no CPU gets another's code."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from crmt.jit import cache
from crmt.jit.compiler import kernel


def double(number):
    return 2 * number


def run():
    """Whether the kernel came from the cache, as it would for a new process."""
    compiled = kernel(double)
    assert compiled(21) == 42
    return bool(compiled.stats.cache_hits)


@pytest.fixture
def folders(tmp_path, monkeypatch):
    folders = [tmp_path / "install" / "kernels", tmp_path / "home" / "kernels"]
    monkeypatch.setattr(cache, "kernel_folders", lambda: folders)
    return folders


@pytest.mark.parametrize(
    "damage", [lambda _: b"", lambda b: b[:-9], lambda b: b[:99] + b[99:][::-1]]
)
def test_a_damaged_file_is_replaced(folders, damage):
    assert [run(), run()] == [False, True]
    [file] = folders[0].iterdir()
    file.write_bytes(damage(file.read_bytes()))
    assert [run(), run()] == [False, True]


def test_the_next_folder_is_used_and_with_none_there_is_one_warning(folders, tmp_path, caplog):
    (tmp_path / "install").touch()
    assert [run(), run()] == [False, True]
    assert caplog.messages == []
    (tmp_path / "home").rename(tmp_path / "gone")
    (tmp_path / "home").touch()
    assert [run(), run()] == [False, False]
    assert ["NUMBA_CACHE_DIR" in message for message in caplog.messages] == [True]


def test_a_full_disk_leaves_no_file_and_a_warm_cache_needs_no_writing(folders, monkeypatch):
    def write_half(path, content):
        path.touch()
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", write_half)
        assert not run()
    assert [list(folder.iterdir()) for folder in folders] == [[], []]
    run()
    monkeypatch.setattr(Path, "write_bytes", write_half)
    assert run()


def test_each_cpu_has_files_of_its_own(tmp_path):
    def is_hit(**variables):
        script = "from test_kernel_cache import run; print(run())"
        variables = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)} | variables
        command = [sys.executable, "-c", script]
        return (
            subprocess.check_output(command, env=variables, cwd=Path(__file__).parent) == b"True\n"
        )

    assert [is_hit(), is_hit(NUMBA_CPU_NAME="generic"), is_hit()] == [False, False, True]
    assert len(list((tmp_path / "kernels").iterdir())) == 2
