"""`crmt serve` in a process of its own, for tests."""

import os
import re
import signal
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TextIO

import psutil

from tests.ray_cluster import survivors


@dataclass(frozen=True)
class Server:
    url: str
    process: psutil.Process
    output: TextIO


@contextmanager
def running_server(*arguments, **environment):
    """Start the server, and check at the end that Ctrl-C stops it quietly and wholly."""
    command = [sys.executable, "-m", "crmt", "serve", "--port", "0", *map(str, arguments)]
    with subprocess.Popen(
        command,
        env=os.environ | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    ) as process:
        try:
            printed = ""
            while not (started := re.search(r"serving on (\S+)", printed)):
                line = process.stdout.readline()
                assert line, printed
                printed += line
            server = Server(started[1], psutil.Process(process.pid), process.stdout)
            yield server
            processes = server.process.children(recursive=True)
        finally:
            process.send_signal(signal.SIGINT)
            printed += process.stdout.read()
    assert process.returncode == 0, printed
    assert all(line.startswith("crmt: ") for line in printed.splitlines()), printed
    assert not survivors(processes)
