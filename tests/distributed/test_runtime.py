import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import psutil
import pytest

from crmt.distributed import internals
from crmt.distributed.runtime import connect, environment
from crmt.errors import CrmtError
from tests.ray_cluster import survivors

# Imports Ray first, as callers may.
DRIVER = """
import json, os, sys
import ray
from crmt.distributed.runtime import connect
from crmt.distributed.scheduler import map_in_actors

def look(_):
    return {name: os.environ.get(name) for name in ("HOME", "AWS_PROFILE", "CRMT_CACHE")}

before = dict(os.environ)
with connect(None, cpus=2):
    # Far more memory than there is: a private Ray runs the task all the same.
    [worker] = map_in_actors(look, {"look": 0}, memory=2**50)
    folder = os.path.dirname(os.path.dirname(ray.nodes()[0]["RayletSocketName"]))
    print(json.dumps({"worker": worker, "folder": folder}), flush=True)
    sys.stdin.read()
assert dict(os.environ) == before
"""
NO_ROUTE_OUT = ["unshare", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]


def start_driver(*wrapper, **variables):
    driver = subprocess.Popen(
        [*wrapper, sys.executable, "-c", DRIVER],
        env=os.environ | variables,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        start_new_session=True,
    )
    line = driver.stdout.readline()
    assert line, driver.stderr.read()
    processes = psutil.Process(driver.pid).children(recursive=True)
    assert "raylet" in [process.name() for process in processes if process.is_running()]
    return driver, json.loads(line), processes


def can_trace_in_isolation():
    if not all(map(shutil.which, ["unshare", "ip", "strace"])):
        return False
    probe = subprocess.run([*NO_ROUTE_OUT, "strace", "true"], capture_output=True)
    return probe.returncode == 0


@pytest.fixture(scope="module")
def private_run(tmp_path_factory):
    """One whole run of a private Ray: traced, where there is no route out, if that is possible."""
    home = tmp_path_factory.mktemp("home")
    trace = tmp_path_factory.mktemp("trace") / "calls"
    strace = ["strace", "-f", "--seccomp-bpf", "-e", "trace=connect,sendto,sendmmsg", "-o", trace]
    driver, seen, processes = start_driver(
        *([*NO_ROUTE_OUT, *strace] if can_trace_in_isolation() else []),
        HOME=str(home),
        AWS_PROFILE="curator",
        RAY_ADDRESS="127.0.0.1:0",  # Only --address or a submitted job leads to a cluster.
    )
    output = driver.communicate("")
    assert driver.returncode == 0, output
    return seen | {"home": home, "trace": trace, "output": output, "processes": processes}


def test_private_ray_contacts_only_loopback(private_run):
    if not private_run["trace"].exists():
        pytest.skip("needs strace, and the right to make a network namespace")
    calls = private_run["trace"].read_text(encoding="utf-8")
    hosts = set(re.findall(r'(?:inet_addr\(|inet_pton\(AF_INET6, )"([^"]+)"', calls))
    assert hosts
    assert hosts <= {"127.0.0.1", "::ffff:127.0.0.1", "::1"}


def test_workers_see_the_users_settings_and_home_stays_untouched(private_run):
    assert private_run["worker"] == {
        "HOME": str(private_run["home"]),
        "AWS_PROFILE": "curator",
        "CRMT_CACHE": os.environ["CRMT_CACHE"],
    }
    assert list(private_run["home"].iterdir()) == []


def test_private_ray_is_quiet_and_leaves_nothing(private_run):
    assert private_run["output"] == ("", "")
    assert not survivors(private_run["processes"], patience=1)
    assert not os.path.lexists(private_run["folder"])


@pytest.mark.parametrize(
    ("number", "status"),
    [(signal.SIGINT, -signal.SIGINT), (signal.SIGTERM, 143), (signal.SIGKILL, -signal.SIGKILL)],
)
def test_a_signal_to_the_driver_leaves_nothing(number, status):
    driver, seen, processes = start_driver()
    with driver:
        os.killpg(driver.pid, number)  # The whole group, as a terminal or a scheduler sends it.
        assert driver.wait() == status
    assert not survivors(processes)
    assert not os.path.lexists(seen["folder"])


@pytest.mark.parametrize(
    ("address", "message"),
    [
        ("head", "not a Ray address"),
        ("127.0.0.1:port", "not a Ray address"),
        ("127.0.0.1:99999", "not a Ray address"),
        ("http://127.0.0.1:8265", "is a URL.*ray job submit"),
    ],
)
def test_a_malformed_address_is_refused(address, message):
    with pytest.raises(CrmtError, match=message), connect(address):
        pass


def test_an_unreachable_address_is_refused_and_changes_nothing():
    before = dict(os.environ)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(CrmtError, match=f"no Ray cluster at {address}"), connect(address):
            pass
    assert dict(os.environ) == before


def test_a_web_server_is_not_taken_for_a_cluster():
    with HTTPServer(("127.0.0.1", 0), BaseHTTPRequestHandler) as server:
        threading.Thread(target=server.handle_request).start()
        with (
            pytest.raises(CrmtError, match="perhaps the dashboard"),
            connect(f"127.0.0.1:{server.server_port}"),
        ):
            pass


def test_ray_follows_a_change_of_the_loopback_setting():
    for setting, expected in (("0", False), ("1", True)):
        with environment({"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": setting}):
            internals.reread_environment()
            assert internals.ray_constants.ENABLE_RAY_CLUSTER is expected
    internals.reread_environment()


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")
def test_a_node_offers_only_the_cores_and_gpus_that_it_may_use(monkeypatch):
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(cores)])
    try:
        assert internals.usable_cpus() == 1
    finally:
        os.sched_setaffinity(0, cores)
    manager = internals.NvidiaGPUAcceleratorManager
    monkeypatch.setattr(manager, "get_current_node_num_accelerators", lambda: 4)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    assert internals.usable_gpus() == 4
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "1,3")
    assert internals.usable_gpus() == 2
