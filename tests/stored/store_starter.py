"""Store parts of the packaged models, with their answers on real prose, for later releases.

python -m tests.stored.store_starter PAGES.txt tests/stored/starter-N.tar.xz

PAGES.txt has texts between empty lines. An earlier archive holds one.
"""

import json
import shutil
import sys
import tarfile
import tempfile
from pathlib import Path

import crmt
from crmt.model.folder import STARTER
from crmt.training.ontologies import add_ontology
from tests.bulk_helpers import article, batch, ingest, write_pubmed
from tests.stored.store import without_owner, write_json

SIGNS = """fever, anemia, seizure, tremor, ataxia, short stature, joint stiffness, cleft palate,
hearing loss, cough, headache, kidney failure, high blood pressure, infertility, muscle weakness,
obesity, fatty liver, jaundice, enlarged liver, loss, Western (disorder)"""


def copy_sets(model, names):
    manifest = json.loads((STARTER / "manifest.json").read_bytes())
    manifest["sets"] = {name: manifest["sets"][name] for name in names}
    for entry in manifest["sets"].values():
        for part in (entry["learned"], entry["ontology"]):
            shutil.copytree(STARTER / "parts" / part["folder"], model / "parts" / part["folder"])
    write_json(model / "manifest.json", manifest)


def store(pages, folder, scratch):
    model = folder / "model"
    copy_sets(model, ["CL", "PR"])
    rows = [f"SIGN:{n},{name.strip()}\n" for n, name in enumerate(SIGNS.split(","))]
    (folder / "signs.csv").write_text("".join(["id,name\n", *rows]), encoding="utf-8")
    add_ontology(folder / "signs.csv", model, "SIGN")

    shutil.copy(pages, folder / "pages.txt")
    texts = pages.read_text(encoding="utf-8").split("\n\n")
    # The least score shows doubtful candidates too, which are the first to move.
    answers = crmt.load(model, min_score=0.01).annotate_many(texts)
    write_json(folder / "answers.json", [each.to_dict() for each in answers])

    titles = [text.replace("&", "&amp;").replace("<", "&lt;") for text in texts]
    files = [
        write_pubmed(scratch / f"pubmed26n000{n}.xml", article(n, title))
        for n, title in enumerate(titles, start=1)
    ]
    ingest(*files, to=folder / "shards")
    batch(folder / "shards", folder / "finished", model=str(model))
    batch(folder / "shards", folder / "interrupted", model=str(model), pieces=3)
    batch(folder / "shards", folder / "by-starter")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home, tempfile.TemporaryDirectory() as scratch:
        store(Path(sys.argv[1]), Path(home), Path(scratch))
        with tarfile.open(sys.argv[2], "x:xz") as archive:
            archive.add(home, ".", filter=without_owner)
