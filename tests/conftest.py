import os
import signal
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest
from hypothesis import settings

# Tiny networks gain nothing from threads, which crawl when they wait for a busy core.
os.environ.setdefault("OMP_NUM_THREADS", "1")
# A shell's background job ignores SIGINT, and so would the processes that tests stop with it.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return failed_if_skipped((yield))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return failed_if_skipped((yield))


def failed_if_skipped(report):
    """CI has all the data and programs, so a skip there means that a check was lost."""
    if report.skipped and os.environ.get("CRMT_TEST_NO_SKIPS") and not hasattr(report, "wasxfail"):
        report.outcome = "failed"
        report.longrepr = f"{report.longrepr[2]}, and CRMT_TEST_NO_SKIPS is set"
    return report


def use_new_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CRMT_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    yield from use_new_cache(tmp_path_factory)


@pytest.fixture(scope="module", autouse=True)
def cache_of_the_module(private_cache, tmp_path_factory):
    """What one file of tests leaves in the cache must not decide another's outcome."""
    yield from use_new_cache(tmp_path_factory)


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("CRMT_TEST_DATA"):
        pytest.skip("needs real data: set CRMT_TEST_DATA (see docs/development.md)")
    return Path(os.environ["CRMT_TEST_DATA"])


def unpack(archive, folder):
    with tarfile.open(archive) as tar:
        tar.extractall(folder, filter="data")
    return folder / archive.name.removesuffix(".tar.xz")


@pytest.fixture(scope="session")
def real_craft(real_data, tmp_path_factory):
    return unpack(real_data / "craft.tar.xz", tmp_path_factory.mktemp("real"))


@pytest.fixture(scope="session")
def published_runs(real_data, tmp_path_factory):
    return unpack(real_data / "published-runs.tar.xz", tmp_path_factory.mktemp("real"))


@pytest.fixture(scope="session")
def run_crmt():
    """Run the command in a process of its own, and check its exit status."""

    def run(*arguments, status=0, **options):
        command = [sys.executable, "-m", "crmt", *map(str, arguments)]
        result = subprocess.run(command, capture_output=True, encoding="utf-8", **options)
        assert result.returncode == status, result.stderr
        assert "Traceback" not in result.stderr, result.stderr
        return result

    return run


@pytest.fixture(scope="session")
def toy_craft(tmp_path_factory):
    from tests.toy_corpus import write_toy_craft

    return write_toy_craft(tmp_path_factory.mktemp("toy") / "craft")


@pytest.fixture(scope="session")
def toy_model(toy_craft, tmp_path_factory):
    """A model of the sets CL, UBERON and CL_EXT. Copy it before changing it."""
    from crmt.corpora.corpus import open_corpus
    from crmt.training.train import train

    corpus = open_corpus(toy_craft)
    model = tmp_path_factory.mktemp("toy") / "model"
    train(corpus, model, sets=corpus.sets)
    return model


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory):
    from tests.tiny_encoder import write_encoder

    return write_encoder(tmp_path_factory.mktemp("tiny") / "bert")
