"""Store one of everything that users keep, for later releases to open.

python -m tests.stored.store tests/stored/format-N.tar.xz
"""

import json
import sys
import tarfile
import tempfile
from pathlib import Path

import crmt
from crmt.corpora.corpus import open_corpus
from crmt.formats.writing import write_documents
from crmt.recipes.recipe import Recipe
from crmt.training.train import train
from tests.bulk_helpers import article, batch, deletion, ingest, write_pubmed
from tests.elmo_files import write_tiny_elmo
from tests.jobs import run_job
from tests.study.tuning.test_search import crf_space, run
from tests.tiny_encoder import QUICK, write_encoder
from tests.toy_corpus import write_toy_craft

TEXT = (
    "We counted macrophages in the liver of each animal. Both motor and sensory neurons were lost. "
    "We grew embryonic stem cells (ESCs) for a week. Staining for TNF-α marked astrocytes but not "
    "T cells."
)


def recipes(scratch):
    """Between them they have every component, and each is as small as still learns."""
    encoder = {"name": str(write_encoder(scratch / "bert")), **QUICK}
    brisk = {"batch_size": 16, "learning_rate": 0.02}
    bilstm = {"name": "bilstm", "epochs": 5, "units": 8, "embedding_size": 8, **brisk}
    translation = {"name": "translation", "steps": 200, "hidden": 32, "embedding": 8, **brisk}
    lexical, mapper = {"name": "lexical"}, {"name": "concept-mapper"}
    return {
        "fast": {"detector": {"name": "fast-crf"}, "linker": {"name": "ranker"}},
        "lookup": {"detector": {"name": "lookup"}, "linker": mapper},
        "crf-nmt": {"detector": {"name": "crf"}, "linker": translation},
        "bilstm": {"detector": bilstm | {"crf": True, "characters": True}, "linker": lexical},
        "elmo": {"detector": bilstm | {"elmo": write_tiny_elmo(scratch)}, "linker": mapper},
        "dictionary": {"tagger": {"name": "dictionary"}},
        "joint-bilstm": {
            "tagger": {"name": "joint-bilstm", "members": 1, "epochs": 3, "units": 8, **brisk}
        },
        "transformer": {"encoder": encoder, "detector": {"name": "transformer"}, "linker": mapper},
        "bert": {"encoder": encoder, "tagger": {"name": "bert", "merge": "best"}},
        "accurate": {"encoder": encoder, "tagger": {"name": "stacked"}},
    }


def write_json(path, content):
    path.write_text(json.dumps(content, indent=1), encoding="utf-8")


def store(folder, scratch):
    craft = write_toy_craft(folder / "craft")
    answers = {}
    for name, fields in recipes(scratch).items():
        model, recipe = folder / "models" / name, Recipe.model_validate(fields)
        train(open_corpus(craft), model, sets=["CL"], recipe=recipe, checkpoints=scratch / "runs")
        answers[name] = crmt.load(model).annotate(TEXT).to_dict()
    write_json(folder / "answers.json", answers)

    records = [article(1, "Platelets divide."), article(2, "On cells", abstract=TEXT)]
    first = write_pubmed(scratch / "pubmed26n0001.xml", *records)
    update = write_pubmed(scratch / "pubmed26n0002.xml", deletion(1), article(3, "No cell"))
    ingest(first, update, to=folder / "shards")
    batch(folder / "shards", folder / "out", model=str(folder / "models" / "fast"))
    documents = list(crmt.CurrentView(folder / "out").documents())
    write_documents(documents, "parquet", folder / "documents.parquet", sets=["CL"])
    write_json(folder / "documents.json", [each.to_dict() for each in documents])

    run(crf_space(), craft, folder / "search")
    options = ("--recipes", "dictionary", "--sets", "CL", "--workers", 1)
    run_job("reproduce", craft, "-o", folder / "study", *options)


def without_owner(member):
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home, tempfile.TemporaryDirectory() as scratch:
        store(Path(home), Path(scratch))
        with tarfile.open(sys.argv[1], "x:xz") as archive:
            archive.add(home, ".", filter=without_owner)
