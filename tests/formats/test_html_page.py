import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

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
    assert events == [path.as_uri()]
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
    assert page.locator("img, a").count() == 0


def test_many_documents_are_drawn_on_request(show):
    page = show(*(Document(str(number), "") for number in range(30)))
    expect(page.locator("article")).to_have_count(25)
    page.get_by_role("button", name="5 documents left").click()
    expect(page.locator("article")).to_have_count(30)


def test_ids_link_to_the_pages_that_crmt_ids_names(show):
    ids = ["NCBIGene:7157", "HGNC:5", "OMIM:113705", "mesh:D003920", "HP:0001250", "constructor:1"]
    mentions = tuple(Mention("CL", each, "", ((0, 1),), "a") for each in ids)
    page = show(Document("1", "a", mentions))
    page.locator("mark").hover()
    links = page.locator(".crmt-card a").evaluate_all("links => links.map((link) => link.href)")
    assert sorted(links) == sorted(map(to_iri, ids))
