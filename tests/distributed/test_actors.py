"""Reservations, actors and the jobs that use them, on one small node with a logical GPU."""

import json
import logging
import os
import signal
import time
from functools import partial
from threading import Timer
from unittest import mock

import pytest
import ray

import crmt
from crmt.bulk.run import open_run
from crmt.distributed.batch import annotate_pending
from crmt.distributed.local import NodeSpec, local_cluster
from crmt.distributed.resources import GIB, Needs, require_room
from crmt.distributed.runtime import connect
from crmt.distributed.scheduler import Call, Scheduler, results_of
from crmt.distributed.shares import network_worker, spread
from crmt.errors import CrmtError
from crmt.study.results import read_results
from tests.bulk_helpers import article, ingest, rows, write_pubmed
from tests.jobs import logging_to, run_job
from tests.tiny_encoder import QUICK


@pytest.fixture(scope="module", autouse=True)
def connected():
    with (
        local_cluster([NodeSpec(cpus=3, gpus=1, memory=4 * GIB)]) as cluster,
        mock.patch.dict(os.environ, cluster.environment),
        connect(cluster.address),
    ):
        yield


@pytest.fixture
def log(caplog):
    with logging_to(caplog):
        yield caplog


@pytest.fixture
def scheduler():
    with Scheduler() as scheduler:
        yield scheduler


@pytest.fixture
def note(tmp_path):
    """A call that notes its start and end in the file `events`, and may wait for an event."""
    events = tmp_path / "events"

    def note(name, until=""):
        with events.open("a", buffering=1) as file:
            file.write(f"+{name}\n")
            while until not in events.read_text():
                time.sleep(0.05)
            file.write(f"-{name}\n")

    return note


def run_all(scheduler, calls):
    scheduler.submit(calls)
    return list(results_of(calls))


def test_actors_that_do_not_fit_together_run_in_turn_and_a_small_one_slips_in(
    scheduler, note, tmp_path
):
    calls = [
        Call(partial(note, "large", until="-small"), "large", Needs(memory=3 * GIB)),
        Call(partial(note, "middle"), "middle", Needs(memory=2 * GIB)),
        Call(partial(note, "small", until="+large"), "small", Needs(memory=GIB)),
    ]
    run_all(scheduler, calls)
    assert (tmp_path / "events").read_text().split()[2:] == [
        "-small",
        "-large",
        "+middle",
        "-middle",
    ]


def test_shared_work_is_done_by_one_call_and_then_used_by_all_at_once(scheduler, note, tmp_path):
    waits = {"first": "", "second": "+third", "third": "+second"}
    shares = frozenset(["encoder"])
    run_all(
        scheduler, [Call(partial(note, *w), w[0], Needs(), shares=shares) for w in waits.items()]
    )
    assert (tmp_path / "events").read_text().split()[:2] == ["+first", "-first"]


@mock.patch("crmt.distributed.actor._ATTEMPTS", 2)
def test_a_killed_actor_resumes_and_the_others_outlast_a_failure(scheduler, tmp_path, log):
    def survivor():
        checkpoint = tmp_path / "checkpoint"
        if not checkpoint.exists():
            checkpoint.write_text(str(os.getpid()))
            os.kill(os.getpid(), signal.SIGKILL)
        logging.getLogger("crmt.task").info("resumed")
        reserved = ray.get_runtime_context().get_assigned_resources()
        environment = [os.environ[name] for name in ("OMP_NUM_THREADS", "CUDA_VISIBLE_DEVICES")]
        return int(checkpoint.read_text()) != os.getpid(), reserved, environment

    calls = [
        Call(partial(os._exit, 1), "PR", Needs()),
        Call(partial(int, "x"), "SO", Needs(cpus=2)),
        Call(survivor, "CL", Needs(cpus=2, memory=GIB)),
    ]
    scheduler.submit(calls)
    results = results_of(calls)
    assert next(results) == (True, {"CPU": 2, "memory": GIB}, ["2", ""])
    with pytest.raises(CrmtError, match="PR: its actor kept dying") as caught:
        next(results)
    assert "SO: ValueError: invalid literal" in str(caught.value)
    assert {"CL: its actor died, so another takes over", "CL: resumed"} <= set(log.messages)


def test_a_failure_that_calls_share_is_told_once(log):
    calls = [Call(print, name, Needs()) for name in ("CL", "PR", "SO")]
    for call in calls[:2]:
        call.future.set_exception(CrmtError("No encoder."))
    Timer(0.5, calls[2].future.set_result, ["done"]).start()
    with pytest.raises(CrmtError, match=r"^No encoder\.$"):
        list(results_of(calls))
    assert log.messages.count("No encoder. (The others go on.)") <= 1


def test_an_actor_that_cannot_start_says_why(scheduler):
    with (
        mock.patch("crmt.distributed.actor.logger.getEffectiveLevel", return_value="loud"),
        pytest.raises(CrmtError, match=r"CL: its actor could not start \(ValueError: .*'loud'"),
    ):
        run_all(scheduler, [Call(int, "CL", Needs())])


@pytest.mark.parametrize(
    ("needs", "message"),
    [
        (
            Needs(memory=5 * GIB),
            r"PR needs .*5\.0 GiB.*offers \(CPUs: 3, memory: 4\.0 GiB, GPUs: 1",
        ),
        (Needs(cpus=4), r"needs \(CPUs: 4"),
        (Needs(gpus=2), r"GPUs: 2\), but"),
        (Needs(cpus=1.5), "whole number"),
    ],
)
def test_what_no_node_can_hold_is_refused(needs, message):
    with pytest.raises(CrmtError, match=message):
        require_room(needs, "PR")


def test_networks_share_out_the_cores_and_the_gpu():
    while ray.available_resources().get("CPU") != 3:
        time.sleep(0.05)
    assert spread(1, GIB, None) == (1, Needs(3, GIB, 1))
    assert spread(10, GIB, None) == (3, Needs(1, GIB, 0.3333))
    assert spread(10, 3 * GIB, None) == (1, Needs(3, 3 * GIB, 1))
    assert spread(10, GIB, 0) == (3, Needs(1, GIB, 0))
    assert network_worker(2, None).gpus == 0.5
    with pytest.raises(CrmtError, match="room for 1"):
        network_worker(2, 0.6)


def test_the_normalizers_job_refuses_before_it_trains_anything(toy_craft, tmp_path):
    with pytest.raises(CrmtError, match=r"UBERON needs .*9\.0 GiB.*4\.0 GiB"):
        run_job("train_normalizers", toy_craft, "-o", tmp_path / "m", "--memory", "uberon=9")
    assert list(tmp_path.iterdir()) == []


def test_the_normalizers_job_trains_what_is_new_and_its_model_runs_on_a_gpu_share(
    toy_craft, tmp_path, capsys
):
    linker = {"name": "translation", "steps": 200, "hidden": 64, "embedding": 16, "batch_size": 16}
    recipe, model = tmp_path / "small.yaml", tmp_path / "model"
    recipe.write_text(json.dumps({"detector": {"name": "fast-crf"}, "linker": linker}))
    arguments = (toy_craft, "-o", model, "--recipe", recipe, "--sets", "CL", "--cpus", 1)
    run_job("train_normalizers", *arguments, "--memory", 2, "--memory", "CL=3", "--gpus", 0.25)
    name, cpus, gpus, estimate, reserved, peak, *_ = capsys.readouterr().out.splitlines()[2].split()
    assert (name, cpus, gpus, reserved) == ("CL", "1", "0.25", "3.00")
    assert 0.2 < float(peak) <= float(estimate)
    run_job("train_normalizers", *arguments)
    assert capsys.readouterr().out == ""

    pubmed = write_pubmed(tmp_path / "n.xml", article(1, "These macrophages divide slowly."))
    ingest(pubmed, to=tmp_path / "shards")
    with (
        open_run(tmp_path / "shards", tmp_path / "out", str(model)) as run,
        mock.patch.object(Needs, "options", autospec=True, side_effect=Needs.options) as options,
    ):
        annotate_pending(run, gpus=0.25)
    assert rows(tmp_path / "out" / "mentions", "concept") == [{"concept": "CL:0000235"}]
    assert [call.args[0].gpus for call in options.call_args_list] == [0.25]


def test_recipes_are_reproduced_together(toy_craft, tiny_encoder, tmp_path, log):
    recipe, out = tmp_path / "bert-ids.yaml", tmp_path / "out"
    recipe.write_text(json.dumps({"encoder": QUICK, "tagger": {"name": "bert", "merge": "ids"}}))
    options = ("--encoder", tiny_encoder, "--checkpoints", tmp_path / "runs", "--sets", "CL")
    recipes = f"dictionary,{recipe}"
    assert run_job("reproduce", toy_craft, "-o", out, "--recipes", recipes, *options) == 0, log.text
    results = read_results(out)
    assert {key: each.encoder for key, each in results.items()} == {
        ("bert-ids", "CL"): str(tiny_encoder),
        ("dictionary", "CL"): None,
    }
    assert all(each.scores.f1 > 0.6 and each.training.seconds > 0 for each in results.values())
    assert crmt.load(out / "models" / "dictionary").sets == ("CL",)
