import bz2
import gzip
import hashlib
import json
import lzma
import zipfile

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crmt import CrmtError
from crmt.formats._io import source
from crmt.ontology import reading
from crmt.ontology.readers.obo import parse_obo
from crmt.ontology.reading import read_ontology
from crmt.ontology.selection import Selection
from crmt.ontology.terms import Synonym, Term

OBO = """format-version: 1.2
data-version: 2020-01
date: not a date
default-namespace: anatomy
ontology: xo/xo-basic

[Term]
id: XO:1
name: organ

[Term]
id: XO:2 ! the kidney
name: Niere é
namespace: urinary
alt_id: XO:20
xref: a broken [ xref "
synonym: "ren" EXACT LATIN [FMA:1]
synonym: "kidneys" NARROW []
property_value: has_relational_adjective "renal" xsd:string
property_value: seeAlso "elsewhere" xsd:string
is_a: XO:1 {source="x"} ! organ
intersection_of: YO:1 ! a genus
intersection_of: part_of YO:2 ! not a parent
relationship: part_of YO:2

[Typedef]
id: part_of
name: part of
is_a: overlaps

[Term]
id: XO:3
is_obsolete: true
replaced_by: XO:2
"""
TERMS = {
    "XO:1": Term("XO:1", "organ", namespace="anatomy"),
    "XO:2": Term(
        "XO:2",
        "Niere é",
        synonyms=(
            Synonym("ren", "EXACT", "LATIN"),
            Synonym("kidneys", "NARROW"),
            Synonym("renal", "RELATED", "adjective"),
        ),
        parents=("XO:1", "YO:1"),
        aliases=("XO:20",),
        namespace="urinary",
    ),
    "XO:3": Term("XO:3", namespace="anatomy", obsolete=True, replaced_by="XO:2"),
}
TABLE_TERMS = {
    "A:1": Term("A:1", "pain"),
    "B:007": Term("B:007", "ache, dull", (Synonym("t(9;22)"), Synonym("Weh")), ("A:1",)),
}


@pytest.fixture
def read(tmp_path):
    def read(content):
        path = tmp_path / "ontology"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_ontology(path)

    return read


def one_term(line):
    return parse_obo([f"[Term]\nid: X:1\n{line}\n"]).terms["X:1"]


@pytest.mark.parametrize(
    "content",
    [
        OBO.encode(),
        OBO.encode("utf-8-sig"),
        OBO.encode("utf-16"),
        OBO.encode("cp1252"),
        OBO.replace("\n", "\r\n").encode(),
        OBO.replace("\n", "  \r").encode(),
        gzip.compress(OBO.encode()),
        bz2.compress(OBO.encode()),
        lzma.compress(OBO.encode()),
        OBO.encode() + b"comment: " + b"." * 300 + b"caf\xe9",
    ],
    ids=["utf-8", "bom", "utf-16", "cp1252", "crlf", "cr", "gzip", "bzip2", "xz", "stray byte"],
)
def test_obo_reads_the_same_however_it_is_saved(read, content):
    ontology = read(content)
    assert ontology.terms == TERMS
    assert (ontology.version, ontology.prefixes) == ("2020-01", ("xo",))
    assert ontology.checksum == hashlib.sha256(content).hexdigest()


def test_block_size_changes_nothing(read, monkeypatch):
    monkeypatch.setattr(source, "CHUNK_BYTES", 17)
    assert read(OBO).terms == TERMS


def test_zip_with_macos_litter(tmp_path):
    with zipfile.ZipFile(tmp_path / "x.zip", "w") as archive:
        archive.writestr("__MACOSX/._x.obo", b"\0")
        archive.writestr("x.obo", OBO)
    assert read_ontology(tmp_path / "x.zip").terms == TERMS


@pytest.mark.parametrize(
    ("written", "name"),
    [
        ("2-{[4-(x)]amino}ethanol", "2-{[4-(x)]amino}ethanol"),
        ("poly {A}", "poly {A}"),
        ("Gin4! kinase", "Gin4! kinase"),
        ("!Kung virus", "!Kung virus"),
        ("cell ! a comment", "cell"),
        ('cell {source="FMA"}', "cell"),
        (r"a\:b \{c\} \! d\We", "a:b {c} ! d e"),
    ],
)
def test_names(written, name):
    assert one_term(f"name: {written}").name == name


@pytest.mark.parametrize(
    ("line", "synonym"),
    [
        ('synonym: "the "big" cell" EXACT [X:1 "a" ]', Synonym('the "big" cell')),
        (r'synonym: "\"Vibrio\" 1929" RELATED old []', Synonym('"Vibrio" 1929', "RELATED", "old")),
        ('synonym: "5" end" []', Synonym('5" end', "RELATED")),
        ('synonym: "bare"', Synonym("bare", "RELATED")),
        ('exact_synonym: "old style" []', Synonym("old style")),
    ],
)
def test_synonyms(line, synonym):
    assert one_term(line).synonyms == (synonym,)


@given(st.text('ab "\\!{}[]=:α', min_size=1).map(str.strip).filter(bool))
def test_any_escaped_name_comes_back(name):
    escaped = "".join(f"\\{char}" if char in '"\\!{}[]' else char for char in name)
    term = one_term(f'name: {escaped} ! comment\nsynonym: "{escaped}" BROAD []')
    assert (term.name, term.synonyms) == (name, (Synonym(name, "BROAD"),))


@given(st.sampled_from(["name", "is_a", "synonym", "intersection_of", "xref"]), st.text())
def test_no_value_loses_the_next_term(tag, value):
    ontology = parse_obo([f"[Term]\nid: X:1\n{tag}: {value}\n[Term]\nid: X:2\nname: kept\n"])
    assert ontology.terms["X:2"].name == "kept"


def test_obo_graph_gives_what_obo_gives(read):
    obo, in_owl = "http://purl.obolibrary.org/obo/", "http://www.geneontology.org/formats/oboInOwl#"

    def values(*pairs):
        return {"basicPropertyValues": [{"pred": pred, "val": val} for pred, val in pairs]}

    anatomy = (f"{in_owl}hasOBONamespace", "anatomy")
    kidney = values(
        (f"{in_owl}hasOBONamespace", "urinary"),
        (f"{in_owl}hasAlternativeId", "XO:20"),
        (f"{obo}UBPROP_0000007", "renal"),
    )
    kidney["synonyms"] = [
        {"pred": "hasExactSynonym", "val": "ren", "synonymType": f"{obo}xo#LATIN"},
        {"pred": "hasNarrowSynonym", "val": "kidneys"},
    ]
    obsolete = values(anatomy, (f"{obo}IAO_0100001", f"{obo}XO_2")) | {"deprecated": True}
    graph = {
        "id": f"{obo}xo.owl",
        "nodes": [
            {"id": f"{obo}XO_1", "lbl": "organ", "type": "CLASS", "meta": values(anatomy)},
            {"id": f"{obo}XO_2", "lbl": "Niere é", "type": "CLASS", "meta": kidney},
            {"id": f"{obo}XO_3", "meta": obsolete},
            {"id": f"{obo}BFO_0000050", "lbl": "part of", "type": "PROPERTY"},
        ],
        "edges": [
            {"sub": f"{obo}XO_2", "pred": "is_a", "obj": f"{obo}XO_1"},
            {"sub": f"{obo}XO_2", "pred": f"{obo}BFO_0000050", "obj": f"{obo}YO_2"},
        ],
        "logicalDefinitionAxioms": [{"definedClassId": f"{obo}XO_2", "genusIds": [f"{obo}YO_1"]}],
    }
    ontology = read(json.dumps({"graphs": [graph]}))
    assert (ontology.terms, ontology.prefixes) == (TERMS, ("xo",))


@pytest.mark.parametrize(
    "table",
    [
        'id,name,synonyms,parents\nA:1,pain,,\nB:007,"ache, dull",t(9;22)|Weh,A:1\n',
        "id\tname\tsynonyms\tparents\nA:1\tpain\nB:007\tache, dull\tt(9;22); Weh\tA:1",
        "\ufeffTerms;;;\r\n\r\nParent;Label;Class ID;Synonym 1;Synonym 2\r\n;pain ;A:1\r\n;;\r\n"
        'http://purl.obolibrary.org/obo/A_1;ache, dull;B:007;"t(9;22)";Weh\r\n',
        "ID\tName\tis_a\nA:1\tpain\nB:007\tache, dull\tA:1\nB:007\tt(9;22)\nB:007\tWeh\n",
    ],
)
def test_tables_as_people_save_them(read, table):
    assert Selection().apply(read(table)).terms == TABLE_TERMS


def test_table_without_header_or_quoting(read):
    terms = read('A:1\t"odd" name\nA:2\t5" end\n').terms
    assert [term.name for term in terms.values()] == ['"odd" name', '5" end']


def test_workbook(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Notes"])
    sheet = workbook.create_sheet()
    sheet.append(["Id", "Name", "Synonyms", "Parents"])
    sheet.append(["A:1", "pain"])
    sheet.append(["B:007", "ache, dull", "t(9;22)|Weh", "A:1"])
    workbook.save(tmp_path / "terms.xlsx")
    assert read_ontology(tmp_path / "terms.xlsx").terms == TABLE_TERMS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("Some prose.\n", "columns headed id and name"),
        ("format-version: 1.2\n", "no classes"),
        ("@prefix owl: <http://www.w3.org/2002/07/owl#> .", "robot convert"),
        ('{\n"graphs": [', "line 2: the JSON is broken"),
        ('{"graphs": [{"nodes": [{"id": 3}]}]}', "not an OBO Graph"),
        ('{"a":' * 100_000, "nested too deeply"),
        ("id,name\nA:1,ache, dull\n", "line 2: 3 cells under a header of 2"),
        ("id,name\nA:1,pain\n,ache\n", "row 3: a row needs a name and an id"),
        ('id,name\nA:1,"pain\nA:2,ache\n', "a quoted cell is not closed"),
        (gzip.compress(OBO.encode())[:-20], "truncated or corrupt"),
        (b"PK\x03\x04 and no more", "truncated or corrupt"),
    ],
    ids=range(12),
)
def test_bad_files_get_a_message(read, content, message):
    with pytest.raises(CrmtError, match=message):
        read(content)


@pytest.mark.parametrize(("field", "value"), [("flag_bits", 1), ("compress_type", 9)])
def test_an_encrypted_or_deflate64_zip_gets_a_message(tmp_path, field, value):
    with zipfile.ZipFile(tmp_path / "x.zip", "w") as archive:
        archive.writestr("x.obo", OBO)
        setattr(archive.getinfo("x.obo"), field, value)
    with pytest.raises(CrmtError, match=r"encrypted|method is not supported"):
        read_ontology(tmp_path / "x.zip")


def test_decompression_is_bounded(read, monkeypatch):
    monkeypatch.setattr(reading, "MAX_BYTES", 10_000)
    with pytest.raises(CrmtError, match="more than the limit"):
        read(gzip.compress(OBO.encode() + b"\n" * 20_000))


def test_disease_ontology(real_data):
    ontology = read_ontology(real_data / "ontologies" / "doid-2019-03-01.obo.gz")
    terms = Selection().apply(ontology).terms
    assert terms["DOID:162"].name == "cancer"
    assert terms["DOID:162"].parents == ("DOID:14566",)
    assert 8000 < len(terms) < len(ontology.terms)
