import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

import crmt
from crmt import Document, Mention
from crmt.formats.writing import write_documents
from crmt.ids import to_iri
from tests.format_samples import SETS, annotated_document

DOCUMENT = annotated_document()
OFFLINE = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        pytest.skip("needs Chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=OFFLINE)


@pytest.fixture
def show(browser, tmp_path):
    """Opens the page of some documents. It must load nothing else and log no error."""
    path, page = tmp_path / "page.html", browser.new_page()
    events = []
    page.on("request", lambda request: events.append(request.url))
    page.on("console", lambda message: events.append(message.text))
    page.on("pageerror", lambda error: events.append(error.message))

    def show(*documents):
        write_documents(documents, "html", path, sets=SETS)
        page.goto(path.as_uri())
        return page

    yield show
    assert {event.partition("#")[0] for event in events} == {path.as_uri()}
    page.close()


def test_marks_fall_on_code_points_and_a_card_describes_all_that_overlap(show):
    page = show(DOCUMENT)
    assert page.locator(".crmt-text").text_content() == DOCUMENT.text
    assert page.locator("mark").all_text_contents() == ["TNF-α", "rod", "cone ", "cells"]
    page.locator("mark").last.hover()
    expect(page.locator(".crmt-card q")).to_have_text(["rod ... cells", "cone cells"])
    expect(page.locator(".crmt-card")).to_contain_text("label of CL:0000604score 0.90")
    link = page.locator(".crmt-card a").first
    expect(link).to_have_attribute("href", "http://purl.obolibrary.org/obo/CL_0000604")


def test_filters_change_the_page_and_what_visible_gives(show):
    page = show(DOCUMENT)
    page.evaluate(
        "documents => { viewer = crmtViewer(document.querySelector('main'), documents); }",
        [DOCUMENT.to_dict()],
    )
    page.get_by_role("checkbox", name="CL").uncheck()
    assert page.locator("mark").all_text_contents() == ["TNF-α"]
    page.get_by_role("checkbox", name="CL").check()
    page.get_by_role("slider").fill("0.6")
    expect(page.get_by_role("status")).to_have_text("2 mentions in 1 document")
    assert page.evaluate("viewer.visible()")[0]["mentions"] == DOCUMENT.to_dict()["mentions"][1:]


def test_markup_in_any_field_stays_text(show):
    markup = "</script><!--<script><img src=x>&amp;"
    found = Mention(markup, "javascript://x", markup, ((0, 9),), markup[:9])
    page = show(Document(markup, markup, (found,), {"journal": markup}))
    page.locator("mark").hover()
    for selector in ("h2", ".crmt-text", ".crmt-card strong"):
        expect(page.locator(selector)).to_have_text(markup)
    assert page.locator("img, a:not([href^='#doc='])").count() == 0


def test_many_documents_are_drawn_on_request(show):
    page = show(*(Document(str(number), "") for number in range(30)))
    expect(page.locator("article")).to_have_count(25)
    page.get_by_role("button", name="5 documents left").click()
    expect(page.locator("article")).to_have_count(30)
    expect(page.locator("article").nth(25)).to_be_focused()


def test_ids_link_to_the_pages_that_crmt_ids_names(show):
    ids = ["NCBIGene:7157", "HGNC:5", "OMIM:113705", "mesh:D003920", "HP:0001250", "constructor:1"]
    mentions = tuple(Mention("CL", each, "", ((0, 1),), "a") for each in ids)
    page = show(Document("1", "a", mentions))
    page.locator("mark").hover()
    links = page.locator(".crmt-card a").evaluate_all("links => links.map((link) => link.href)")
    assert sorted(links) == sorted(map(to_iri, ids))


@pytest.fixture(scope="module")
def papers():
    texts = [*["Neurons of the retina.", "Nothing."] * 20, "Astrocytes and a neuron."]
    papers = [
        Document(str(100 + n), text, metadata={"journal": "J"}) for n, text in enumerate(texts)
    ]
    return list(crmt.load(sets="CL,UBERON").annotate_many(papers))


def test_search_and_the_list_of_concepts_find_documents_and_every_count_follows(show, papers):
    page = show(*papers)
    status, chips = page.get_by_role("status"), page.locator(".crmt-chip")
    expect(status).to_have_text("42 mentions in 41 documents")
    expect(chips).to_have_text(["CLcell types22", "UBERONanatomy20"])
    page.get_by_role("checkbox", name="CL").uncheck()
    expect(status).to_have_text("20 mentions in 20 documents of 41")
    page.get_by_role("checkbox", name="CL").check()
    for words in ("140", "cl:0000127", "and ASTRO"):
        page.get_by_role("searchbox").fill(words)
        expect(page.locator("h2")).to_have_text(["140"])
    expect(chips).to_have_text(["CLcell types2", "UBERONanatomy0"])
    page.get_by_role("searchbox").fill("")
    page.get_by_text("3 concepts").click()
    expect(page.locator(".crmt-index li").first).to_have_text(
        "neuronCL:0000540 21 documents, 21 mentions"
    )
    page.get_by_role("button", name="astrocyte").click()
    expect(page.locator("h2")).to_have_text(["140"])
    page.get_by_role("button", name="Only with astrocyte").click()
    expect(status).to_have_text("42 mentions in 41 documents")


def test_a_link_leads_to_a_document_that_is_not_drawn_yet(show, papers):
    page = show(*papers)
    page.goto(f"{page.url}#doc=140")
    expect(page.locator("article").last).to_be_focused()
    link = page.locator("article").last.get_by_role("link", name="PubMed")
    expect(link).to_have_attribute("href", "https://pubmed.ncbi.nlm.nih.gov/140/")


def test_the_slider_starts_at_the_lowest_score_and_redraws_only_what_changes(show):
    def paper(score):
        return Document(str(score), "a", (Mention("CL", "CL:1", "", ((0, 1),), "a", score),))

    page = show(paper(0.9), paper(0.29))
    expect(page.get_by_role("slider")).to_have_value("0.29")
    first = page.locator("article").first.element_handle()
    page.get_by_role("slider").fill("0.5")
    expect(page.locator("article")).to_have_count(1)
    assert first.evaluate("article => article.isConnected")


def test_escape_gives_the_focus_back_to_the_mention(show, papers):
    page = show(papers[0])
    page.locator("mark").first.focus()
    page.keyboard.press("Enter")
    expect(page.locator(".crmt-card a")).to_be_focused()
    page.keyboard.press("Escape")
    expect(page.locator(".crmt-card")).to_have_count(0)
    expect(page.locator("mark").first).to_be_focused()


def test_corrections_show_at_once_and_are_saved_as_overrides(show, papers):
    page = show(*papers[-3:])

    def correct(text, action, concept=None):
        page.locator("mark", has_text=text).first.hover()
        expect(page.locator(".crmt-card q")).to_have_text(text)
        page.get_by_role("button", name=action, exact=True).click()
        if concept:
            page.get_by_label("The right concept").fill(concept)
            page.keyboard.press("Enter")
        expect(page.locator(".crmt-card")).to_have_count(0)

    correct("retina", "Block")
    correct("Astrocytes", "Block")
    page.get_by_role("button", name="Undo").click()
    correct("Astrocytes", "Relink", "CL:0000100")
    correct("Astrocytes", "Relink", "UBERON:0000955")
    expect(page.locator("mark")).to_have_text(["Neurons", "Astrocytes", "neuron"])
    with page.expect_download() as started:
        page.get_by_role("button", name="Save overrides").click()
    annotator = crmt.load(sets="CL,UBERON", overrides=started.value.path())
    found = [m.concept for each in annotator.annotate_many(papers[-3:]) for m in each.mentions]
    assert found == ["CL:0000540", "UBERON:0000955", "CL:0000540"]
