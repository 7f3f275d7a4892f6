import pytest

from crmt import CrmtError
from crmt.formats.reading import read_documents
from tests.format_samples import save, texts

ARTICLE = """<article><front>
<journal-meta><journal-title>Eye</journal-title></journal-meta>
<article-meta><article-id pub-id-type="pmid">5</article-id>
  <article-id pub-id-type="pmc">77</article-id>
  <title-group><article-title><italic>Shh</italic> in<break/>mice</article-title></title-group>
  <pub-date><year>2021</year></pub-date>
  <abstract><sec><title>Aim</title><p>Rods.</p></sec></abstract></article-meta></front>
<body><sec><title>Results</title>
  <p>Cones (<xref>Fig. 1</xref>)<fig><label>1</label><caption><p>A cone.</p></caption></fig>die:
    <list><list-item><p>early</p></list-item><list-item><p>late</p></list-item></list></p>
  <table-wrap><caption><p>Counts.</p></caption>
    <table><tr><td><p>12</p></td></tr></table></table-wrap>
</sec></body>
<back><ref-list><title>References</title>
  <ref><article-title>Other</article-title></ref></ref-list></back>
<floats-group><fig><caption><title>A rod.</title></caption></fig></floats-group></article>"""
TEXT = (
    "Shh in mice\nAim\nRods.\nResults\nCones (Fig. 1) die:\nA cone.\nearly\nlate\nCounts.\nA rod."
)


def test_prose_and_captions_are_kept_and_tables_and_references_are_not(tmp_path):
    [document] = read_documents(save(tmp_path, "a.nxml", ARTICLE))
    assert (document.id, document.text) == ("PMC77", TEXT)
    facts = document.metadata
    assert (facts["pmid"], facts["year"], facts["journal"]) == ("5", 2021, "Eye")
    assert [each["name"] for each in facts["sections"]] == [
        "title",
        "abstract",
        "Results",
        "captions",
    ]


def test_articles_inside_a_wrapper_with_a_namespace(tmp_path):
    articles = ARTICLE + ARTICLE.replace("77", "PMC78")
    xml = f'<OAI-PMH xmlns="urn:x"><record>{articles}</record></OAI-PMH>'
    assert texts(save(tmp_path, "a.xml", xml)) == [("PMC77", TEXT), ("PMC78", TEXT)]


def test_an_error_answer_is_not_taken_for_no_articles(tmp_path):
    with pytest.raises(CrmtError, match="holds no <article>"):
        texts(save(tmp_path, "a.xml", "<OAI-PMH><error>idDoesNotExist</error></OAI-PMH>"))


@pytest.mark.parametrize(
    ("name", "pmcid", "words"),
    [
        ("PMC10400000.xml", "PMC10400000", "\nDISCUSSION\n"),
        ("PMC10777901.xml", "PMC10777901", "Preoperative 18F-FDG PET/CT"),
        ("efetch_pmc.xml", "PMC8435807", "corrected to −15.1% in the published article."),
    ],
)
def test_real_articles(real_data, name, pmcid, words):
    [(document_id, text)] = texts(real_data / "formats" / name)
    assert document_id == pmcid
    assert words in text
