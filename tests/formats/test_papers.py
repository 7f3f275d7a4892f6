"""Papers and notes as HTML, Word and PDF files."""

import io

import pypdf
import pytest
from matplotlib import rc_context
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure

from crmt import CrmtError
from tests.format_samples import save, texts, zip_of

PAGE = """<!DOCTYPE html><html><head><meta charset="{}"><title>Eyes</title>
<style>p {{}}</style></head><body><nav>Home</nav><script>liver()</script>
<h1>Rods &amp; cones</h1><p>TNF-α and <i>Bmp</i><sup><a href="#4">4</a></sup> raise
   Ca<sup>2+</sup> in 1&nbsp;cm<sup>2</sup>.<br>So.<p hidden>Kidney
<ul><li>one<li>two</ul><table><tr><td>a<td>b</table><pre>c
d</pre>"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "iso-8859-7"])
def test_a_page_gives_its_prose_a_block_a_line(tmp_path, encoding):
    path = save(tmp_path, "note", PAGE.format(encoding).encode(encoding))
    lines = ["Eyes", "Rods & cones", "TNF-α and Bmp raise Ca2+ in 1\xa0cm2.", "So."]
    assert texts(path) == [("note", "\n".join([*lines, "one", "two", *"abcd"]))]


def test_fragments_empty_pages_and_error_pages(tmp_path):
    assert texts(save(tmp_path, "a.html", "Rods <b>die</b>")) == [("a", "Rods die")]
    assert texts(save(tmp_path, "a.html", "")) == [("a", "")]
    with pytest.raises(CrmtError, match="nested too deeply"):
        texts(save(tmp_path, "a.html", "<div>" * 3000 + "Rods"))
    with pytest.raises(CrmtError, match=r"a web page, not a \.xml file"):
        texts(save(tmp_path, "in/pubmed.xml", "<html>Not found</html>").parent)


def test_word_gives_paragraphs_tables_and_notes_with_changes_accepted(tmp_path):
    def run(text, properties=""):
        return f'<r><rPr>{properties}</rPr><t xml:space="preserve">{text}</t></r>'

    def part(tag, content):
        space = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
        return f'<{tag} xmlns="{space}" xmlns:w="{space}">{content}</{tag}>'

    up = '<vertAlign w:val="superscript"/>'
    body = (
        f"<p><pPr><tabs><tab/></tabs></pPr>{run('Ro')}{run('ds ')}<del><r><delText>live</delText>"
        f"</r></del><ins>{run('die')}</ins><r><instrText>ADDIN EN.CITE</instrText></r></p><p/>"
        f'<p>{run("TGF-")}<r><sym w:font="Symbol" w:char="F062"/></r>{run(", Bmp")}'
        f"{run('4', up)}{run(',12', up)}{run(' and Ca')}{run('2+', up)}</p>"
        f"<tbl><tr><tc><p>{run('a')}</p></tc><tc><p>{run('b')}</p></tc></tr></tbl>"
    )
    members = {
        "[Content_Types].xml": "",
        "word/footnotes.xml": part("footnotes", f"<footnote><p>{run('Note.')}</p></footnote>"),
        "word/document.xml": part("document", f"<body>{body}</body>"),
    }
    path = save(tmp_path, "paper", zip_of(members))
    assert texts(path) == [("paper", "Rods die\nTGF-β, Bmp and Ca2+\na\nb\nNote.")]
    with pytest.raises(CrmtError, match="truncated or corrupt"):
        texts(save(tmp_path, "cut.docx", path.read_bytes()[:-40]))


def pdf_of(*pages):
    content = io.BytesIO()
    with rc_context({"pdf.fonttype": 42}), PdfPages(content) as file:
        for lines in pages:
            figure = Figure()
            for number, line in enumerate(lines):
                figure.text(0.1, 0.9 - number / 20, line)
            file.savefig(figure)
    return content.getvalue()


def test_a_pdfs_lines_are_joined_and_its_words_mended(tmp_path, caplog):
    lines = ["Results", "The dose-dependent loss of rods and neu-", "rons of the retina and the"]
    lines += ["Purkinje cells of mice was also dose-", "dependent."]
    [(_, text)] = texts(save(tmp_path, "a", pdf_of(lines, [], ["TNF-α"])))
    assert text == (
        "Results\nThe dose-dependent loss of rods and neurons of the retina and the Purkinje "
        "cells of mice was also dose-dependent.\nTNF-α"
    )
    assert "pages without a text layer: 2." in caplog.text


def test_a_scanned_encrypted_or_damaged_pdf_gets_a_message(tmp_path):
    locked, writer = io.BytesIO(), pypdf.PdfWriter(io.BytesIO(pdf_of(["Rods"])))
    writer.encrypt("secret")
    writer.write(locked)
    for content, message in [
        (pdf_of([]), "no text layer, so it is probably a scan"),
        (locked.getvalue(), "encrypted"),
        (b"%PDF-1.7 Rods", "truncated or corrupt"),
    ]:
        with pytest.raises(CrmtError, match=message):
            texts(save(tmp_path, "a.pdf", content))
