"""What a user gets from the wheel."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import crmt
from crmt.model.folder import STARTER
from crmt.model.manifest import read_manifest
from crmt.sets import CORE

ROOT = Path(__file__).parent.parent


def test_the_wheel_annotates_from_outside_the_checkout(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    [built] = tmp_path.glob("*.whl")
    assert built.stat().st_size < 45_000_000
    with zipfile.ZipFile(built) as wheel:
        wheel.extractall(tmp_path / "site")
        packed = set(wheel.namelist())
    files = (path for path in (ROOT / "crmt").rglob("*") if "__pycache__" not in path.parts)
    assert packed >= {path.relative_to(ROOT).as_posix() for path in files if path.is_file()}

    script = (
        "import sys, crmt.cli.main as m; print(m.__file__); sys.modules['torch'] = None; m.main()"
    )
    result = subprocess.run(
        [sys.executable, "-c", script, "annotate", ROOT / "examples" / "retina.txt"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(tmp_path / "site")},
        capture_output=True,
        encoding="utf-8",
        check=True,
    )
    module, line = result.stdout.splitlines()
    assert Path(module).is_relative_to(tmp_path)
    found = {(mention["text"], mention["concept"]) for mention in json.loads(line)["mentions"]}
    assert found >= {("retina", "UBERON:0000966"), ("mouse", "NCBITaxon:10088")}
    assert ["starter" in line for line in result.stderr.splitlines()] == [True]


def test_the_starter_holds_only_trained_concepts():
    starter, entries = crmt.load(), read_manifest(STARTER).sets
    assert {len(entries[name].learned.documents) for name in CORE} == {67}
    for name in starter.sets:
        assert set(starter.concept_table(name)["id"].to_pylist()) == starter.training_concepts(name)


def test_the_starter_abstains_on_concepts_that_it_does_not_know():
    text = "We gave remdesivir and molnupiravir to giraffes and mice."
    assert {mention.text for mention in crmt.load().annotate(text).mentions} == {"mice"}


def test_the_public_names():
    assert [getattr(crmt, name).__name__ for name in crmt.__all__] == [
        *("Annotator", "CrmtError", "CurrentView", "Document", "Mention", "load")
    ]
