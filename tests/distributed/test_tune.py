"""Searches on one real cluster: a head with a CPU, and a node with a CPU and a logical GPU."""

import importlib
import os
import signal
import subprocess
import sys
import time
from contextlib import chdir
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from crmt.cli.tune import command
from crmt.distributed import tune
from crmt.distributed.local import NodeSpec, local_cluster
from crmt.distributed.runtime import connect
from crmt.distributed.tune_stopping import StopBySet
from crmt.errors import CrmtError
from crmt.recipes.recipe import read_recipe
from crmt.storage.cache import cache_folder
from crmt.study.tuning.space import read_space
from crmt.study.tuning.trials import Outcome, Trial
from tests.ray_cluster import REPOSITORY, Cluster

GIB = 2**30
SMALL = {
    "recipe": "bilstm",
    "vary": {"detector.batch_size": [18, 36], "detector.epochs": [1, 6], "detector.units": [12]},
    "validation": {"held_out": 0.1},
    "resources": {"cpus": 1, "memory": 1, "gpus": 0.25},
}


@pytest.fixture(scope="module")
def cluster(toy_craft, tmp_path_factory):
    """As `cluster/local.py` starts it, but with nodes of two kinds."""
    space = tmp_path_factory.mktemp("space") / "small.yaml"
    space.write_text(yaml.safe_dump(SMALL))
    nodes = [NodeSpec(cpus=1, gpus=gpus, memory=2 * GIB) for gpus in (0, 1)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
        patch.setenv("CRMT_CORPUS", str(toy_craft))
        patch.setenv("CRMT_TUNE_SPACE", str(space))
        with chdir(REPOSITORY), local_cluster(nodes, dashboard=True) as local:
            exports = local.environment | {"RAY_API_SERVER_ADDRESS": local.dashboard}
            running = Cluster(local.address, os.environ | exports, local.nodes)
            with running.exported(), connect(local.address):
                yield running


def outcomes_in(folder):
    paths = sorted(folder.glob("*/trials/*.json"))
    return [Outcome.model_validate_json(path.read_bytes()) for path in paths]


def run_tune(space, tmp_path, *flags):
    (tmp_path / "space.yaml").write_text(yaml.safe_dump(space))
    arguments = [tmp_path / "space.yaml", "-o", tmp_path / "out", "--sets", "CL", *flags]
    command.main(list(map(str, arguments)), standalone_mode=False)


def test_the_bilstm_job_needs_no_flags_and_uses_both_kinds_of_node(cluster):
    printed = cluster.submit("jobs/tune_bilstm.py").stdout
    folder = cache_folder().resolve() / "searches" / "small"
    messages = [line for line in printed.splitlines() if line.startswith("crmt: ")]
    assert messages[0].startswith("crmt: plan: 4 trials for each of CL, UBERON, on 12 documents")
    assert messages[2].startswith(f"crmt: results go to {folder}")
    assert "Trial" not in printed
    outcomes = outcomes_in(folder)
    assert [outcome.status for outcome in outcomes] == ["finished"] * 8
    cpu_node, gpu_node = (node.id for node in cluster.nodes)
    assert {(each.node, each.gpus) for each in outcomes} == {(cpu_node, 0), (gpu_node, 0.25)}
    assert max(outcome.scores["span_f1"] for outcome in outcomes) > 0.7
    assert read_recipe(str(folder / "UBERON" / "best.yaml")).detector.epochs == 6


@pytest.mark.parametrize(
    ("resources", "message"),
    [
        ({"memory": 100}, r"each trial needs .*100\.0 GiB.* offers .*2\.0 GiB"),
        ({"gpus": 2}, r"each trial needs .*GPUs: 2.* offers .*GPUs: 1"),
    ],
)
def test_what_no_node_can_give_fails_at_once(cluster, tmp_path, resources, message):
    with pytest.raises(CrmtError, match=message):
        run_tune(SMALL | {"resources": resources}, tmp_path)
    assert not outcomes_in(tmp_path / "out")


def test_poor_trials_are_stopped_and_a_dead_worker_fails_only_its_own(
    cluster, tmp_path, monkeypatch, capfd
):
    class Deadly(Trial):
        def run(self, shared):
            if self.name == "4":
                os._exit(1)
            for outcome in Trial.run(self, shared):
                yield outcome.model_copy(update={"peak_memory": os.getpid()})

    monkeypatch.setattr("crmt.study.tuning.search.Trial", Deadly)
    monkeypatch.setattr(tune, "_RETRIES", 0)
    # On the GPU node alone, so that the trials run one after another.
    monkeypatch.setattr("crmt.distributed.tune_placement.places_on", lambda node, needs: 0)
    space = {
        "recipe": "crf",
        "vary": {"detector.l1": [0.01, 500, 900, 1]},
        "resources": {"gpus": 1},
    }
    run_tune(space, tmp_path, "--early-stopping")
    outcomes = outcomes_in(tmp_path / "out")
    assert [(each.status, len(each.steps)) for each in outcomes] == [
        *[("finished", 3), ("stopped", 1), ("stopped", 1), ("failed", 0)]
    ]
    assert len({each.peak_memory for each in outcomes[:3]}) == 1, "the worker was not reused"
    assert "worker kept dying" in outcomes[3].error
    (line,) = capfd.readouterr().out.splitlines()
    assert line.split("\t")[::2] == ["CL", "l1=0.01"]


def test_a_node_that_lacks_a_module_says_so(cluster, tmp_path, monkeypatch):
    class Features:
        def __reduce__(self):
            return importlib.import_module, ("absent_extra",)

    monkeypatch.setattr("crmt.study.tuning.search.share", lambda *_: Features())
    with pytest.raises(CrmtError, match="every trial of CL failed"):
        run_tune({"recipe": "crf", "vary": {"detector.l1": [1]}}, tmp_path)
    (outcome,) = outcomes_in(tmp_path / "out")
    assert "cannot read the features (No module named 'absent_extra')" in outcome.error


@pytest.mark.parametrize(("number", "status"), [(signal.SIGTERM, 143), (signal.SIGUSR1, 2)])
def test_a_signal_keeps_the_finished_trials_and_names_no_winner(cluster, tmp_path, number, status):
    arguments = ["tune", "crf", "-o", tmp_path, "--sets", "CL", "--address", cluster.address]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen([sys.executable, "-m", "crmt", *arguments], **pipes) as process:
        assert any("finished" in line for line in process.stderr)
        # So that the signal finds it waiting inside Ray.
        time.sleep(0.2)
        process.send_signal(number)
        output, errors = process.communicate()
    assert (process.returncode, output) == (status, ""), errors
    assert "Traceback" not in errors
    assert 0 < len(outcomes_in(tmp_path)) < 50


def test_early_stopping_remembers_earlier_runs_and_keeps_sets_apart():
    earlier = Outcome(
        set="CL", trial="1", values={}, status="finished", steps={1: {"span_f1": 0.9}}
    )
    stopper = StopBySet(read_space("crf"), [earlier])
    decisions = []
    for name in ("CL", "PR"):
        trial = SimpleNamespace(trial_id=name, config={"set": name})
        stopper.on_trial_add(None, trial)
        decisions.append(stopper.on_trial_result(None, trial, {"step": 1, "span_f1": 0.5}))
    assert decisions == ["STOP", "CONTINUE"]


def test_a_missing_corpus_is_explained(monkeypatch, tmp_path):
    monkeypatch.setenv("CRMT_CACHE", str(tmp_path))
    monkeypatch.delenv("CRMT_CORPUS", raising=False)
    with pytest.raises(CrmtError, match="set CRMT_CORPUS, or run `crmt fetch craft`"):
        command.main(["crf"], standalone_mode=False)
