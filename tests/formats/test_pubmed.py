import gzip
import subprocess
import sys

import pytest

from crmt import CrmtError
from crmt.formats.pubmed import Deletion
from crmt.formats.reading import read_documents, read_records
from tests.format_samples import citation, pubmed_xml, save, texts

MATH = """<mml:math xmlns:mml="http://www.w3.org/1998/Math/MathML">
  <mml:msub> <mml:mi>O</mml:mi>
    <mml:mn>2</mml:mn> </mml:msub><mml:annotation>O_2</mml:annotation>
</mml:math>"""


def deletion(pmid):
    return f"<DeleteCitation><PMID>{pmid}</PMID></DeleteCitation>"


def test_sections_are_lines_with_all_their_inline_markup(tmp_path):
    abstract = (
        '<AbstractText Label="AIM">Ca<sup>2+</sup> <b>in</b> <i>rods</i>'
        "\n   and  cones.</AbstractText>"
        f'<AbstractText Label="METHODS"/><AbstractText>Less {MATH} &lt; 5\xa0mM.</AbstractText>'
        "<CopyrightInformation>Ours</CopyrightInformation>"
    )
    date = "<MedlineDate>1998 Dec-1999 Jan</MedlineDate>"
    record = citation(7, "<i>Shh</i> in<!-- no --> mice", abstract, version=2, date=date)
    [document] = read_documents(save(tmp_path, "a.xml", pubmed_xml(record)))
    assert document.id == "7"
    assert document.text == "Shh in mice\nCa2+ in rods and  cones.\nLess O2 < 5\xa0mM."
    assert document.metadata == {
        "version": 2,
        "year": 1998,
        "journal": "Eye",
        "sections": [
            {"name": "title", "start": 0, "end": 11},
            {"name": "AIM", "start": 12, "end": 36},
            {"name": "abstract", "start": 37, "end": 52},
        ],
    }


def test_missing_titles_missing_abstracts_and_books_are_ordinary(tmp_path):
    book = (
        "<PubmedBookArticle><BookDocument><PMID>4</PMID><Book><BookTitle>Eyes</BookTitle></Book>"
        "</BookDocument></PubmedBookArticle>"
    )
    records = citation(1, "Title"), citation(2, "", "<AbstractText>Body</AbstractText>")
    path = save(tmp_path, "a.xml", pubmed_xml(*records, citation(3, ""), book))
    assert texts(path) == [("1", "Title"), ("2", "Body"), ("3", ""), ("4", "Eyes")]


def test_only_the_last_record_is_a_document_but_all_are_records(tmp_path):
    history = [citation(1, "old"), citation(2, "gone"), citation(3, "first"), deletion(3)]
    history += [citation(1, "new"), citation(3, "back"), deletion(2)]
    path = save(tmp_path, "a.xml", pubmed_xml(*history))
    assert texts(path) == [("1", "new"), ("3", "back")]
    seen = [each if isinstance(each, Deletion) else each.text for each in read_records(path)]
    assert seen == ["old", "gone", "first", Deletion("3"), "new", "back", Deletion("2")]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda xml: xml[:-30], r"a\.xml\.gz, line 5: the XML is broken or cut short"),
        (lambda xml: xml.replace(b"two", b"&what;"), "line 5: .*'what' not defined"),
        (lambda xml: xml.replace(b">2<", b"><"), "line 5: a record has no PMID"),
        (lambda xml: gzip.compress(xml)[:-20], r"a\.xml\.gz: the file is truncated or corrupt"),
        (lambda xml: gzip.compress(xml)[:-8] + bytes(8), "truncated or corrupt .CRC"),
        (lambda xml: b"", "this is empty"),
        (lambda xml: b"<html><body>404</body></html>", "this is a web page"),
    ],
)
def test_a_damaged_file_is_named(tmp_path, damage, message):
    xml = pubmed_xml(citation(1, "one"), citation(2, "two")).encode()
    with pytest.raises(CrmtError, match=message):
        next(read_documents(save(tmp_path, "a.xml.gz", damage(xml))))


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")
def test_memory_does_not_grow_with_the_file(tmp_path):
    def peak_megabytes(count):
        abstract = f"<AbstractText>{'cells ' * 1500}</AbstractText>"
        records = (citation(pmid, "Title", abstract) for pmid in range(count))
        script = (
            "import sys, pathlib; from crmt.formats.reading import read_documents\n"
            f"assert sum(1 for _ in read_documents(pathlib.Path(sys.argv[1]))) == {count}\n"
            "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
        )
        path = save(tmp_path, "a.xml", pubmed_xml(*records))
        return int(subprocess.check_output([sys.executable, "-c", script, path])) / 1024

    assert peak_megabytes(5000) - peak_megabytes(500) < 10  # of 40 MB more text


def test_a_whole_update_file_is_accounted_for(real_data):
    records = list(read_records(real_data / "pubmed" / "pubmed21n1298.xml.gz"))
    documents = [record for record in records if not isinstance(record, Deletion)]
    assert (len(documents), len(records) - len(documents)) == (20_788, 20)
    assert len({document.id for document in documents}) == 20_783
    for document in documents:
        sections = document.metadata["sections"]
        assert document.text.splitlines() == [
            document.text[s["start"] : s["end"]] for s in sections
        ]


@pytest.mark.parametrize(
    ("name", "count", "words"),
    [
        ("bookdocument.xml", 1, "Treatment of Coronavirus\nAccording to"),
        ("efetch-pubmed6.xml", 1, "running test for V.O2max"),
        ("medline16n0005_sampled.xml.gz", 100, "SINGLE CELL TECHNIC"),
    ],
)
def test_real_books_formulas_and_the_old_form(real_data, name, count, words):
    found = texts(real_data / "pubmed" / name)
    assert len(found) == count
    assert words in found[0][1]


def test_a_record_keeps_its_own_doi_mesh_headings_and_publication_types(tmp_path):
    def ids(doi):
        return f'<ArticleIdList><ArticleId IdType="doi">{doi}</ArticleId></ArticleIdList>'

    types = "<PublicationTypeList><PublicationType>Review</PublicationType></PublicationTypeList>"
    mesh = (
        "<MeshHeadingList><MeshHeading><DescriptorName>Aged, 80 and over</DescriptorName>"
        "<QualifierName>genetics</QualifierName></MeshHeading></MeshHeadingList>"
    )
    cited = f"<ReferenceList><Reference>{ids('10.1/other')}</Reference></ReferenceList>"
    data = f"<PubmedData>{cited}{ids('10.1/own')}</PubmedData></PubmedArticle>"
    first = citation(1, "A").replace("</Article>", f"{types}</Article>{mesh}")
    second = citation(2, "B").replace(
        "</Article>", '<ELocationID EIdType="doi">10.1/b</ELocationID></Article>'
    )
    xml = pubmed_xml(first.replace("</PubmedArticle>", data), second)
    one, two = (each.metadata for each in read_documents(save(tmp_path, "a.xml", xml)))
    assert (one["doi"], two["doi"]) == ("10.1/own", "10.1/b")
    assert (one["mesh_headings"], one["publication_types"]) == (["Aged, 80 and over"], ["Review"])


@pytest.mark.parametrize(("own", "text"), [("", "Iron."), ("Zinc.", "Zinc.")])
def test_another_abstract_is_read_if_it_is_the_only_english_one(tmp_path, own, text):
    others = "".join(
        f"<OtherAbstract {language}><AbstractText>{words}</AbstractText></OtherAbstract>"
        for language, words in (('Language="fre"', "Fer."), ('Type="PIP"', "Iron."))
    )
    record = citation(1, "T", f"<AbstractText>{own}</AbstractText>")
    xml = pubmed_xml(record.replace("</Article>", f"</Article>{others}"))
    assert texts(save(tmp_path, "a.xml", xml)) == [("1", f"T\n{text}")]
