"""`crmt batch` with real Ray processes, some of which get killed."""

import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.bulk_helpers import LIVER, NEURONS, article, batch, ingest, rows, tables, write_pubmed
from tests.ray_cluster import running_cluster, survivors

FILES, RECORDS = 16, 400
WITHOUT_RAY = "import sys; sys.modules['ray'] = None; from crmt.cli.main import main; main()"


@pytest.fixture(scope="module")
def shards(tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpus")
    abstract = " ".join([NEURONS, LIVER] * 25)
    for number in range(FILES):
        pmids = range(number * RECORDS, (number + 1) * RECORDS)
        records = (article(pmid, f"Study {pmid}", abstract=abstract) for pmid in pmids)
        write_pubmed(folder / "in" / f"n{number}.xml", *records)
    ingest(folder / "in", to=folder / "shards")
    return folder / "shards"


@pytest.fixture(scope="module")
def undisturbed(shards):
    batch(shards, shards.with_name("undisturbed"))
    return tables(shards.with_name("undisturbed"))


@pytest.fixture(scope="module")
def cluster():
    with running_cluster(nodes=2) as cluster:
        yield cluster


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def arguments(shards, out):
    return [str(shards), "-o", str(out), "--model", "starter"]


@contextmanager
def under_way(arguments, out, **options):
    """Yield the driver of a run that has committed some pieces, and has more to do."""
    command = [sys.executable, "-m", "crmt", "batch", *arguments]
    with psutil.Popen(command, stderr=subprocess.PIPE, encoding="utf-8", **options) as driver:
        try:
            while len(list(out.glob("documents/*.parquet"))) < 2:
                assert driver.poll() is None, driver.stderr.read()
                time.sleep(0.01)
            yield driver
        finally:
            with suppress(psutil.NoSuchProcess):
                driver.kill()


def finish(driver):
    errors = driver.communicate()[1]
    assert driver.returncode == 0, errors
    assert "Traceback" not in errors, errors
    return errors


def report(out):
    return json.loads((out / "report.json").read_bytes())


def actors(node):
    found = []
    for process in node.processes():
        with suppress(psutil.NoSuchProcess):
            if "_Actor" in " ".join(process.cmdline()):
                found.append(process)
    return found


def run_without_ray(*arguments):
    command = [sys.executable, "-c", WITHOUT_RAY, "batch", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, encoding="utf-8")


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ("SHARDS", "--model"),
        ("SHARDS --model absent", "absent"),
        ("SHARDS --model starter --sets DOID", "no set 'DOID'"),
        ("absent --model starter", "no Parquet files"),
    ],
)
def test_a_mistake_is_found_without_ray(shards, out, mistake, message):
    words = [shards if word == "SHARDS" else word for word in mistake.split()]
    result = run_without_ray(*words, "-o", out)
    assert (result.returncode, out.exists()) == (2, False)
    assert message in result.stderr


def test_a_killed_driver_leaves_no_process_and_a_rerun_finishes(arguments, out, undisturbed):
    with under_way(arguments, out) as driver:
        started = driver.children(recursive=True)
        driver.kill()
    assert not survivors(started)
    done = len(rows(out / "documents", "doc_id"))
    assert 0 < done < FILES * RECORDS

    with under_way([*arguments, "--workers", "2"], out) as driver:
        assert "ray" not in finish(driver).replace(str(out), "").lower()
    assert tables(out) == undisturbed
    assert report(out)["run"]["documents"] == FILES * RECORDS - done
    assert "nothing new" in run_without_ray(*arguments).stderr


def test_a_killed_ingest_resumes(shards, tmp_path):
    inputs = shards.with_name("in")
    with subprocess.Popen([sys.executable, "-m", "crmt", "ingest", inputs, "-o", tmp_path]) as run:
        while not list(tmp_path.glob("*.parquet")):
            assert run.poll() is None
            time.sleep(0.01)
        run.kill()
    assert 0 < ingest(inputs, to=tmp_path)["files_ingested"] < FILES
    assert rows(tmp_path) == rows(shards)


def test_a_submitted_job_works_on_both_nodes(cluster, arguments, out, undisturbed):
    cluster.submit("jobs/annotate_pubmed.py", *arguments)
    assert tables(out) == undisturbed
    workers = report(out)["run"]["workers"]
    assert {worker["node"] for worker in workers} == {node.id for node in cluster.nodes}
    assert sum(worker["documents"] for worker in workers) == FILES * RECORDS
    for worker in workers:
        assert worker["documents"] > 0 < worker["busy_seconds"]
        assert 0 < worker["peak_memory_bytes"] < 2**30


def test_ingest_on_a_cluster_gives_the_same_shards(cluster, shards, tmp_path, run_crmt):
    files = [shards.with_name("in") / f"n{number}.xml" for number in (0, 1)]
    flags = ["-o", tmp_path, "--address", cluster.address]
    run_crmt("ingest", *files, *flags, env=cluster.environment)
    assert rows(tmp_path) == rows(shards)[: 2 * RECORDS]


def test_failures_are_named_and_set_the_status(cluster, shards, tmp_path, out, run_crmt):
    own = tmp_path / "own"
    own.mkdir()
    pq.write_table(pa.table({"key": [1, 2], "words": [NEURONS, None]}), own / "good.parquet")
    os.truncate(shutil.copy(own / "good.parquet", own / "cut.parquet"), 100)
    flags = ["--id-column", "key", "--text-column", "words", "--address", cluster.address]
    result = run_crmt(
        "batch", own, "-o", out, "--model", "starter", *flags, env=cluster.environment, status=1
    )
    assert f"{own}/cut.parquet: cannot be read" in result.stderr
    assert "good.parquet, row 1 (id 2): its text is null" in result.stderr
    assert "2 in: 1 annotated, 1 failed" in result.stderr
    assert {row["doc_id"] for row in rows(out / "mentions")} == {"1"}


def test_a_run_survives_a_killed_worker_and_a_killed_node(cluster, arguments, out, undisturbed):
    """It comes last, since it leaves the cluster a node short."""
    flags = ["--address", cluster.address, "--workers", "3"]  # one more than fits
    with under_way([*arguments, *flags], out, env=cluster.environment) as driver:
        while not (found := actors(cluster.nodes[0])):
            assert driver.poll() is None
        found[0].kill()
        cluster.nodes[1].kill()
        assert len(list(out.glob("documents/*.parquet"))) < FILES
        finish(driver)
    assert tables(out) == undisturbed
    assert report(out)["documents_annotated"] == FILES * RECORDS
