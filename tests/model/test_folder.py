import json
import shutil

import pytest

import crmt
from crmt.corpora.corpus import open_corpus
from crmt.recipes.recipe import read_recipe
from crmt.storage.checksums import fingerprint
from crmt.training.train import train

TEXT = "We counted neurons in the liver."


@pytest.fixture
def model(toy_model, tmp_path):
    return shutil.copytree(toy_model, tmp_path / "model")


def snapshot(folder):
    return {
        path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()
    }


def edit_manifest(model, change):
    manifest = json.loads((model / "manifest.json").read_bytes())
    change(manifest)
    (model / "manifest.json").write_text(json.dumps(manifest))


def recipe_in(manifest):
    return manifest["sets"]["CL"]["learned"]["recipe"]


def test_the_manifest_holds_every_setting_so_that_defaults_may_change(model):
    recipe = recipe_in(json.loads((model / "manifest.json").read_bytes()))
    assert recipe == read_recipe("fast").model_dump(mode="json")


def test_a_setting_that_is_newer_than_the_model_is_no_part_of_its_fingerprint(model):
    edit_manifest(model, lambda manifest: recipe_in(manifest)["linker"].pop("trees"))
    manifest = json.loads((model / "manifest.json").read_bytes())
    files = [manifest["sets"]["CL"][part]["files"] for part in ("learned", "ontology")]
    stored = fingerprint([("CL", files)], [recipe_in(manifest)], None, "mended")
    assert crmt.load(model, sets="CL").fingerprint == stored


def test_the_manifest_says_what_a_set_was_made_from(model):
    entry = json.loads((model / "manifest.json").read_bytes())["sets"]["CL"]
    assert entry["ontology"]["version"] == "toy-1"
    assert len(entry["ontology"]["checksum"]) == 64
    assert len(entry["learned"]["documents"]) == 12
    assert entry["learned"]["libraries"]["crmt"] == crmt.__version__
    assert {path.suffix for path in snapshot(model)} == {".json", ".npy", ".arrow"}


def test_every_damaged_file_is_named(model):
    paths = sorted(model.glob("parts/CL-*/*"))
    assert len(paths) > 10
    for path in paths:
        whole = path.read_bytes()
        path.write_bytes(whole[:-1] + bytes([whole[-1] ^ 1]))
        with pytest.raises(crmt.CrmtError, match=f"{path.name}: the model is damaged"):
            crmt.load(model)
        path.unlink()
        with pytest.raises(crmt.CrmtError, match="this file is missing"):
            crmt.load(model)
        path.write_bytes(whole)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda m: m.update(format_version=99, sets=1), "format version 99.*Upgrade crmt"),
        (lambda m: m.update(format="other"), "not the manifest of a crmt model"),
        (lambda m: m.update(sets={}), "damaged"),
        (lambda m: m["sets"]["CL"].pop("learned"), "damaged.*CL.learned"),
        (lambda m: m["sets"]["CL"]["learned"].update(folder="../up"), "damaged.*folder"),
        (lambda m: recipe_in(m)["linker"].update(trees="many"), "damaged.*trees"),
        (lambda m: recipe_in(m)["linker"].update(name="new"), "the linker `new`.*Upgrade crmt"),
        (lambda m: recipe_in(m)["linker"].update(depth=3), "the setting `depth`.*Upgrade crmt"),
        (
            lambda m: recipe_in(m).update(linker={"name": "translation", "target": "iri"}),
            "`target: iri`.*Upgrade crmt",
        ),
    ],
)
def test_a_bad_manifest_stops_loading_and_training_and_nothing_changes(
    model, toy_craft, change, message
):
    edit_manifest(model, change)
    before = snapshot(model)
    with pytest.raises(crmt.CrmtError, match=message):
        crmt.load(model)
    with pytest.raises(crmt.CrmtError, match=message):
        train(open_corpus(toy_craft), model, sets=["CL"])
    assert snapshot(model) == before


def test_training_into_a_model_replaces_the_named_sets_only(model, toy_craft):
    corpus, before = open_corpus(toy_craft), crmt.load(model)
    others = crmt.load(model, sets="UBERON,CL_EXT").fingerprint
    train(corpus, model, sets=["CL"], documents=corpus.training_ids[:6])
    after = crmt.load(model)
    assert after.sets == before.sets
    assert after.fingerprint != before.fingerprint
    assert crmt.load(model, sets="UBERON,CL_EXT").fingerprint == others
    assert len(list((model / "parts").iterdir())) == 6
    assert len(before.annotate(TEXT).mentions) == len(after.annotate(TEXT).mentions) == 3


def test_training_again_gives_the_same_model_and_mends_a_damaged_one(model, toy_craft):
    before = snapshot(model)
    next(model.glob("parts/CL-learned-*/trees.npy")).write_bytes(b"")
    train(open_corpus(toy_craft), model, sets=["CL"])
    assert snapshot(model) == before


@pytest.mark.parametrize("name", ["model", "new"])
def test_an_interruption_before_any_set_is_finished_leaves_no_trace(model, toy_craft, name):
    class Interrupted:
        def map(self, function, items):
            raise KeyboardInterrupt

    corpus, before = open_corpus(toy_craft), snapshot(model.parent)
    with pytest.raises(KeyboardInterrupt):
        train(
            corpus,
            model.parent / name,
            sets=corpus.sets,
            documents=corpus.training_ids[:4],
            executor=Interrupted(),
        )
    assert snapshot(model.parent) == before
    assert [path.name for path in model.parent.iterdir()] == ["model"]


def test_a_folder_of_other_things_is_not_trained_into(tmp_path, toy_craft):
    (tmp_path / "thesis.txt").write_text("mine")
    with pytest.raises(crmt.CrmtError, match="exists and is not a model"):
        train(open_corpus(toy_craft), tmp_path, sets=["CL"])
    assert [path.name for path in tmp_path.iterdir()] == ["thesis.txt"]


def test_an_empty_folder_is_filled_where_it_stands(tmp_path, toy_craft):
    inode = tmp_path.stat().st_ino
    train(open_corpus(toy_craft), tmp_path, sets=["CL"])
    assert (tmp_path.stat().st_ino, crmt.load(tmp_path).sets) == (inode, ("CL",))
    assert sorted(path.name for path in tmp_path.iterdir()) == ["manifest.json", "parts"]


def test_a_set_is_replaced_whatever_the_letter_case_of_its_name(model, toy_craft):
    edit_manifest(model, lambda manifest: manifest["sets"].update(cl=manifest["sets"].pop("CL")))
    train(open_corpus(toy_craft), model, sets=["CL"])
    assert crmt.load(model).sets == ("UBERON", "CL_EXT", "cl")
