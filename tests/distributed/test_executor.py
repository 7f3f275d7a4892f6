"""The cluster that `cluster/local.py` starts, and the executor and the server on it."""

import logging
import os
import time
from unittest import mock

import httpx
import pytest
import ray

from crmt.distributed import autoscaler, internals
from crmt.distributed.runtime import connect
from crmt.distributed.scheduler import map_in_actors
from crmt.errors import CrmtError
from tests.ray_cluster import running_cluster
from tests.server import running_server

GIB = 2**30


@pytest.fixture(scope="module")
def cluster():
    with running_cluster(nodes=2, cpus=1, memory=2, gpus=1) as cluster:
        yield cluster


@pytest.fixture
def connected(cluster):
    with cluster.exported(), connect("auto"):
        yield


def test_each_task_has_a_new_single_threaded_process(connected, caplog):
    def task(number):
        logging.getLogger("crmt.task").warning("task %d", number)
        resources = ray.get_runtime_context().get_assigned_resources()
        return number * number, os.getpid(), os.environ["OPENBLAS_NUM_THREADS"], resources

    logger = logging.getLogger("crmt.task")
    with (
        mock.patch.object(logger, "handlers", [caplog.handler]),
        mock.patch.object(logger, "propagate", False),
    ):
        results = list(map_in_actors(task, {f"task {n}": n for n in (1, 2, 3)}, memory=GIB))
    squares, pids, threads, resources = zip(*results, strict=True)
    assert sorted(squares) == [1, 4, 9]
    assert len(set(pids)) == 3
    assert set(threads) == {"1"}
    assert resources == ({"CPU": 1, "memory": GIB},) * 3
    assert sorted(caplog.messages) == ["task 1", "task 2", "task 3"]


def test_a_tasks_error_keeps_its_own_message(connected):
    def task(name):
        raise CrmtError(f"{name}: no such file.")

    with pytest.raises(CrmtError) as caught:
        list(map_in_actors(task, {"a": "a.obo"}, memory=GIB))
    assert str(caught.value) == "a.obo: no such file."


def test_a_task_that_keeps_killing_its_worker_is_one_message(connected, capfd):
    with pytest.raises(CrmtError, match="kept dying"):
        list(map_in_actors(os._exit, {"exit": 1}, memory=GIB))
    assert capfd.readouterr().out == ""


def test_more_memory_than_any_node_has_is_refused(connected):
    with pytest.raises(CrmtError, match=r"needs .*3\.0 GiB.*offers .*2\.0 GiB"):
        list(map_in_actors(abs, {"abs": 1}, memory=3 * GIB))


def test_the_cluster_has_the_nodes_that_were_asked_for(cluster, connected):
    offers = {node["NodeID"]: node["Resources"] for node in ray.nodes()}
    assert set(offers) == {node.id for node in cluster.nodes}
    assert [(o["CPU"], o["GPU"], o["memory"]) for o in offers.values()] == [(1, 1, 2 * GIB)] * 2


def test_free_cpus_follow_an_actor_to_the_node_that_it_prefers(cluster, connected):
    @ray.remote(num_cpus=1)
    class Holder:
        def node(self):
            return ray.get_runtime_context().get_node_id()

    head, other = (node.id for node in cluster.nodes)
    there = Holder.options(scheduling_strategy=internals.preferring(other))
    first = there.remote()
    assert ray.get(first.node.remote()) == other
    for _ in range(100):
        if internals.free_cpus() == {head: 1, other: 0}:
            break
        time.sleep(0.1)
    assert internals.free_cpus() == {head: 1, other: 0}
    second = there.remote()
    assert ray.get(second.node.remote(), timeout=60) == head


def test_auto_is_the_cluster_in_the_environment_which_has_no_autoscaler(cluster, connected):
    assert internals.automatic_address() == cluster.address
    assert autoscaler.node_types() == []


def test_a_wrong_token_is_refused(cluster):
    with (
        cluster.exported(),
        mock.patch.dict(os.environ, RAY_AUTH_TOKEN="stale"),
        pytest.raises(CrmtError, match="RAY_AUTH_TOKEN"),
        connect(cluster.address),
    ):
        pass


def test_a_submitted_script_joins_the_cluster_that_runs_it(cluster, tmp_path):
    script = tmp_path / "job.py"
    script.write_text(
        "#!/usr/bin/env python\n"
        "import os, ray\n"
        "from crmt.distributed.runtime import connect\n"
        "with connect(None):\n"
        "    print('nodes:', len(ray.nodes()), os.path.exists('cluster/local.py'))\n",
        encoding="utf-8",
    )
    script.chmod(0o755)
    assert "nodes: 2 True" in cluster.submit(script).stdout


def test_the_server_spreads_over_a_cluster_and_leaves_it_as_it_was(cluster, tmp_path):
    def replicas():
        titles = [[p.cmdline() for p in node.processes()] for node in cluster.nodes]
        return [str(each).count("ray::ServeReplica") for each in titles]

    (tmp_path / "token").write_text("sesame\r\n", encoding="utf-8-sig")
    options = ["--address", cluster.address, "--replicas", 2, "--token-file", tmp_path / "token"]
    with (
        running_server(*options, "--sets", "CL", **cluster.environment) as server,
        httpx.Client(base_url=server.url, timeout=60, trust_env=False) as client,
    ):
        assert replicas() == [1, 1]
        assert client.get("/model").status_code == 401
        model = client.get("/model", headers={"Authorization": "Bearer sesame"}).json()
        assert model["sets"] == ["CL"]
    assert replicas() == [0, 0]
