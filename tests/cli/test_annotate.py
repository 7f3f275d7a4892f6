import contextlib
import gzip
import io
import json
import os
import subprocess
import sys

import pytest
from click.testing import CliRunner

import crmt
from crmt import CrmtError
from crmt.cli import annotate as annotate_module
from crmt.cli.mention_table import print_tables
from tests.format_samples import citation, pubmed_xml, save

TEXT = "😀 α\r\nWe counted neurons in the retina of each animal."
FOUND = [("CL:0000540", [[16, 23]]), ("UBERON:0000966", [[31, 37]])]


@pytest.fixture
def options(toy_model):
    return ["--model", str(toy_model), "--sets", "cl,uberon"]


@pytest.fixture
def annotate(options):
    """Runs the command in this process, and gives its standard output."""

    def run(*arguments, stdin=None):
        arguments = [*options, *map(str, arguments)]
        result = CliRunner().invoke(
            annotate_module.command, arguments, stdin, catch_exceptions=False
        )
        assert result.exit_code == 0, result.output
        return result.stdout

    return run


def records(output):
    return [json.loads(line) for line in output.splitlines()]


def found(record):
    return [(mention["concept"], mention["spans"]) for mention in record["mentions"]]


def test_text_files_and_standard_input_give_what_python_gives(annotate, toy_model, tmp_path):
    expected = crmt.load(toy_model, sets="CL,UBERON").annotate(TEXT).to_dict()
    assert found(expected) == FOUND
    save(tmp_path, "note.txt", TEXT.encode("utf-16"))
    output = annotate("--text", TEXT, tmp_path, "-", stdin=gzip.compress(TEXT.encode()))
    assert records(output) == [expected | {"id": name} for name in ("text", "note", "stdin")]
    assert records(annotate(stdin=TEXT.encode())) == [expected | {"id": "stdin"}]
    assert records(annotate("--text", "")) == [{"id": "text", "text": "", "mentions": []}]


def test_options_reach_the_reader_and_the_model(annotate):
    table = f'key;words\n01;"{TEXT}"\n'.encode()
    columns = ["--input-format", "csv", "--id-column", "key", "--text-column", "words"]
    [record] = records(annotate(*columns, "--sets", "UBERON", stdin=table))
    assert (record["id"], found(record)) == ("01", FOUND[1:])
    text = f"{TEXT} Each organ has a motor, and a spleen cell."
    every, sure = (records(annotate("--text", text, "--min-score", p))[0] for p in (0, 0.99))
    assert sure["mentions"] == [each for each in every["mentions"] if each["score"] >= 0.99]
    assert sure != every


def test_the_format_follows_the_extension_unless_it_is_given(annotate, tmp_path):
    assert annotate("--text", TEXT, "-o", tmp_path / "a.tsv") == ""
    assert (tmp_path / "a.tsv").read_bytes().startswith(b"doc_id\tset\t")
    annotate("--text", TEXT, "-o", tmp_path / "b.tsv", "--format", "bionlp")
    assert (tmp_path / "b.tsv/CL/text.bionlp").read_bytes() == b"T1\tCL:0000540 16 23\tneurons\n"


def test_explain_gives_each_mention_its_candidates(annotate):
    [record] = records(annotate("--text", TEXT, "--explain"))
    winners = [mention["candidates"][0] for mention in record["mentions"]]
    assert [winner["concept"] for winner in winners] == [concept for concept, _ in FOUND]
    table = annotate("--text", TEXT, "--explain", "--format", "table")
    assert table.count("chosen") == 2
    assert winners[0]["reasons"][0] in table
    with pytest.raises(CrmtError, match="tsv cannot hold --explain"):
        annotate("--text", TEXT, "--explain", "--format", "tsv")


@pytest.mark.parametrize("format", ["jsonl", "table", "brat"])
def test_the_output_never_replaces_an_input(annotate, tmp_path, format):
    note = save(tmp_path, "note.txt", TEXT)
    with pytest.raises(CrmtError, match="would overwrite an input"):
        annotate(tmp_path, "--format", format, "-o", tmp_path if format == "brat" else note)
    assert (list(tmp_path.iterdir()), note.read_bytes()) == ([note], TEXT.encode())


def test_a_missing_file_is_reported_before_any_work(run_crmt, tmp_path):
    result = run_crmt("annotate", save(tmp_path, "a.txt", TEXT), tmp_path / "b.txt", status=2)
    message = f"crmt: error: {tmp_path / 'b.txt'}: no such file or folder. Check the path.\n"
    assert (result.stdout, result.stderr) == ("", message)


def test_broken_input_gives_one_message_and_overwrites_nothing(run_crmt, options, tmp_path):
    broken = save(tmp_path, "a.xml", pubmed_xml(citation(1, "Neurons"))[:-10])
    output = save(tmp_path, "out.jsonl", "earlier")
    result = run_crmt("annotate", *options, broken, "-o", output, status=2)
    [message] = result.stderr.splitlines()
    assert "a.xml, line 5: the XML is broken or cut short" in message
    assert (sorted(tmp_path.iterdir()), output.read_bytes()) == ([broken, output], b"earlier")


def test_redirected_into_its_own_folder_in_any_locale_and_without_ray(options, tmp_path):
    save(tmp_path, "note.txt", TEXT)
    command = [sys.executable, "-X", "importtime", "-m", "crmt", "annotate", *options, tmp_path]
    with (tmp_path / "out.txt").open("wb") as output:
        environment = os.environ | {"PYTHONIOENCODING": "ascii"}
        result = subprocess.run(command, stdout=output, stderr=subprocess.PIPE, env=environment)
    [record] = records((tmp_path / "out.txt").read_text(encoding="utf-8"))
    assert (record["text"], found(record)) == (TEXT, FOUND)
    imported = {line.split("|")[-1].strip() for line in result.stderr.decode().splitlines()}
    assert "click" in imported
    assert imported.isdisjoint({"ray", "openpyxl", "duckdb"})


def test_a_run_imports_neither_pandas_nor_the_compiler(run_crmt, options):
    run_crmt("annotate", *options, "--text", TEXT)
    imports = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    modules = run_crmt("annotate", *options, "--text", TEXT, env=imports).stderr.split()
    assert "numba" in modules
    assert not {"pandas.core", "numba.np.linalg"} & set(modules)


def test_a_long_run_reports_its_progress(annotate, monkeypatch, caplog):
    monkeypatch.setattr(annotate_module, "_SECONDS_BETWEEN_LOG_LINES", 0)
    with caplog.at_level("INFO", "crmt"):
        annotate(stdin=b"id,text\n1,a\n2,b\n")
    assert "documents so far: 1" in caplog.messages


@pytest.mark.skipif(not hasattr(os, "openpty"), reason="needs a pseudo-terminal")
def test_a_terminal_gets_a_table(options):
    screen, terminal = os.openpty()
    command = [sys.executable, "-m", "crmt", "annotate", *options, "--text", TEXT]
    shown = b""
    with subprocess.Popen(command, stdout=terminal, env=os.environ | {"TERM": "dumb"}):
        os.close(terminal)
        with contextlib.suppress(OSError):  # how Linux ends a terminal's output
            while chunk := os.read(screen, 4096):
                shown += chunk
    os.close(screen)
    rows = [line.split()[:5] for line in shown.decode().splitlines()]
    assert ["16-23", "neurons", "CL", "CL:0000540", "neuron"] in rows


def test_a_document_cannot_style_or_steer_the_terminal():
    mention = {"set": "CL", "concept": "CL:1", "label": "[red]a", "spans": [[0, 1]], "score": 1}
    file = io.StringIO()
    print_tables([{"id": "\x1b[2J", "mentions": [mention | {"text": "b\x1b[31m"}]}], file)
    assert "\x1b" not in file.getvalue()
    assert "[red]a" in file.getvalue()


def test_an_encoding_can_be_named(run_crmt, tmp_path):
    (tmp_path / "a.txt").write_bytes("α cells".encode("iso8859-7"))
    result = run_crmt("annotate", tmp_path / "a.txt", "--encoding", "greek")
    assert json.loads(result.stdout)["text"] == "α cells"
