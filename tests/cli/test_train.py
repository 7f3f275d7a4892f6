import pytest

import crmt


def test_ray_trains_the_same_model_as_a_plain_loop(run_crmt, toy_craft, toy_model, tmp_path):
    result = run_crmt("train", toy_craft, "-o", tmp_path / "model", "--workers", 2)
    assert result.stdout == ""
    assert "(2 of 2)" in result.stderr
    trained = crmt.load(tmp_path / "model")
    assert trained.sets == ("CL", "UBERON")
    assert trained.fingerprint == crmt.load(toy_model, sets="core").fingerprint


def test_one_document_is_enough(run_crmt, toy_craft, tmp_path):
    (tmp_path / "ids.txt").write_text("101\n")
    run_crmt(
        "train",
        toy_craft,
        "-o",
        tmp_path / "m",
        "--sets",
        "CL",
        "--documents",
        tmp_path / "ids.txt",
    )
    mentions = crmt.load(tmp_path / "m").annotate("These macrophages divide slowly.").mentions
    assert [mention.concept for mention in mentions] == ["CL:0000235"]


def test_several_tables_with_unusual_headers_are_one_ontology(run_crmt, tmp_path):
    (tmp_path / "a.csv").write_text("Key,Wording,Latin\nS:1,fever,febris\n")
    (tmp_path / "b.csv").write_text("Key,Wording,Latin\nS:2,cough,tussis\n")
    (tmp_path / "1.txt").write_text("A fever and a cough.")
    (tmp_path / "1.bionlp").write_text("T1\tS:1 2 7\tfever\nT2\tS:2 14 19\tcough\n")
    flags = ["--ontology", "a.csv", "--ontology", "b.csv", "--column", "id=Key", "--sets", "S"]
    for header, labels in (("Wording", ["fever", "cough"]), ("Latin", ["febris", "tussis"])):
        own = [*flags, "--column", f"name={header}", "--recipe", "dictionary"]
        run_crmt("train", tmp_path / "1.bionlp", "-o", "m", *own, cwd=tmp_path)
        assert crmt.load(tmp_path / "m").concept_table("S")["label"].to_pylist() == labels


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--sets", "CL,XX"], "no set 'XX'"),
        (["--recipe", "slow"], "no recipe 'slow'"),
        (["--column", "id=Key"], "Give that with --ontology"),
        (["--documents", "absent.txt"], "absent.txt"),
    ],
)
def test_a_mistake_gives_one_message_and_no_model(run_crmt, toy_craft, tmp_path, options, message):
    result = run_crmt("train", toy_craft, "-o", tmp_path / "model", *options, status=2)
    assert message in result.stderr
    assert len(result.stderr.splitlines()) == 1
    assert list(tmp_path.iterdir()) == []
