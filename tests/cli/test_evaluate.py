import csv
import json
import shutil

import pytest

from crmt.corpora.corpus import open_corpus
from tests import toy_corpus

OWN_ONTOLOGY_SETS = [
    name + suffix for name in ("CL", "GO_MF", "MOP", "SO", "UBERON") for suffix in ("", "_EXT")
]


@pytest.fixture(scope="module")
def craft(tmp_path_factory):
    return toy_corpus.write_toy_craft(tmp_path_factory.mktemp("toy"))


@pytest.fixture
def predictions(craft, tmp_path):
    """The gold itself, but for CL in article 204, which has no file, and one wrong organ."""
    corpus = open_corpus(craft)
    for name in ("CL", "UBERON"):
        for document in corpus.documents(name, corpus.test_ids):
            lines = (
                f"T{number}\t{each.concept} {''.join(f'{a} {b};' for a, b in each.spans)}"
                f"\t{each.text}\n"
                for number, each in enumerate(document.mentions)
            )
            content = "".join(lines)
            if document.id == "201":
                content = content.replace("UBERON:0001264", "UBERON:0002106")
            toy_corpus.write(tmp_path / "run" / name.lower() / f"{document.id}.bionlp", content)
    (tmp_path / "run" / "cl" / "204.bionlp").unlink()
    return tmp_path / "run"


def test_strict_counts_a_missing_file_and_official_skips_it(run_crmt, craft, predictions):
    result = run_crmt("evaluate", craft, "--predictions", predictions, "--json")
    strict = json.loads(result.stdout)
    assert list(strict) == ["CL", "UBERON"]
    assert "1 of 4 documents have no file" in result.stderr
    skipped = len(open_corpus(craft).documents("CL", ["204"])[0].mentions)
    cl = strict["CL"]
    assert (cl["precision"], cl["deletions"], cl["documents"]) == (1, skipped, 4)
    assert cl["recall"] == pytest.approx(1 - cl["ser"]) == pytest.approx(1 - skipped / cl["gold"])
    assert cl["f1_interval"][0] < cl["f1"] < cl["f1_interval"][1]
    assert (cl["discontinuous"]["gold"], cl["discontinuous"]["matches"]) == (4, 3)
    assert (cl["unseen"]["recall"], cl["calibration_error"]) == (0.75, None)
    assert strict["UBERON"]["f1"] < strict["UBERON"]["spans"]["f1"] == 1

    options = ("--predictions", predictions, "--sets", "cl", "--official", "--json")
    official = json.loads(run_crmt("evaluate", craft, *options).stdout)
    assert (list(official), official["CL"]["f1"], official["CL"]["documents"]) == (["CL"], 1, 3)


def test_tables_and_error_list(run_crmt, craft, predictions, tmp_path):
    (tmp_path / "ids").write_bytes("201\r\n\r\n202\r\n".encode("utf-8-sig"))
    options = ("--documents", tmp_path / "ids", "--details", "--errors", tmp_path / "errors.tsv")
    output = run_crmt("evaluate", craft, "--predictions", predictions, *options).stdout
    summary, details = (
        [row.split() for row in table.splitlines()] for table in output.split("\n\n")
    )
    assert [row[0] for row in summary] == ["Set", "CL", "UBERON", "mean"]
    assert float(summary[3][3]) == pytest.approx((1 + float(summary[2][5])) / 2, abs=1e-4)
    assert details[-1][:6] == ["pooled", "1.0000", "2", "1.0000", "1.0000", "4"]
    with (tmp_path / "errors.tsv").open(encoding="utf-8") as file:
        [row] = csv.DictReader(file, delimiter="\t")
    assert (row["doc_id"], row["error"], row["credit"]) == ("201", "concept", "0.394")
    assert (row["gold_concept"], row["predicted_concept"]) == ("UBERON:0001264", "UBERON:0002106")
    assert "astrocytes in the [[pancreas]] of each" in row["context"]


def test_mistakes_get_one_message(run_crmt, craft, predictions, tmp_path):
    def message(*options):
        result = run_crmt("evaluate", craft, *options, status=2)
        assert (result.stdout, result.stderr.count("\n")) == ("", 1)
        return result.stderr

    ids, scored = tmp_path / "ids", ("--predictions", predictions)
    assert "one of --model" in message()
    assert "has no set 'CL_EXT'" in message(*scored, "--sets", "CL_EXT")
    assert "DIR/<SET>/<id>.bionlp" in message("--predictions", predictions / "cl")
    assert "cannot make 13 folds" in message("--cross-validate", 13)
    ids.write_text("101\n")
    assert "no file for any" in message(*scored, "--documents", ids, "--official")
    assert "Name a new file" in message(*scored, "--errors", ids)
    assert ids.read_text() == "101\n"


def test_own_corpus(run_crmt, craft, predictions, tmp_path):
    own = shutil.copytree(predictions / "uberon", tmp_path / "own")
    for article in toy_corpus.TEST_IDS:
        shutil.copy(craft / "articles" / "txt" / f"{article}.txt", own)
    (predictions / "uberon").rename(predictions / "organs")
    options = ("--ontology", open_corpus(craft).vocabulary("UBERON").files[0], "--sets", "Organs")
    result = run_crmt("evaluate", own, "--predictions", predictions, *options, "--json")
    scores = json.loads(result.stdout)["Organs"]
    assert (scores["f1"], scores["documents"], scores["unseen"], result.stderr) == (1, 4, None, "")


@pytest.mark.parametrize("system", ["biobert-opennmt", "crf-opennmt"])
def test_official_scores_are_the_published_ones(
    run_crmt, real_craft, published_runs, system, tmp_path
):
    options = ("--official", "--json", "--sets", ",".join(OWN_ONTOLOGY_SETS), "--tsv", tmp_path)
    result = run_crmt("evaluate", real_craft, "--predictions", published_runs / system, *options)
    scores = json.loads(result.stdout)
    for name in OWN_ONTOLOGY_SETS:
        file_name = f"{name.lower()}_results.tsv"
        published = (published_runs / system / name / file_name).read_text().splitlines()
        totals = [f"{scores[name][key]:.4f}" for key in ("ser", "precision", "recall", "f1")]
        assert totals == published[-1].split("\t")[-4:], name
        assert (tmp_path / file_name).read_text().splitlines() == published, name
