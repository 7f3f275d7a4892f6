import pytest

from crmt import CrmtError
from crmt.formats.reading import read_documents
from tests.format_samples import save, texts

EXPORT = """
PMID- 1
DP  - 2018 Dec
TI  - Rods and
      cones.
AB  - BACKGROUND: Rods die in
      RP - a disease. MAIN RESULTS: Cones live.
JT  - Eye

PMID- 2
BTI - A book
AB  - CRISPR: a tool.
"""


@pytest.mark.parametrize("export", [EXPORT, EXPORT.replace("\n", " \r\n"), EXPORT + EXPORT])
def test_wrapped_lines_are_joined_and_labels_start_sections(tmp_path, export):
    first, second = read_documents(save(tmp_path, "export.txt", export))
    assert first.text == "Rods and cones.\nRods die in RP - a disease.\nCones live."
    names = [section["name"] for section in first.metadata["sections"]]
    assert names == ["title", "BACKGROUND", "MAIN RESULTS"]
    assert (first.id, first.metadata["year"], first.metadata["journal"]) == ("1", 2018, "Eye")
    assert (second.id, second.text) == ("2", "A book\nCRISPR: a tool.")


def test_a_mangled_tag_does_not_lose_the_abstract_in_silence(tmp_path):
    with pytest.raises(CrmtError, match="line 6: expected the line to start with a tag"):
        texts(save(tmp_path, "a.nbib", EXPORT.replace("AB  - B", "AB: B")))


def test_a_real_export(real_data):
    found = dict(texts(real_data / "formats" / "pubmed.nbib"))
    assert len(found) == 75
    assert sum("\n" in text for text in found.values()) == 64
    assert "for the treatment of patients with untreated chronic" in found["30501481"]


def test_doi_mesh_headings_publication_types_and_the_only_english_abstract(tmp_path):
    export = (
        "PMID- 1\nTI  - T\nLID - S01 [pii]\nAID - 10.1/a [doi]\nPT  - Review\nPT  - Letter\n"
        "MH  - *Iron/blood/*deficiency\nMH  - Aged, 80\n      and over\n"
        "OAB - Fer.\nOABL- fre\nOAB - Iron.\nOABL- eng\n"
    )
    [document] = read_documents(save(tmp_path, "a.nbib", export))
    assert (document.text, document.metadata["doi"]) == ("T\nIron.", "10.1/a")
    assert document.metadata["mesh_headings"] == ["Iron", "Aged, 80 and over"]
    assert document.metadata["publication_types"] == ["Review", "Letter"]


def test_countless_labels_make_few_sections(tmp_path):
    [document] = read_documents(save(tmp_path, "a.nbib", "PMID- 1\nAB  - " + "AIM: b. " * 500))
    assert (len(document.metadata["sections"]), document.text.count("b.")) == (100, 500)
