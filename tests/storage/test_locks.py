import json
import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from crmt import CrmtError
from crmt.storage import locks
from crmt.storage.folder import open_folder
from crmt.storage.locks import exclusive

HOLD = """
import sys
from crmt.storage.folder import open_folder
from crmt.storage.locks import exclusive
with exclusive(open_folder(sys.argv[1])):
    print("held", flush=True)
    sys.stdin.read()
"""


def test_a_live_holder_blocks_and_a_killed_one_does_not(tmp_path):
    command = [sys.executable, "-c", HOLD, tmp_path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline().strip() == b"held"
        with (
            pytest.raises(CrmtError, match=f"process {holder.pid}"),
            exclusive(open_folder(tmp_path)),
        ):
            pass
        holder.kill()
    with exclusive(open_folder(tmp_path)) as lease:
        assert list((tmp_path / "_locks").iterdir()) == [tmp_path / lease.name]
    assert not list((tmp_path / "_locks").iterdir())


def test_runs_that_start_together_never_overlap(tmp_path):
    start, inside = threading.Barrier(4), threading.Lock()

    def contend(_):
        start.wait()
        try:
            with exclusive(open_folder(tmp_path)):
                assert inside.acquire(blocking=False)
                time.sleep(0.05)
                inside.release()
        except CrmtError:
            return False
        return True

    with ThreadPoolExecutor(4) as pool:
        assert any(list(pool.map(contend, range(4))))


def test_a_lease_from_another_machine_blocks_while_it_is_renewed(tmp_path, monkeypatch):
    monkeypatch.setattr(locks, "RENEW_SECONDS", 0.05)
    monkeypatch.setattr(locks, "_machine", lambda: os.urandom(8).hex())
    folder = open_folder(tmp_path)
    with exclusive(folder), pytest.raises(CrmtError, match="another run"), exclusive(folder):
        pass


@pytest.mark.parametrize("content", [json.dumps({"host": "h", "machine": "m", "pid": 1}), "{"])
def test_a_lease_that_nobody_renews_expires(tmp_path, monkeypatch, content):
    monkeypatch.setattr(locks, "RENEW_SECONDS", 0.05)
    monkeypatch.setattr(locks, "EXPIRY_SECONDS", 0.2)
    folder = open_folder(tmp_path)
    folder.write("_locks/other.json", content.encode())
    with exclusive(folder), pytest.raises(CrmtError, match="taken over"):
        locks.Lease(folder, "_locks/other.json").confirm()
