"""A model keeps the features and constants that it was trained with."""

import json
import shutil

import numpy as np
import pytest

import crmt
from crmt.storage.checksums import sha256_of

TEXT = "Both motor and sensory neurons were lost. Staining marked astrocytes but not T cells."


@pytest.fixture
def model(toy_model, tmp_path):
    return shutil.copytree(toy_model, tmp_path / "model")


def change_manifest(model, change):
    manifest = json.loads((model / "manifest.json").read_bytes())
    change(manifest["sets"]["CL"]["learned"])
    (model / "manifest.json").write_text(json.dumps(manifest))


def change_file(model, name, change):
    """As if another release had written it."""

    def rewrite(part):
        path = model / "parts" / part["folder"] / name
        content = np.load(path) if path.suffix == ".npy" else json.loads(path.read_bytes())
        change(content)
        np.save(path, content) if path.suffix == ".npy" else path.write_text(json.dumps(content))
        part["files"][name] = sha256_of(path)

    change_manifest(model, rewrite)


def mentions(model):
    return crmt.load(model, sets="CL", min_score=0.01).annotate(TEXT).mentions


def test_features_in_another_order_give_the_same_answers(model):
    before = mentions(model)

    def shift(trees):
        trees["features"] += 1

    def reverse(codes):
        codes[:] = codes[::-1].copy()

    change_file(model, "trees.npy", shift)
    change_file(model, "gap_trees.npy", shift)
    assert mentions(model) != before
    change_file(model, "ranker.json", lambda record: record["features"].insert(0, "rivals"))
    change_file(model, "codes.npy", reverse)
    change_file(model, "chain.json", lambda record: record["channels"].reverse())
    assert mentions(model) == before


def test_a_part_runs_with_its_own_limits(model):
    assert any(len(each.spans) > 1 for each in mentions(model))
    change_file(model, "ranker.json", lambda record: record["limits"].update(widest_gap=0))
    assert {len(each.spans) for each in mentions(model)} == {1}


@pytest.mark.parametrize(
    ("file", "key"),
    [("ranker", "features"), ("ranker", "counts"), ("chain", "features"), ("chain", "channels")],
)
def test_a_feature_that_this_release_lacks_is_refused_by_name(model, file, key):
    change_file(model, f"{file}.json", lambda record: record[key].append("moon_phase"))
    with pytest.raises(crmt.CrmtError, match=r"needs `moon_phase`.*Upgrade"):
        crmt.load(model)


def test_a_part_of_a_later_version_is_refused(model):
    change_manifest(model, lambda part: part.update(part_version=99))
    with pytest.raises(crmt.CrmtError, match=r"CL-learned.* has version 99"):
        crmt.load(model)


def test_the_manifest_holds_no_list_of_classes(model):
    assert "substitutes" not in (model / "manifest.json").read_text()
