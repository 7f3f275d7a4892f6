import json
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

TEXT = "🧬 In mice, <b>neurons</b> of the retina die by apoptosis."
BROWSER_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium on PATH")
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=BROWSER_FLAGS)


@pytest.fixture
def page(browser, server):
    """Checks at the end that no script failed, and that nothing came from elsewhere."""
    page = browser.new_page(base_url=server.url)
    urls, problems = [], []
    page.on("request", lambda request: urls.append(request.url))
    page.on("pageerror", lambda error: problems.append(error.message))
    page.on("console", lambda line: "Security Policy" in line.text and problems.append(line.text))
    yield page
    page.close()
    assert problems == []
    assert [url for url in urls if not url.startswith((server.url, "blob:", "data:"))] == []


@pytest.fixture
def annotated(page, token):
    page.goto("/")
    page.get_by_label("Text").fill(TEXT)
    page.get_by_role("button", name="Annotate").click()
    expect(page.get_by_role("alert")).to_have_text("This server needs its token.")
    page.get_by_label("Token").fill(token)
    page.keyboard.press("Enter")
    expect(page.locator(".crmt-text")).to_have_text(TEXT)
    return page


def download(page, kind):
    with page.expect_download() as started:
        page.get_by_role("button", name=f"Download {kind}").click()
    return started.value.path().read_text(encoding="utf-8")


def test_a_mention_shows_its_label_id_score_and_link(annotated):
    annotated.locator("mark", has_text="neurons").hover()
    card = annotated.locator(".crmt-card")
    expect(card).to_contain_text("neuron")
    expect(card).to_contain_text("score")
    link = card.get_by_role("link", name="CL:0000540")
    expect(link).to_have_attribute("href", "http://purl.obolibrary.org/obo/CL_0000540")
    assert annotated.locator("main b").count() == 0


def test_downloads_hold_what_passes_the_filters(annotated, client, run_crmt):
    whole = client.post("/annotate", json={"text": TEXT}).json()
    assert json.loads(download(annotated, "JSON")) == whole
    ours = download(annotated, "TSV").splitlines()
    commands = run_crmt("annotate", "--text", TEXT, "--format", "tsv").stdout.splitlines()
    assert ours[0] == commands[0]
    assert [row.split("\t")[1:-1] for row in ours] == [row.split("\t")[1:-1] for row in commands]

    annotated.locator("input[value=CL]").uncheck()
    expect(annotated.locator("mark", has_text="neurons")).to_have_count(0)
    others = [mention for mention in whole["mentions"] if mention["set"] != "CL"]
    assert json.loads(download(annotated, "JSON"))["mentions"] == others

    annotated.get_by_label("Lowest score").fill("1")
    certain = [mention for mention in others if mention["score"] == 1]
    assert json.loads(download(annotated, "JSON"))["mentions"] == certain != others


def test_a_refusal_keeps_the_last_result_and_the_example_keeps_typed_text(annotated):
    annotated.get_by_label("Text").fill("x " * 51_000)
    annotated.keyboard.press("Control+Enter")
    expect(annotated.get_by_role("alert")).to_contain_text("larger than 100,000 bytes")
    expect(annotated.locator(".crmt-text")).to_have_text(TEXT)
    annotated.locator("input[value=CL]").uncheck()
    annotated.get_by_role("button", name="Try an example").click()
    expect(annotated.locator("mark", has_text="Pax6")).to_be_visible()
    expect(annotated.get_by_role("alert")).to_be_hidden()
    expect(annotated.get_by_label("Text")).to_have_value("x " * 51_000)
    expect(annotated.locator("input[value=CL]")).not_to_be_checked()


def test_a_request_under_way_shows_and_a_token_that_cannot_be_sent_is_named(annotated):
    held = []
    annotated.route("**/annotate", lambda route: held.append(route))
    with annotated.expect_request("**/annotate"):
        annotated.get_by_role("button", name="Annotate").click()
    expect(annotated.get_by_text("Annotating…")).to_be_visible()
    held[0].continue_()
    expect(annotated.get_by_text("Annotating…")).to_be_hidden()
    annotated.get_by_label("Token").fill("пароль")
    annotated.keyboard.press("Enter")
    expect(annotated.get_by_role("alert")).to_contain_text("not this server's token")


def test_a_mention_is_relinked_to_a_concept_that_the_server_has(annotated):
    annotated.locator("mark", has_text="neurons").hover()
    annotated.get_by_role("button", name="Relink").click()
    for typed, answer in (("CL:1", "no concept CL:1"), ("astrocites", "astrocyte (CL:0000127)")):
        annotated.get_by_label("The right concept").fill(typed)
        annotated.keyboard.press("Enter")
        expect(annotated.locator(".crmt-answer")).to_contain_text(answer)
    annotated.get_by_role("button", name="astrocyte (CL:0000127)").click()
    with annotated.expect_download() as started:
        annotated.get_by_role("button", name="Save overrides").click()
    assert started.value.path().read_text().splitlines()[1:] == ["link\tneurons\tCL:0000127\tCL"]


def test_the_api_docs_draw_themselves(page):
    page.goto("/docs")
    expect(page.get_by_text("Annotate Batch")).to_be_visible()
    expect(page.get_by_role("button", name="Authorize", exact=True)).to_be_visible()
