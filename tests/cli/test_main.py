"""How a command ends when something stops it."""

import signal
import subprocess
import sys

import pytest

from crmt.formats._io.targets import Inputs, binary_output, folder_output

WRITER = """
import sys, time, click
from pathlib import Path
from crmt.cli.main import run
from crmt.formats._io import targets

@click.command()
def command():
    with getattr(targets, kind)(Path(target), targets.Inputs(())):
        print("writing", flush=True)
        sys.stdin.read()

kind, target = sys.argv[1:]
run(command, [])
"""


def start(script, *arguments):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen([sys.executable, "-c", script, *arguments], text=True, **pipes)


@pytest.mark.parametrize("output", [binary_output, folder_output])
def test_sigterm_leaves_no_partial_output(tmp_path, output):
    with start(WRITER, output.__name__, tmp_path / "result") as writer:
        writer.stdout.readline()
        assert len(list(tmp_path.iterdir())) == 1
        writer.terminate()
        assert writer.wait() == 128 + signal.SIGTERM
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("output", [binary_output, folder_output])
def test_a_rerun_removes_a_killed_writers_output_but_not_a_live_ones(tmp_path, output):
    def names_after_a_rerun():
        with pytest.raises(KeyboardInterrupt), output(tmp_path / "result [1]", Inputs(())):
            raise KeyboardInterrupt
        return [path.suffix for path in tmp_path.iterdir()]

    with start(WRITER, output.__name__, tmp_path / "result [1]") as writer:
        writer.stdout.readline()
        assert names_after_a_rerun() == [".partial"]
        writer.kill()
    assert names_after_a_rerun() == []


def command_that_does(statement):
    return f"import click, crmt.cli.main as m; m.run(click.command()(lambda: {statement}), [])"


def test_a_closed_pipe_ends_it_quietly_as_it_would_any_filter():
    with start(command_that_does("[print(n) for n in range(10**6)]")) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.wait(), process.stderr.read()) == (128 + signal.SIGPIPE, "")


def test_a_file_that_ends_early_is_not_taken_for_ctrl_c():
    with start(command_that_does("__import__('pickle').loads(b'')")) as process:
        assert "ended too early" in process.communicate()[1]
    assert process.returncode == 2
