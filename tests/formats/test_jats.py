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


def cite(number):
    return f'<xref ref-type="bibr">{number}</xref>'


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        (f"Bmp<sup>{cite(4)}</sup> acts", "Bmp acts"),
        (f"Bmp{cite('<sup>4</sup>')} acts", "Bmp acts"),
        (f"<italic>Bmp</italic><sup>[{cite(4)},{cite(5)}]</sup> acts", "Bmp acts"),
        (f"Bmp{cite(1)}–{cite(4)} acts", "Bmp acts"),
        (f"Ca<sup>2+{cite(4)}</sup> [{cite(5)}, {cite(6)}]", "Ca2+ [5, 6]"),
        (
            r"TGF-<inline-formula><tex-math>\documentclass{minimal}\usepackage{upgreek}"
            r"\begin{document}$$\upbeta_{1}$$\end{document}</tex-math></inline-formula>",
            "TGF-β1",
        ),
        (
            r"IL-1<inline-formula><alternatives><tex-math>\beta</tex-math><math><mi>β</mi></math>"
            "</alternatives></inline-formula>",
            "IL-1β",
        ),
    ],
    ids=range(7),
)
def test_citations_join_no_word_and_formulas_give_their_letters(tmp_path, markup, text):
    xml = f"<article><body><p>{markup}</p></body></article>"
    assert texts(save(tmp_path, "a.nxml", xml)) == [("a", text)]


def test_scanned_text_sections_at_the_back_and_english_translations_are_read(tmp_path):
    def translation(language, words):
        return (
            f'<sub-article article-type="translation" xml:lang="{language}"><front-stub>'
            f"<title-group><article-title>{words}</article-title></title-group></front-stub>"
            f"<body><p>{words} die.</p></body></sub-article>"
        )

    xml = f"""<article xml:lang="pt"><front><article-meta><title-group>
<article-title>Olho</article-title>
<trans-title-group xml:lang="es"><trans-title>Ojo</trans-title></trans-title-group>
<trans-title-group xml:lang="en"><trans-title>Eye</trans-title></trans-title-group></title-group>
<trans-abstract xml:lang="en"><p>Liver.</p></trans-abstract>
<trans-abstract xml:lang="es"><p>Hígado.</p></trans-abstract></article-meta></front>
<body><preformat>Scanned
text.</preformat></body><back><ack><p>Thanks.</p></ack><sec><p>Methods.</p></sec></back>
{translation("es", "Conos")}{translation("en", "Cones")}</article>"""
    text = "Olho\nEye\nLiver.\nScanned text.\nMethods.\nCones\nCones die."
    assert texts(save(tmp_path, "a.nxml", xml)) == [("a", text)]
